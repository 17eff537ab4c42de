"""Makes images with buildah for a machine that can pull none: stand-ins for the public ones, and ours on top of them.

Each is made once for each version of what goes into it, and kept in .tools.
"""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.harness import driver, tools
from tests.harness.command import Result, run
from tests.harness.tools import TOOLS, require

STORE = TOOLS / "images"
LONG = 1500
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# What .dockerignore lets into the build, and the recipe.
SOURCES = ("Dockerfile", "LICENSE", "README.md", "cmp", "plugin.yaml", "pyproject.toml", "requirements.lock")


def buildah(*args) -> Result:
    if os.getuid():
        tools.unavailable("building an image with chroot isolation needs root")
    storage = ("--root", STORE / "storage", "--runroot", STORE / "run", "--storage-driver", "overlay")
    return run(require("buildah"), *storage, *args, env={"BUILDAH_ISOLATION": "chroot"}, timeout=LONG).ok()


def python() -> str:
    """Debian with Python, under the names that the official image gives it."""

    def fill(root: Path) -> None:
        run(require("mmdebstrap"), "--variant=apt", "--include=python3-venv", "bookworm", root, timeout=LONG).ok()
        # For pip, where this machine reaches PyPI through a proxy with an authority of its own.
        shutil.copy(CERTIFICATES, root / "host.crt")
        for name in ("python", "python3"):
            (root / "usr/local/bin" / name).symlink_to("/usr/bin/python3")

    return _image("python", [], fill, "--env=PIP_CERT=/host.crt")


def argocd(binary: Path | None = None) -> str:
    """Argo CD's controller, repo server and plugin server, with the programs that they start, but for GnuPG."""
    helpers = Path(run("git", "--exec-path").ok().stdout.strip())
    programs = {
        "usr/local/bin/argocd": binary or driver.program(),
        "usr/local/bin/git-verify-wrapper.sh": driver.argo_cd_source() / "hack/git-verify-wrapper.sh",
        **{f"usr/local/bin/{name}": require(name) for name in ("helm", "kustomize")},
        **{f"usr/bin/{name}": require(name) for name in ("git", "tini")},
        **{f"bin/{name}": require(name) for name in ("sh", "cp", "ln", "grep")},
        str(helpers / "git-daemon").lstrip("/"): helpers / "git-daemon",
    }

    def fill(root: Path) -> None:
        _copy_programs(root, programs)
        for name in ("application-controller", "applicationset-controller", "repo-server", "server"):
            (root / f"usr/local/bin/argocd-{name}").symlink_to("argocd")
        for name in ("git", "git-upload-pack", "git-receive-pack"):
            (root / helpers.relative_to("/") / name).symlink_to("/usr/bin/git")
        (root / "etc").mkdir()
        (root / "etc/passwd").write_text("argocd:x:999:999::/home/argocd:/bin/sh\n")

    settings = ("--user=999", '--entrypoint=["tini","--"]', "--env=ARGOCD_GPG_ENABLED=false")
    return _image("argocd", programs.values(), fill, *settings)


def program(name: str) -> str:
    """An image that runs one of this machine's programs."""
    programs = {f"usr/local/bin/{name}": require(name)}
    settings = ("--user=65532", f'--entrypoint=["{name}"]')
    return _image(name, programs.values(), lambda root: _copy_programs(root, programs), *settings)


def configured(image: str, *settings: str) -> str:
    """`image` with other settings, given as flags of `buildah config`."""
    return _once(_name("configured", image, *settings), lambda name: _commit(image, name, settings))


def sidecar(source: Path, *, with_renderers: bool = True) -> str:
    """The Dockerfile of the checkout `source`. Without renderers it is the proxy's image."""
    renderers = {f"usr/local/bin/{name}": require(name) for name in ("helm", "kustomize")}
    # The Dockerfile takes nothing else from Argo CD's image.
    argocd_image = _image("renderers", renderers.values(), lambda root: _copy_programs(root, renderers))
    bases = {"PYTHON_IMAGE": python()} | ({"ARGOCD_IMAGE": argocd_image} if with_renderers else {})
    arguments = [f"--build-arg={name}={image}" for name, image in bases.items()]
    return _once(
        _name("sidecar", bases, fingerprint(source, *SOURCES)),
        lambda name: buildah("build", *arguments, "--pull-never", "--layers", f"--tag={name}", source),
    )


def fingerprint(source: Path, *names: str) -> str:
    files = sorted(file for name in names for file in [source / name, *(source / name).rglob("*")] if file.is_file())
    return _digest([(file.relative_to(source), file.read_bytes()) for file in files if file.suffix != ".pyc"])


def save(image: str, name: str, archive: Path) -> None:
    buildah("push", "--quiet", image, f"docker-archive:{archive}:{name}")


def _image(kind: str, programs, fill: Callable[[Path], None], *settings: str) -> str:
    def make(name: str) -> None:
        with tempfile.TemporaryDirectory(dir=STORE) as scratch:
            root = Path(scratch, "root")
            fill(root)
            _commit("scratch", name, (f"--env=PATH={PATH}", *settings), root)

    versions = [(path.name, path.stat().st_mtime) for path in programs]
    return _once(_name(kind, versions, settings), make)


def _commit(base: str, name: str, settings, root: Path | None = None) -> None:
    container = buildah("from", "--pull-never", base).stdout.strip()
    if root:
        buildah("add", container, root, "/")
    buildah("config", *settings, container)
    buildah("commit", "--rm", container, name)


def _name(kind: str, *inputs) -> str:
    return f"localhost/{kind}:{_digest(inputs)}"


def _digest(inputs) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def _once(name: str, make: Callable[[str], object]) -> str:
    STORE.mkdir(parents=True, exist_ok=True)
    with (STORE / f"{name.rpartition('/')[2]}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if name not in buildah("images", "--format={{.Name}}:{{.Tag}}").stdout.split():
            make(name)
    return name


def _copy_programs(root: Path, programs: dict[str, Path]) -> None:
    """Copy each program with the libraries that it links. conda-forge's need the loader even where they link none."""
    linked = run("ldd", require("sh"), *programs.values()).stdout
    libraries = {path.lstrip("/"): Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
    for target, path in (libraries | programs).items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(path, root / target)).chmod(0o755)
