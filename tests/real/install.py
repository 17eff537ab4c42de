"""Installs Argo CD from its own manifests, a Git server, and the plugin by the commands of docs/install.md."""

import contextlib
import os
import re
import secrets
import shutil
import tempfile
from pathlib import Path

import yaml

from tests.harness import driver, images, manifests
from tests.harness.command import run
from tests.harness.processes import wait_for
from tests.harness.tools import ROOT, TOOLS, require, unavailable
from tests.real.git import server

NAMESPACE = "argocd"
REPOSITORY = "registry.example.com/crd-steward"
RELEASED = "d378ce7"
PYTHON_IMAGE = "gcr.io/distroless/python3-debian13:nonroot"
REPO_SERVER = "app.kubernetes.io/name=argocd-repo-server"
CONTROLLER = "deployment/crd-steward-controller"
READY = "--timeout=280s"


def argo_cd(cluster) -> None:
    """core-install.yaml, less the ApplicationSet controller, and with what Argo CD's API server would create."""
    program, text = _release()
    objects = [item for item in manifests.load(text) if "applicationset" not in item["metadata"]["name"]]
    pods = {item["metadata"]["name"]: item["spec"]["template"]["spec"] for item in objects if _is_workload(item)}
    # That container only creates the Secret, with a command that tests/driver leaves out.
    del pods["argocd-redis"]["initContainers"]
    for pod in pods.values():
        for container in pod["containers"]:
            container["imagePullPolicy"] = "IfNotPresent"
    image = pods["argocd-repo-server"]["containers"][0]["image"]

    cluster.provide(image, lambda: images.argocd(program))
    cluster.provide(pods["argocd-redis"]["containers"][0]["image"], lambda: images.program("redis-server"))
    cluster.provide(PYTHON_IMAGE, python_image)
    if cluster.api.get("argoproj.io/v1alpha1", "AppProject", "default", NAMESPACE):
        return

    objects = [item for item in objects if item["kind"] != "Secret"]
    objects += [_secret("argocd-redis", "auth"), _secret("argocd-secret", "server.secretkey"), *server(image)]
    cluster.api.namespace(NAMESPACE)
    cluster.kubectl("apply", "--server-side", "-n", NAMESPACE, "-f", "-", stdin=manifests.dump(objects))
    for item in filter(_is_workload, objects):
        cluster.kubectl("rollout", "status", "-n", NAMESPACE, READY, f"{item['kind']}/{item['metadata']['name']}")
    cluster.api.apply(project("default"))


def python_image() -> str:
    return images.configured(images.python(), "--user=65532")


def application_set_controller() -> list[dict]:
    return [item for item in manifests.load(_release()[1]) if "applicationset" in item["metadata"]["name"]]


def project(name: str, **spec) -> dict:
    anything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    metadata = {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata, "spec": anything | spec}


def plugin(cluster, source: Path = ROOT) -> None:
    """Install the checkout `source`, or change to it. Does nothing if that is what runs."""
    version = images.fingerprint(source, *images.SOURCES, "charts")
    deployment = cluster.api.get("apps/v1", "Deployment", "argocd-repo-server", NAMESPACE)
    if manifests.dig(deployment, "metadata", "annotations", "installed") == version:
        return
    containers = deployment["spec"]["template"]["spec"]["containers"]
    tag = yaml.safe_load((source / "charts/crd-steward/Chart.yaml").read_text())["appVersion"]
    cluster.build(source, f"{REPOSITORY}:{tag}", containers[0]["image"])

    verb = "upgrade --install" if source == ROOT else "install"
    chart = guide(f"helm {verb} crd-steward", source=source).replace("helm install", "helm upgrade --install")
    steps = [chart, guide("--patch-file repo-server-patch.yaml", source=source)]
    if len(containers) > 1:
        steps.append(guide("rollout restart deployment argocd-repo-server", source=source))
    had_controller = has_controller(cluster)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(source / "charts", Path(folder, "charts"))
        write_values(Path(folder), ["plugin"], REPOSITORY)
        # The last release's guide takes the image from a variable.
        cluster.run("bash", "-euc", "\n".join(steps), env={"image": REPOSITORY}, cwd=folder, timeout=600).ok()
    if has_controller(cluster):
        if had_controller:  # the image has changed under its tag
            cluster.kubectl("rollout", "restart", "-n", NAMESPACE, CONTROLLER)
        cluster.kubectl("rollout", "status", "-n", NAMESPACE, READY, CONTROLLER)
    cluster.kubectl("rollout", "status", "-n", NAMESPACE, READY, "deployment/argocd-repo-server")
    wait_for(lambda: len(cluster.api.list("v1", "Pod", NAMESPACE, labelSelector=REPO_SERVER)) == 1, "the old pod to go")
    cluster.api.patch(deployment, {"metadata": {"annotations": {"installed": version}}})


