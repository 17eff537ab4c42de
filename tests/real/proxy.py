"""Switches the proxy on and off by the commands in the manual, and commits whole repositories for it to serve."""

import contextlib
import re
import shutil
import time
from pathlib import Path

from tests.harness import manifests
from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.harness.tools import ROOT
from tests.real import git, install
from tests.real.app import APPLICATION, AUTOMATED, REFRESH, App
from tests.real.install import NAMESPACE, READY, REPO_SERVER, REPOSITORY

IMAGE = f"{REPOSITORY}-proxy"
CONTAINER = "crd-steward-proxy"
CONTROLLER = "statefulset/argocd-application-controller"


class ProxiedArgoCd:
    def __init__(self, cluster, scratch: Path):
        self.cluster, self.api, self.scratch = cluster, cluster.api, scratch
        self.checkout, self.policy = scratch / "checkout", scratch / "policy.yaml"
        shutil.copytree(ROOT / "charts", scratch / "charts")
        [self.tag] = re.findall(r"appVersion: (.*)", (ROOT / "charts/crd-steward/Chart.yaml").read_text())
        cluster.build(ROOT, f"{IMAGE}:{self.tag}", "")

    def follow(self, page: str, words: str, **env: str) -> None:
        """Run the block of a page that has these words."""
        self.cluster.run("bash", "-euc", install.guide(words, page), env=env, cwd=self.scratch, timeout=600).ok()

    def switch_on(self, policy: str) -> None:
        self.set_policy(policy)
        self.follow("install.md", "--patch-file repo-server-patch.yaml")
        self.follow("install.md", "crd-steward-proxy:8091")
        self.kubectl("rollout", "status", READY, install.CONTROLLER)
        self.await_rollouts()

    def set_policy(self, policy: str) -> None:
        self.policy.write_text(f"version: 1\n{policy}")
        install.write_values(self.scratch, ["proxy"], IMAGE, policy=self.policy.read_text())
        self.follow("install.md", "helm upgrade --install crd-steward")
        for pod in self.pods():  # a changed pod has its volumes updated at once
            self.api.patch(pod, {"metadata": {"annotations": {"policy-changed": str(time.time())}}})

    def switch_off(self) -> None:
        self.follow("guides/proxy.md", '"$patch": "delete"')
        self.await_rollouts()

    def remove(self) -> None:
        """Leave Argo CD as the tests of the plugin expect it."""
        if CONTAINER in str(self.deployment()["spec"]["template"]["spec"]["containers"]):
            self.switch_off()
        chart = (
            "crd-steward",
            ROOT / "charts/crd-steward",
            "--namespace",
            NAMESPACE,
            "--reset-values",
            "--force-conflicts",
        )
        self.cluster.run("helm", "upgrade", "--install", *chart).ok()
        if "installed" in self.deployment()["metadata"]["annotations"]:  # the plugin's image is there
            self.kubectl("rollout", "status", READY, install.CONTROLLER)

    def await_rollouts(self) -> None:
        for workload in ("deployment/argocd-repo-server", CONTROLLER):
            self.kubectl("rollout", "status", READY, workload)
        wait_for(lambda: len(self.pods()) == 1, "the old repo server to go")

    def kubectl(self, *args, **options) -> str:
        return self.cluster.kubectl("-n", NAMESPACE, *args, **options)

    def patch_pod(self, **spec) -> None:
        patch = manifests.dump([{"spec": {"template": {"spec": spec}}}])
        self.kubectl("patch", "deployment/argocd-repo-server", "--patch", patch)

    def deployment(self) -> dict:
        return self.api.get("apps/v1", "Deployment", "argocd-repo-server", NAMESPACE)

    def pods(self) -> list[dict]:
        return self.api.list("v1", "Pod", NAMESPACE, labelSelector=REPO_SERVER)

    def log(self) -> str:
        return self.kubectl("logs", "deployment/argocd-repo-server", "-c", CONTAINER)

    def commit(self, files: dict[str, str | list[dict]], branch: str = "") -> str:
        texts = {name: manifests.text_of(each) for name, each in files.items()}
        return git.push(self.cluster, self.checkout, texts, branch)

    @contextlib.contextmanager
    def application_sets(self):
        """Run the ApplicationSet controller, which the lane otherwise does without."""
        text = manifests.dump(install.application_set_controller()).replace("Always", "IfNotPresent")
        self.kubectl("apply", "--server-side", "-f-", stdin=text)
        try:
            self.api.wait_for_crd("applicationsets.argoproj.io")
            self.kubectl("rollout", "status", READY, "deployment/argocd-applicationset-controller")
            yield
        finally:
            self.kubectl("delete", "-f-", "--timeout=60s", stdin=text)

    def app(self, name: str, namespace: str, *sources: dict, automated: bool = True) -> App:
        """An Application that knows nothing of crd-steward. It is not applied yet."""
        app = App(self.cluster, self.scratch, name, namespace, plugin=False)
        whole = [{"repoURL": git.URL, **source} for source in sources]
        del app.spec["source"]
        app.spec |= {"sources": whole} if sources[1:] else {"source": whole[0]}
        app.spec["syncPolicy"] |= {"automated": AUTOMATED} if automated else {}
        return app

    def await_apps(self, apps: list[App], condition, what: str, timeout: float = 500) -> list[dict]:
        """Wait until `condition(status)` holds for each. Refreshes spare the wait for Argo CD's own."""
        names, behind = {app.name for app in apps}, {}

        def statuses() -> list[dict] | None:
            live = [item for item in self.api.list(*APPLICATION, NAMESPACE) if item["metadata"]["name"] in names]
            behind.clear()
            for item in live:
                if not item.get("status") or not condition(item["status"]):
                    status = item.get("status", {})
                    behind[item["metadata"]["name"]] = [
                        dig(status, *path)
                        for path in (("sync", "status"), ("health",), ("conditions",), ("operationState", "message"))
                    ]
                    self.api.patch(item, {"metadata": {"annotations": {REFRESH: "normal"}}})
            return [item["status"] for item in live] if len(live) == len(names) and not behind else None

        try:
            return wait_for(statuses, what, timeout, interval=3 + len(apps) / 5)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {behind}") from None


def is_settled(status: dict) -> bool:
    states = (dig(status, "sync", "status"), dig(status, "health", "status"), dig(status, "operationState", "phase"))
    return states == ("Synced", "Healthy", "Succeeded")


def has_summary(status: dict) -> bool:
    return any(it["kind"] == "ConfigMap" and it["name"].startswith("crd-steward") for it in status.get("resources", []))


def is_rewritten(status: dict) -> bool:
    return is_settled(status) and has_summary(status)


def fails_with(words: str):
    return lambda status: any(
        it["type"] == "ComparisonError" and words in it["message"] for it in status.get("conditions", [])
    )
