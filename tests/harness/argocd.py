"""Argo CD as a test sees it: render an Application, compare it with a cluster, sync it.

The work is done by Argo CD's own repo server and controller code, through the program in tests/driver.
"""

import base64
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness import driver, manifests
from tests.harness.cluster import Cluster
from tests.harness.command import TIMEOUT
from tests.harness.driver import ArgoError
from tests.harness.manifests import dig
from tests.harness.parts import PLUGIN, REPO_URL, application
from tests.harness.sidecar import Sidecar
from tests.harness.tools import ROOT

__all__ = ["PLUGIN", "REPO_URL", "REVISION", "App", "ArgoCD", "ArgoError", "Status", "Sync", "application", "generate"]

REVISION = "0123456789abcdef0123456789abcdef01234567"
# No controller runs here. The stand-in opens gates, and a guard passes at once.
_GUARD_PASSES = """\
if (obj.metadata.labels or {})["app.kubernetes.io/component"] == "guard" then return {status = "Healthy"} end"""
_GATE_CHECK = (ROOT / "charts/crd-steward/files/gate-health.lua").read_text()
GATE_HEALTH = {"resource.customizations.health.ConfigMap": f"{_GUARD_PASSES}\n{_GATE_CHECK}"}


@dataclass
class App:
    """An Application and the files that it points at.

    `repo` is the checkout of every repoURL that `others` doesn't name. For a `chart:` source it is the unpacked chart.
    """

    manifest: dict
    repo: Path
    others: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, repo: Path, name: str, objects: str | list[dict], namespace="default", plugin=False, **options):
        """Write `objects` to the folder `name` of `repo`, as a commit would, and point an Application at it."""
        folder = repo / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "manifests.yaml").write_bytes(manifests.text_of(objects).encode())
        source = {"path": name, **({"plugin": PLUGIN} if plugin else {}), **options}
        return cls(application(name, namespace, **source), repo)


@dataclass(frozen=True)
class Sync:
    """One operation. `phase` is Succeeded, Failed or Error, or Running when it timed out."""

    phase: str
    message: str
    resources: list[dict]
    conditions: list[dict]

    @property
    def succeeded(self) -> bool:
        return self.phase == "Succeeded"

    @property
    def pruned(self) -> list[str]:
        return [_name(item) for item in self.resources if item.get("status") == "Pruned"]

    def ok(self) -> "Sync":
        assert self.succeeded, str(self)
        return self

    @property
    def failures(self) -> list[dict]:
        return [item for item in self.resources if item.get("hookPhase") in ("Failed", "Error")]

    def __str__(self) -> str:
        details = [f"{_name(item)}: {item.get('message')}" for item in self.failures]
        return "\n".join([f"{self.phase}: {self.message}", *details])


@dataclass(frozen=True)
class Status:
    """`resources` is as in an Application's status. One that is out of sync also has `live` and `predicted`."""

    sync: str
    health: str
    resources: list[dict]
    conditions: list[dict]

    @property
    def out_of_sync(self) -> list[str]:
        return sorted(_name(item) for item in self.resources if item.get("status") == "OutOfSync")


def generate(
    app: App,
    sidecar: Sidecar | None = None,
    *,
    kube_version: str = "1.34.0",
    api_versions=(),
    settings: dict[str, str] | None = None,
    tracked: bool = False,
    env: dict | None = None,
) -> list[dict]:
    """The objects that Argo CD renders, or an ArgoError. `settings` is argocd-cm; `env` is the repo server's."""
    request = {
        "cluster": {"server": "https://127.0.0.1:1"},  # Never dialled.
        "settings": settings,
        "kubeVersion": kube_version,
        "apiVersions": list(api_versions),
        "untracked": not tracked,
    }
    return _call("generate", app, sidecar, request, env=env)


class ArgoCD:
    """An Argo CD that manages `cluster`. `tracking` is annotation, label or annotation+label."""

    def __init__(self, cluster: Cluster, sidecar: Sidecar | None = None, tracking="annotation", settings=None):
        self._sidecar = sidecar
        authority = base64.b64encode(cluster.ca_file.read_bytes()).decode()
        access = {"bearerToken": cluster.token, "tlsClientConfig": {"caData": authority}}
        self._request = {
            "cluster": {"server": cluster.server, "config": access},
            "settings": {"application.resourceTrackingMethod": tracking, **GATE_HEALTH, **(settings or {})},
        }

    def sync(self, app: App, timeout: float = 240, **operation) -> Sync:
        """One sync, with pruning and no retry. Keywords are those of an Application's `operation.sync`."""
        request = {**self._request, "operation": {"prune": True, **operation}, "timeoutSeconds": timeout}
        answer = _call("sync", app, self._sidecar, request, timeout=timeout + TIMEOUT)
        state = answer["operation"]
        resources = dig(state, "syncResult", "resources", default=[])
        return Sync(state["phase"], state.get("message", ""), resources, answer["conditions"] or [])

    def status(self, app: App) -> Status:
        answer = _call("status", app, self._sidecar, self._request)
        return Status(answer["sync"], answer["health"], answer["resources"], answer["conditions"] or [])


def _name(resource: dict) -> str:
    return f"{resource['kind']}/{resource['name']}"


def _call(command: str, app: App, sidecar: Sidecar | None, request: dict, env=None, timeout: float = TIMEOUT):
    spec = app.manifest["spec"]
    urls = {source["repoURL"] for source in spec.get("sources") or [spec["source"]]}
    with tempfile.TemporaryDirectory(prefix="argocd-") as scratch:
        # Argo CD edits kustomizations and downloads charts in its checkout.
        checkouts = {
            url: str(shutil.copytree(app.others.get(url, app.repo), Path(scratch, f"checkout-{index}"), symlinks=True))
            for index, url in enumerate(urls)
        }
        no_plugins = Path(scratch, "plugins")
        no_plugins.mkdir()
        env = {
            "TMPDIR": scratch,
            "HOME": scratch,
            "ARGOCD_PLUGINSOCKFILEPATH": sidecar.sockets if sidecar else no_plugins,
            **(env or {}),
        }
        request = {**request, "application": app.manifest, "checkouts": checkouts, "revision": REVISION}
        return driver.call(command, request, env, timeout)
