"""An Application on the running Argo CD: commit to it, sync it, and read what happened."""

import itertools
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.harness import manifests
from tests.harness.argocd import PLUGIN, Status, application
from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.real import git
from tests.real.api import Event

APPLICATION = ("argoproj.io/v1alpha1", "Application")
REFRESH = "argocd.argoproj.io/refresh"
CRD_KIND = "CustomResourceDefinition"
FINISHED = ("Succeeded", "Failed", "Error")
# What auto-sync does when an Application names no retry policy.
DEFAULT_RETRY = {"limit": 5}
AUTOMATED = {"prune": True, "selfHeal": True}
PATIENCE = 400


@dataclass(frozen=True)
class Sync:
    """One operation. `history` is each state that it went through, and `pods` those that were created meanwhile."""

    history: list[tuple[float, dict]]
    pods: list[dict]

    @property
    def state(self) -> dict:
        return self.history[-1][1]

    @property
    def phase(self) -> str:
        return self.state["phase"]

    @property
    def seconds(self) -> float:
        return self.history[-1][0]

    @property
    def resources(self) -> list[dict]:
        return _results(self.state)

    @property
    def pruned(self) -> list[str]:
        return [f"{item['kind']}/{item['name']}" for item in self.resources if item.get("status") == "Pruned"]

    @property
    def failures(self) -> list[dict]:
        failed = ("Failed", "Error", "SyncFailed")
        return [item for item in self.resources if item.get("hookPhase") in failed or item.get("status") in failed]

    @property
    def errors(self) -> str:
        return "\n".join(item.get("message", "") for item in self.failures)

    def first(self, condition) -> float:
        """The seconds after which `condition(state)` first held."""
        return next(at for at, state in self.history if condition(state))

    @property
    def crd_wait(self) -> float:
        """The longest time in which it waited for CRDs and nothing else, whether or not they were Established."""
        return self._longest(lambda kinds: kinds == {CRD_KIND})

    @property
    def crd_wait_with_others(self) -> float:
        """The same, counting the time in which it was also waiting for pods."""
        return self._longest(lambda kinds: CRD_KIND in kinds)

    def _longest(self, counts) -> float:
        steps = [
            (counts(_awaited(state)), end - start) for (start, state), (end, _) in itertools.pairwise(self.history)
        ]
        stretches = itertools.groupby(steps, lambda step: step[0])
        return max((sum(seconds for _, seconds in group) for waiting, group in stretches if waiting), default=0.0)

    def ok(self) -> "Sync":
        assert self.phase == "Succeeded", f"{self}\n{self.errors}"
        return self

    def __str__(self) -> str:
        steps = itertools.groupby(self.history, lambda step: f"{step[1]['phase']}: {step[1].get('message', '')}")
        return "\n".join(f"{next(group)[0]:6.1f} s  {text[:600]}" for text, group in steps)