def guide(words: str, page: str = "install.md", source: Path = ROOT) -> str:
    """The first block of commands on a page of the manual that has these words."""
    blocks = re.findall(r"```sh\n(.*?)```", (source / "docs" / page).read_text(), re.DOTALL)
    return next(block for block in blocks if words in block)


def write_values(folder: Path, sidecars: list[str], image: str, **others) -> None:
    """Write the guide's crd-steward.yaml."""
    values = {"sidecars": sidecars, "image": {"repository": image}, **others}
    (folder / "crd-steward.yaml").write_text(yaml.safe_dump(values))


def has_controller(cluster) -> bool:
    return cluster.api.get("apps/v1", "Deployment", "crd-steward-controller", NAMESPACE) is not None


@contextlib.contextmanager
def controller_stopped(cluster):
    def scale(replicas: int) -> None:
        cluster.kubectl("scale", "-n", NAMESPACE, CONTROLLER, f"--replicas={replicas}")
        wait_for(lambda: len(controller_pods(cluster)) == replicas, "the controller to scale", interval=0.5)

    scale(0)
    try:
        yield
    finally:
        scale(1)
        cluster.kubectl("rollout", "status", "-n", NAMESPACE, READY, CONTROLLER)


def controller_pods(cluster) -> list[dict]:
    labels = "app.kubernetes.io/name=crd-steward,app.kubernetes.io/component=controller"
    return cluster.api.list("v1", "Pod", NAMESPACE, labelSelector=labels)


@contextlib.contextmanager
def settings(api, changed: dict[str, str | None]):
    """Set some keys of argocd-cm, or with None remove them, until the block ends."""
    live = api.get("v1", "ConfigMap", "argocd-cm", NAMESPACE)
    api.patch(live, {"data": changed})
    try:
        yield
    finally:
        api.patch(live, {"data": {key: manifests.dig(live, "data", key) for key in changed}})


def released() -> Path:
    """A checkout of the last release, from this repository's history."""
    folder = TOOLS / f"release-{RELEASED}"
    if not folder.exists():
        archive = run("git", "archive", RELEASED, cwd=ROOT)
        if archive.status:
            unavailable(f"this clone does not have the commit {RELEASED}")
        partial = tempfile.mkdtemp(dir=TOOLS)
        run(require("tar"), "-x", "-C", partial, stdin=archive.raw_stdout).ok()
        Path(partial).rename(folder)
    return folder


def _release() -> tuple[Path | None, str]:
    """The Argo CD of tests/driver, or the `argocd` and `core-install.yaml` in the folder that CMP_REAL_ARGOCD names."""
    if folder := os.environ.get("CMP_REAL_ARGOCD"):
        return Path(folder, "argocd"), Path(folder, "core-install.yaml").read_text()
    return None, (driver.argo_cd_source() / "manifests/core-install.yaml").read_text()


def _is_workload(item: dict) -> bool:
    return item["kind"] in ("Deployment", "StatefulSet")


def _secret(name: str, key: str) -> dict:
    metadata = {"name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {key: secrets.token_hex()}}
