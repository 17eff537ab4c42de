"""The disposable cluster that CMP_REAL_CLUSTER names. The tests delete things there, so KUBECONFIG never chooses it.

kind:NAME    a running kind cluster
node         a one-node cluster with no Docker and no internet, from the script in CMP_SHARED, for this run alone
node:FOLDER  the same, started if FOLDER is absent, and left running
"""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

from tests.harness import images, tools
from tests.harness.command import Result, run
from tests.harness.corpus import SHARED
from tests.harness.processes import wait_for
from tests.harness.tools import SCRIPTS, TOOLS, require
from tests.real.api import ProxiedApi

VARIABLE = "CMP_REAL_CLUSTER"


class Cluster:
    """What the providers share. `prefix` makes a command reach this cluster."""

    api: ProxiedApi

    def __init__(self, *prefix):
        self.prefix = prefix

    def run(self, *command, **options) -> Result:
        return run(*self.prefix, *command, **options)

    def kubectl(self, *args, **options) -> str:
        return self.run("kubectl", *args, **options).ok().stdout

    @contextlib.contextmanager
    def connected(self, scratch: Path) -> Iterator["Cluster"]:
        self.api = ProxiedApi(scratch / "api")
        command = [str(part) for part in (*self.prefix, "kubectl", "proxy", f"--unix-socket={self.api.address}")]
        proxy = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        try:
            wait_for(self.api.address.exists, "kubectl proxy")
            yield self
        finally:
            os.killpg(proxy.pid, signal.SIGKILL)
            proxy.wait()


class Kind(Cluster):
    """It pulls public images, and ours is built by Docker as the guide says."""

    def __init__(self, name: str, scratch: Path):
        self.name = name
        kubeconfig = scratch / "kubeconfig"
        kubeconfig.write_text(self._kind("get", "kubeconfig").stdout)
        super().__init__("env", f"KUBECONFIG={kubeconfig}")

    def provide(self, name: str, stand_in) -> None:
        """Nothing to do: the kubelet pulls it."""

    def load(self, archive: Path) -> None:
        self._kind("load", "image-archive", archive)

    def build(self, source: Path, name: str, argocd_image: str) -> None:
        arguments = [f"--build-arg=ARGOCD_IMAGE={argocd_image}"] * bool(argocd_image) + [f"--tag={name}", source]
        run(require("docker"), "build", *arguments, timeout=images.LONG).ok()
        self._kind("load", "docker-image", name)

    def _kind(self, *args) -> Result:
        return run(require("kind"), *args, f"--name={self.name}").ok()


class Node(Cluster):
    """It can pull nothing, so each public image gets a stand-in of the same name."""

    def __init__(self, folder: Path):
        self.folder, self.script = folder, SHARED / "node" / "node"
        if not self.script.exists():
            tools.unavailable(f"{VARIABLE}=node needs the script node/node in the folder that CMP_SHARED names")
        if os.getuid():
            tools.unavailable(f"{VARIABLE}=node needs root")
        for name in ("kubelet", "containerd", "runc", "nft", "conntrack", "dnsmasq", "busybox"):
            require(name)
        super().__init__(self.script, "run", folder)

    def up(self) -> None:
        if not self.folder.exists():
            # The script compares files every second, and means the POSIX cmp.
            path = [folder for folder in os.get_exec_path() if folder != str(SCRIPTS)]
            run(self.script, "up", self.folder, env={"PATH": os.pathsep.join(path)}, timeout=600).ok()

    def down(self) -> None:
        if (self.folder / "pid").exists():
            run(self.script, "down", self.folder).ok()
            wait_for(lambda: self.run("true").status, "the node to stop")
        shutil.rmtree(self.folder, ignore_errors=True)

    def provide(self, name: str, stand_in) -> None:
        """Load the image that `stand_in()` makes, under `name`."""
        image = stand_in()
        if not self._holds(name, image):
            archive = self.folder / "image.tar"
            archive.unlink(missing_ok=True)
            images.save(image, name, archive)
            self._import(archive, name, image)

    def load(self, archive: Path) -> None:
        version = str(archive.stat().st_mtime)
        if not self._holds(str(archive), version):
            self._import(archive, str(archive), version)

    def build(self, source: Path, name: str, argocd_image: str) -> None:
        self.provide(name, lambda: images.sidecar(source, with_renderers=bool(argocd_image)))

    def _import(self, archive: Path, name: str, version: str) -> None:
        run(self.script, "load", self.folder, f"localhost/{archive.stem}:loaded", archive, timeout=600).ok()
        self._receipt(name).write_text(version)

    def _holds(self, name: str, version: str) -> bool:
        return self._receipt(name).exists() and self._receipt(name).read_text() == version

    def _receipt(self, name: str) -> Path:
        return self.folder / f"loaded-{name.replace('/', '_')}"


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """A test needs the whole cluster, so parallel workers take turns."""
    name = urllib.parse.quote(os.environ.get(VARIABLE, ""), safe="")
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"cluster-{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def named_cluster() -> Iterator[Kind | Node]:
    provider, _, name = os.environ.get(VARIABLE, "").partition(":")
    if not provider:
        tools.unavailable(f"{VARIABLE} names no disposable cluster (see docs/testing.md)")
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="real-")))
        if provider == "kind" and name:
            cluster = Kind(name, scratch)
        elif provider == "node":
            cluster = Node(Path(name).resolve() if name else scratch / "node")
            if not name:
                stack.callback(cluster.down)
            cluster.up()
        else:
            raise ValueError(f"{VARIABLE} must be kind:NAME, node or node:FOLDER")
        yield stack.enter_context(cluster.connected(scratch))
