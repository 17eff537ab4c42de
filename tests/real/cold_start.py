"""Applies a root Application, and watches all that follows from it. Nothing is refreshed or synced by hand."""

import time
from dataclasses import dataclass

from tests.harness import manifests, parts
from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.real import git
from tests.real.api import Event
from tests.real.app import APPLICATION, AUTOMATED
from tests.real.proxy import is_settled

# The health check that makes a wave wait for its child Applications.
HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"
HEALTH = "return obj.status and obj.status.health or {status = 'Progressing'}"


@dataclass(frozen=True)
class ColdStart:
    """`events` are the changes to Applications, and `pods` those that were created."""

    started: float
    events: list[Event]
    pods: list[dict]

    @property
    def statuses(self) -> dict[str, dict]:
        return {event.object["metadata"]["name"]: event.object.get("status", {}) for event in list(self.events)}

    @property
    def unsettled(self) -> dict[str, str]:
        """What each app that is not yet Synced and Healthy says."""
        found = {name: status for name, status in self.statuses.items() if not is_settled(status)}
        paths = (("sync", "status"), ("health", "status"), ("operationState", "message"), ("conditions",))
        return {name: " ".join(str(dig(status, *path)) for path in paths) for name, status in found.items()}

    @property
    def settled_after(self) -> dict[str, float]:
        """The seconds after which each app was Synced and Healthy, and stayed so."""
        since: dict[str, float] = {}
        for event in self.events:
            name = event.object["metadata"]["name"]
            if is_settled(event.object.get("status", {})):
                since.setdefault(name, event.at - self.started)
            else:
                since.pop(name, None)
        return since

    @property
    def seconds(self) -> float:
        return max(self.settled_after.values())

    @property
    def failed_attempts(self) -> dict[str, int]:
        """By app, the retries of all its operations, and one more for each that failed for good."""
        counts: dict[tuple[str, str], int] = {}
        for event in self.events:
            if state := dig(event.object, "status", "operationState"):
                key = event.object["metadata"]["name"], state["startedAt"]
                failed = state.get("retryCount", 0) + (state["phase"] in ("Failed", "Error"))
                counts[key] = max(failed, counts.get(key, 0))
        apps = {name for (name, _), count in counts.items() if count}
        return {app: sum(count for (name, _), count in counts.items() if name == app) for app in sorted(apps)}

    def __str__(self) -> str:
        steps, last = [], {}
        for event in self.events:
            name, status = event.object["metadata"]["name"], event.object.get("status", {})
            line = "settled" if is_settled(status) else dig(status, "operationState", "message", default="")[:200]
            if line and last.get(name) != line:
                last[name] = line
                steps.append(f"{event.at - self.started:6.1f} s  {name}: {line}")
        return "\n".join(steps)


def cold_start(api, root: dict, apps: int, timeout: float = 600) -> ColdStart:
    """Wait until there are so many Applications and all are settled. At the timeout it returns things as they stand."""
    with api.watch(*APPLICATION) as events, api.watch("v1", "Pod") as pods:
        start = ColdStart(time.monotonic(), events, [])
        api.apply(root)
        try:
            wait_for(lambda: len(start.statuses) == apps and not start.unsettled, "all apps", timeout, interval=1)
        except TimeoutError:
            print("Unsettled:", start.unsettled)
    start.pods.extend(event.object for event in pods if event.type == "ADDED")
    return start


def application(name: str, namespace: str = "", **source) -> dict:
    app = parts.application(name, namespace or name, repoURL=git.URL, targetRevision="main", path=name, **source)
    app["spec"]["syncPolicy"]["automated"] = AUTOMATED
    return app


def repository(apps: list[dict], **objects: list[dict]) -> dict[str, str]:
    """The files of an app of apps. Each keyword is an app's folder."""
    folders = {"root": apps, **objects}
    files = {f"{name}/all.yaml": manifests.dump(each) for name, each in folders.items()}
    return files | {"root.yaml": manifests.dump([application("root", "argocd")])}


def start(cluster, files: dict[str, str], folder, apps: int, **options):
    git.push(cluster, folder, files, branch="main")
    [root] = manifests.load(files["root.yaml"])
    return cold_start(cluster.api, root, apps, **options)
