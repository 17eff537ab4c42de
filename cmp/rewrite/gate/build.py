"""Builds the gates that ordering has placed, and reports the races that they leave open."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from cmp.argocd.plugin import PLUGIN_NAME, object_name
from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.arrange import Order, Placement
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.order.gates import crd_name
from cmp.rewrite.order.webhooks import CONFIGURATIONS

# They end where Argo CD's periodic refresh takes over.
_WAKE_UP_SECONDS = range(16, 121, 8)


def build_gates(
    order: Order, app: RenderedApp, suffix: str, api_versions: Collection[str]
) -> tuple[list[Placement], Collection[Resource], list[Finding]]:
    """The gates' objects, each in its wave, and those that a cluster with these API versions does without.

    `suffix` tells them from the objects of the app's other sources.
    """
    placements, findings = _own_gates(order, app, suffix)
    if not order.waits:
        return placements, (), findings
    from cmp.rewrite.gate.other_apps import build_wait_gates

    others = build_wait_gates(order.waits, app, suffix, api_versions)
    return [*placements, *others.placements], others.needless, [*findings, *others.findings]


def _own_gates(order: Order, app: RenderedApp, suffix: str) -> tuple[list[Placement], list[Finding]]:
    if not order.gates:
        return [], needs_retries(order.met, ())
    from cmp.rewrite.gate.checks import checks_of  # few renders need a gate
    from cmp.rewrite.gate.objects import GateObjects

    placements: list[Placement] = []
    dry_run: set[Resource] = set()
    for count, (gate, wave) in enumerate(order.gates, 1):
        crds = sorted(set(filter(None, map(crd_name, gate.dependencies))))
        owner = app.ref.instance or (crds[0] if crds else gate.awaited[0].name)
        name = object_name(PLUGIN_NAME, owner, suffix, "gate", str(count) if count > 1 else "")
        objects = GateObjects(name, gate.namespace, gate.operator, wave, app)
        if app.settings.gate.image:
            added, kinds = objects.with_kubectl(crds), crds
        else:
            checks = checks_of(gate, app)
            added, kinds = objects.with_python(checks), checks.kinds
            dry_run.update(checks.dry_runs)
        reason = f"waits for {', '.join(kinds) or gate.awaited[0].key}"
        placements += (Placement(each, "gate", wave, reason) for each in added)
        if count == 1 and app.settings.order.wake_ups:
            for crd_wave, seconds in _wake_ups(order):
                timers = GateObjects(name, gate.namespace, gate.operator, crd_wave, app).timers(seconds)
                placements += (
                    Placement(it, "gate", crd_wave, "wakes the sync while it waits for CRDs") for it in timers
                )
    return placements, needs_retries(order.met, dry_run)


def _wake_ups(order: Order) -> list[tuple[int, range]]:
    """The wave and the seconds of timers that wake a sync, for as long as Argo CD's cache may be behind on CRDs.

    Up to 3.5 only an event on a tracked object does that, and the cache can outlast the operator's and the gate's.
    They come only with a gate, so that they ask nothing more of the AppProject or the cluster.
    """
    last_gate = max(wave for _, wave in order.gates)
    awaited = Counter(each.wave for each in order.placements if each.resource.is_crd and each.wave <= last_gate)
    return [(wave, _WAKE_UP_SECONDS[: crds + 1]) for wave, crds in awaited.most_common(1)]


@rule("needs-retries", "info", "A webhook can refuse requests for a moment after its workload is ready.")
def needs_retries(met: Sequence[Dependency], dry_run: Collection[Resource]) -> Iterator[Problem]:
    for dependency in (each for each in met if each.purpose != "injection"):
        # A dry run proves nothing before the webhook is registered, and a gate can wait only for a rendered object.
        is_rendered = any(each.is_crd or each.kind in CONFIGURATIONS for each in dependency.first)
        if dependency.race and not (is_rendered and any(each in dry_run for each in dependency.dependents)):
            yield Problem(
                dependency.first[0].subject,
                f"It can be ready a moment before its webhook works, as {dependency.race}. "
                "Give the Application a retry policy.",
            )
