"""A release together with what its operators would do, and the one way in which these tests sync it."""

import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.harness import manifests
from tests.harness.argocd import App, ArgoCD, Status
from tests.harness.cluster import Cluster
from tests.harness.parts import NAMESPACE
from tests.harness.standin import Program, StandIn, steps

# Longer than Argo CD's two seconds between waves, so that a wave alone does not pass for a gate.
CRD_LAG = 4
# The real controllers that a release needs if its text has the word.
CONTROLLERS = {"PodDisruptionBudget": "disruption-controller", "aggregationRule": "clusterrole-aggregation-controller"}


@dataclass(frozen=True)
class Scenario:
    text: str
    programs: dict[str, Program] = field(default_factory=dict)
    namespace: str = NAMESPACE
    # The API version and kind of the object without which only host-network pods start.
    network: tuple[str, str] | None = None
    # What a webhook must have seen by the end, as Kind/name.
    reviewed: tuple[str, ...] = ()
    policy: str = ""

    @classmethod
    def of(cls, *objects: dict, **fields) -> "Scenario":
        return cls(manifests.dump(list(objects)), **fields)

    def app(self, repo: Path, plugin: bool, name: str = "release", **options) -> App:
        app = App.of(repo, name, self.text, self.namespace, plugin, **options)
        if self.policy:
            (repo / ".cmp.yaml").write_text(self.policy)
        return app

    def stand_in(self, cluster: Cluster, delay: float = 1) -> StandIn:
        if needed := [name for word, name in CONTROLLERS.items() if word in self.text]:
            cluster.run_controllers(*needed)
        return StandIn(cluster, self.programs, delay, lambda api: not self.network or api.list(*self.network))


def together(first: Scenario, second: Scenario) -> Scenario:
    """Two releases in one app."""
    return Scenario(
        manifests.join(first.text, second.text),
        first.programs | second.programs,
        first.namespace,
        first.network or second.network,
        first.reviewed + second.reviewed,
    )


def holding(scenario: Scenario, workload: str, until: threading.Event) -> Scenario:
    """The same release, with one workload ready but idle until the test lets it go."""
    program = scenario.programs[workload]
    held = Program(program.startup, (steps.held(until, *program.loop),))
    return replace(scenario, programs=scenario.programs | {workload: held})


def assert_stays_as_it_is(argo: ArgoCD, cluster: Cluster, app: App) -> None:
    """The app is in sync, and syncing it again changes nothing."""
    status = argo.status(app)
    assert (status.sync, status.out_of_sync) == ("Synced", [])
    before = _live_state(cluster, status)
    assert argo.sync(app).ok().pruned == []
    assert _live_state(cluster, status) == before


def _live_state(cluster: Cluster, status: Status) -> dict:
    """The identity and content of each of an app's objects, apart from hooks, which every sync makes anew."""
    state = {}
    for item in status.resources:
        api_version = f"{item.get('group', '')}/{item['version']}".lstrip("/")
        live = cluster.api.get(api_version, item["kind"], item["name"], item.get("namespace"))
        if live and not item.get("hook"):
            live.pop("status", None)
            for bookkeeping in ("managedFields", "resourceVersion"):
                live["metadata"].pop(bookkeeping, None)
            state[item["kind"], item.get("namespace"), item["name"]] = live
    return state