class App:
    """Set `plugin` or change `spec` at any time: the next commit applies them."""

    def __init__(self, cluster, scratch: Path, name: str, namespace: str, plugin: bool = True, sync_options=()):
        self.cluster, self.api, self.name, self.plugin = cluster, cluster.api, name, plugin
        self.checkout = scratch / name
        self.manifest = application(name, namespace, sync_options=("CreateNamespace=true", *sync_options))
        self.spec = self.manifest["spec"]

    def automated(self, retries: int | None = None) -> "App":
        """From the next commit on it follows a branch, by auto-sync with prune and self-heal."""
        self.spec["syncPolicy"]["automated"] = AUTOMATED
        if retries is not None:
            self.spec["syncPolicy"]["retry"] = {"limit": retries, "backoff": {"duration": "1s"}}
        return self

    def commit(self, objects: str | list[dict], policy: str = "", patience: float = 180) -> "App":
        """Make these the app's manifests, and wait until Argo CD has compared them with the cluster."""
        files = {"app/manifests.yaml": objects if isinstance(objects, str) else manifests.dump(objects)}
        branch = self.name if "automated" in self.spec["syncPolicy"] else ""
        revision = git.push(self.cluster, self.checkout, files | ({".cmp.yaml": policy} if policy else {}), branch)
        source = {"repoURL": git.URL, "path": "app", "targetRevision": branch or revision}
        self.spec["source"] = source | ({"plugin": PLUGIN} if self.plugin else {})
        self.api.apply(self.manifest)
        # A controller that has only just started may fail to reach the repo server.
        self.wait(lambda status: status.sync != "Unknown", "a comparison", patience)
        return self

    def sync(self, *, prune: bool = True, retry: dict | None = None, timeout: float = PATIENCE) -> Sync:
        """One sync, by default with no retries. One that is still running after `timeout` is returned as it stands."""
        marker = [{"name": "test", "value": str(uuid.uuid4())}]
        request = {"prune": prune, "syncOptions": self.spec["syncPolicy"]["syncOptions"]}
        operation = {"sync": request, "info": marker, "retry": retry or {}}

        def states(events: list[Event]) -> list[tuple[float, dict]]:
            found = [(event.at - start, dig(event.object, "status", "operationState")) for event in events]
            return [(at, state) for at, state in found if dig(state, "operation", "info") == marker]

        with (
            self.api.watch(*APPLICATION, fieldSelector=f"metadata.name={self.name}") as changes,
            self.api.watch("v1", "Pod") as pods,
        ):
            start = time.monotonic()
            self.api.patch(self.manifest, {"operation": operation})
            try:
                wait_for(lambda: any(state["phase"] in FINISHED for _, state in states(changes)), "the sync", timeout)
            except TimeoutError:
                assert states(changes), "Argo CD did not start the sync"
        history = states(changes)
        end = next((index for index, (_, state) in enumerate(history) if state["phase"] in FINISHED), None)
        history = [*history, (timeout, history[-1][1])] if end is None else history[: end + 1]
        return Sync(history, [event.object for event in pods if event.type == "ADDED"])

    def start(self) -> "App":
        """Begin a sync with no retries, and do not wait for it."""
        request = {"prune": True, "syncOptions": self.spec["syncPolicy"]["syncOptions"]}
        self.api.patch(self.manifest, {"operation": {"sync": request}})
        return self

    def await_event(self, reason: str, timeout: float = 120) -> str:
        """Wait for a first Event of this reason. Returns the messages of all that there are then, in no order."""
        found = wait_for(lambda: self.events().get(reason), f"the Event {reason} on {self.name}", timeout, 0.5)
        return "\n".join(found)

    def next_operation(self, after: str = "") -> dict:
        """Wait until an operation that started later than `after` has ended, whoever started it. Returns its state."""

        def ended():
            state = self.operation()
            return state.get("startedAt", "") > after and state["phase"] in FINISHED and state

        return wait_for(ended, f"another operation on {self.name}", PATIENCE, interval=1)

    def events(self) -> dict[str, list[str]]:
        """By reason, the messages of the controller's Events on this Application."""
        about = f"involvedObject.uid={self.live()['metadata']['uid']},source=crd-steward-controller"
        found: dict[str, list[str]] = {}
        for event in self.api.list("v1", "Event", "argocd", fieldSelector=about):
            found.setdefault(event["reason"], []).append(event["message"])
        return found

    def operation(self) -> dict:
        """The state of its latest operation, or nothing."""
        return dig(self.live(), "status", "operationState", default={})

    def live(self) -> dict | None:
        return self.api.get(*APPLICATION, self.name, "argocd")

    def status(self) -> Status:
        """After a refresh."""

        def refreshed():
            live = self.live()
            return REFRESH not in dig(live, "metadata", "annotations", default={}) and live["status"]

        self.api.patch(self.manifest, {"metadata": {"annotations": {REFRESH: "normal"}}})
        status = wait_for(refreshed, f"a refresh of {self.name}", PATIENCE, interval=0.5)
        resources, conditions = status.get("resources", []), status.get("conditions", [])
        return Status(status["sync"]["status"], status["health"]["status"], resources, conditions)

    def wait(self, condition, what: str, timeout: float = 180) -> Status:
        """Refresh until `condition(status)` holds."""
        seen = []
        try:
            wait_for(lambda: seen.append(self.status()) or condition(seen[-1]), what, timeout, interval=2)
        except TimeoutError as error:
            last = seen[-1]
            raise TimeoutError(f"{error}: {last.sync}, {last.health}, {last.out_of_sync} {last.conditions}") from None
        return seen[-1]

    def settled(self) -> Status:
        return self.wait(lambda status: (status.sync, status.health) == ("Synced", "Healthy"), "Synced and Healthy")

    def delete(self, timeout: float = 180) -> None:
        """Delete it with its resources, and wait until it is gone."""
        finalizers = [*self.live()["metadata"].get("finalizers", []), "resources-finalizer.argocd.argoproj.io"]
        self.api.patch(self.manifest, {"metadata": {"finalizers": finalizers}})
        self.api.delete(self.manifest)
        wait_for(lambda: self.live() is None, f"{self.name} to be deleted", timeout, interval=1)


def _results(state: dict) -> list[dict]:
    return dig(state, "syncResult", "resources", default=[])


def _awaited(state: dict) -> set[str]:
    """The kinds that are waited for. The Namespace that CreateNamespace makes stays Running to the end."""
    return {item["kind"] for item in _results(state) if item.get("hookPhase") == "Running"} - {"Namespace"}
