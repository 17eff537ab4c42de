"""Reduces what a sync applies to a `SyncSummary`: what it needs from other apps, what it offers them, and when."""

from collections.abc import Iterator, Mapping
from itertools import filterfalse
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate, is_ours
from cmp.dependencies import admission
from cmp.dependencies.app import AppObjects
from cmp.dependencies.finder import Finder
from cmp.dependencies.injectors import Metadata, Pod
from cmp.dependencies.model import Dependency, Effect, Evidence, Requirement, parse_requirement
from cmp.dependencies.provided import essential
from cmp.dependencies.requirements import spelled_out
from cmp.kube.admission import service_address
from cmp.kube.crd import conversion_client, group_of
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.index import key_in_cluster
from cmp.kube.kinds import is_builtin, is_cluster_scoped
from cmp.kube.resource import CRD, Resource
from cmp.kube.workloads import Workload
from cmp.output.wording import listing
from cmp.repository.model import Fault, Needed, ServedWebhook, SyncSummary, Waiting
from cmp.rewrite.order.gates import own_namespace
from cmp.rewrite.order.schedule import unstartable
from cmp.rewrite.order.timeouts import bounded

_IGNORE_HEALTH = "argocd.argoproj.io/ignore-healthcheck"
_SELECTING = ("name", "rules", "namespaceSelector", "objectSelector", "failurePolicy")


def summarise_sync(app: AppObjects, skips_dry_runs: bool) -> SyncSummary:
    """`app` holds the output of all its sources. With `skips_dry_runs`, its Application has that sync option."""
    return _Sync(app, skips_dry_runs).summary()


class _Sync:
    def __init__(self, app: AppObjects, skips_dry_runs: bool) -> None:
        self._app, self._skips_dry_runs, self._finder = app, skips_dry_runs, Finder(app)
        self._steps = {resource: sync.step(resource) for resource in app.index.resources}
        self._gates, self._is_bounded = dict(self._waiting()), bounded(app)
        # By step, the objects that count towards the app's health.
        self._applied: dict[sync.Step, list[Resource]] = {}
        for resource in filterfalse(sync.is_hook, app.index.resources):
            self._applied.setdefault(self._steps[resource], []).append(resource)

    def summary(self) -> SyncSummary:
        app, index, steps = self._app, self._app.index, self._steps
        theirs = [resource for resource in index.resources if not is_ours(resource)]
        offered = filter(self._may_be_needed, theirs)
        children = (child for kind in sync.CHILD_APPS for child in index.of_kind(*kind))
        awaited = filter(None, map(app.awaited_pods, app.pod_templates))
        on_the_network = (workload.resource for workload in awaited if not workload.on_host_network)
        network = essential(app)
        return SyncSummary(
            steps=tuple(sorted(set(steps.values()))),
            applying=tuple(sorted(self._applied)),
            needs=tuple(self._needs()),
            gates=self._gates,
            faults=(*self._failures(), *self._hangs()),
            applied={key_in_cluster(resource, index.default_namespace): steps[resource] for resource in offered},
            requests={
                (*found.group_kind, found.namespace): steps[found]
                for found in sorted(theirs, key=steps.__getitem__, reverse=True)
            },
            pods=tuple(
                (Pod.of(workload, app).reduced(app.kinds), steps[found])
                for found, workload in app.pod_templates.items()
            ),
            webhooks=tuple(_served_webhooks(app)),
            namespaces={
                found.name: Metadata(found.labels, found.annotations) for found in index.of_kind("", "Namespace")
            },
            own_namespace=own_namespace(app),
            network=max(map(steps.__getitem__, network), default=None),
            awaits_pods=frozenset(
                steps[pods] for pods in on_the_network if self._hangs_on(pods) and pods not in network
            ),
            awaits_children=frozenset(steps[child] for child in children if self._hangs_on(child)),
        )

    def _waiting(self) -> Iterator[tuple[Requirement, Waiting]]:
        """Yield each line of each gate, the earliest last."""
        gates = filter(is_gate, self._app.index.of_kind("", "ConfigMap"))
        for gate in sorted(gates, key=self._steps.__getitem__, reverse=True):
            for needed in filter(None, map(parse_requirement, string(gate.data, "data", "needs").splitlines())):
                yield needed.essence, Waiting(self._steps[gate], needed.is_required, needed.provider)

    def _needs(self) -> Iterator[Needed]:
        """Yield what comes from other apps. So may a kind that an installer of this app only could bring."""
        own = self._finder.within_the_app if self._app.providers else ()
        doubtful = (found for found in own if found.effect is Effect.UNSERVED and not found.is_required)
        for dependency in (*self._finder.on_the_cluster, *doubtful):
            requirement, dependents = dependency.requirement, dependency.dependents
            if requirement and requirement.type in ("kind", "object", "app"):
                yield Needed(
                    requirement,
                    dependency.effect,
                    step=min(map(self._steps.__getitem__, dependents)),
                    gate=self._gates.get(requirement.essence),
                    is_awaited=any(self._is_awaited(one) and not _runs_no_pods(one) for one in dependents),
                    fails_the_dry_run=self._fails_the_dry_run(dependency),
                    unhealthy_from=self._unhealthy_from(requirement, dependency),
                )

    def _unhealthy_from(self, requirement: Requirement, dependency: Dependency) -> sync.Step | None:
        """An object that cannot be applied does not count towards an app's health, unless no other can be either."""
        if dependency.effect is Effect.SILENT or not self._applied:
            return None
        if requirement.is_named:
            unhealthy = filter(self._can_be_unhealthy, dependency.dependents)
            return min(map(self._steps.__getitem__, unhealthy), default=None)
        first, held = min(self._applied), set(dependency.dependents)
        return first if len(held) >= len(self._applied[first]) and held.issuperset(self._applied[first]) else None

    def _can_be_unhealthy(self, resource: Resource) -> bool:
        is_ignored = sync.is_hook(resource) or resource.annotations.get(_IGNORE_HEALTH) == "true"
        return self._app.kinds.has_health_check(resource) and not is_ignored and not _runs_no_pods(resource)

    def _failures(self) -> Iterator[Fault]:
        """Yield what fails a first attempt, or every one, for want of something in the same app."""
        for kind, provider in self._app.providers.items():
            first = min(self._app.index.by_kind[kind], key=self._steps.__getitem__)
            if provider.source == "rendered" and self._steps[first] < self._steps[self._app.installers(provider)[0]]:
                yield Fault(self._steps[first], f"{first.key} comes before its CRD", is_final=True)
        for dependency in self._finder.within_the_app if self._app.index.workloads or self._app.providers else ():
            if dependency.effect is Effect.UNSERVED and dependency.is_required:
                yield from self._unserved(dependency)
            elif dependency.effect is Effect.UNSERVED and dependency.evidence is Evidence.POSSIBLE:
                yield from self._awaited_too_early(dependency)
            elif dependency.effect is Effect.REFUSED and dependency.requirement:
                yield from self._refused(dependency)

    def _unserved(self, dependency: Dependency) -> Iterator[Fault]:
        first = min(dependency.dependents, key=self._steps.__getitem__)
        installer = dependency.providers[0]
        cause = f"{first.key} needs a kind that {installer.key} installs"
        gate = self._gate_for(dependency, [first])
        if self._fails_the_dry_run(dependency):
            yield Fault(None, f"{cause}, so the dry run fails before anything is applied", is_final=True)
        elif self._steps[first] < self._steps[installer]:
            yield Fault(self._steps[first], f"{cause} later in the sync", is_final=True)
        elif gate is None or gate.step < self._steps[installer]:
            yield Fault(self._steps[first], f"{cause}, and no gate waits for that", is_final=False)

    def _awaited_too_early(self, dependency: Dependency) -> Iterator[Fault]:
        """One source's gate can wait for a kind whose likely installer is behind the gate of another."""
        first, installer = dependency.dependents[0], dependency.providers[0]
        gate = self._gate_for(dependency, [first])
        if gate and gate.step < self._steps[installer] == self._steps[first]:
            why = f"{first.key} needs a kind that {installer.key} may install, and no gate can wait for that"
            yield Fault(self._steps[first], why, is_final=False)

    def _refused(self, dependency: Dependency) -> Iterator[Fault]:
        """Within a wave Argo CD applies a built-in kind ahead of a webhook's configuration, so that is not refused."""
        server, registered = dependency.providers[0], self._steps[dependency.providers[-1]]
        for resource in sorted(dependency.dependents, key=self._steps.__getitem__):
            step = self._steps[resource]
            if step < registered or (step == registered and not self._app.is_custom(resource)):
                continue
            cause = f"{resource.key} needs the webhook of {server.key}"
            gate = self._gate_for(dependency, [resource])
            if step < self._steps[server]:
                yield Fault(step, f"{cause}, which comes later in the sync", is_final=True)
            elif gate is None or not self._steps[server] <= gate.step < step:
                yield Fault(step, f"{cause}, and no gate waits for that", is_final=False)
            return

    def _hangs(self) -> Iterator[Fault]:
        for resource, late in unstartable(self._finder, self._steps):
            names = listing(str(provider.key) for provider in late)
            why = f"{resource.key} needs {names}, which is applied only once it is healthy"
            yield Fault(self._steps[resource], why, is_final=True)

    def _gate_for(self, dependency: Dependency, held: list[Resource]) -> Waiting | None:
        """Find the gate for a dependency. Another source knows the kind, and not its provider's Service."""
        lines = (needed.essence for needed in spelled_out(dependency, held, self._app) if needed.type != "field")
        return next(filter(None, map(self._gates.get, lines)), None)

    def _fails_the_dry_run(self, dependency: Dependency) -> bool:
        if dependency.effect is not Effect.UNSERVED or self._skips_dry_runs:
            return False
        return not all(sync.has_sync_option(resource, sync.SKIP_DRY_RUN) for resource in dependency.dependents)

    def _is_awaited(self, resource: Resource) -> bool:
        return self._steps[resource] < self._app.last_step or sync.is_hook(resource)

    def _hangs_on(self, resource: Resource) -> bool:
        """Whether the sync waits for an object with no end. The controller ends the waits that the rewrite added."""
        return self._is_awaited(resource) and not self._is_bounded(resource)

    def _may_be_needed(self, resource: Resource) -> bool:
        is_namespaced_and_built_in = is_builtin(resource.group) and not is_cluster_scoped(*resource.group_kind)
        return not is_namespaced_and_built_in or resource in self._app.index.workloads or resource.kind == "Secret"


def _runs_no_pods(resource: Resource) -> bool:
    """Whether a workload is Healthy as soon as it is applied."""
    return resource.kind == "CronJob" or (resource.group == "apps" and resource.get("spec", "replicas") == 0)


def _served_webhooks(app: AppObjects) -> Iterator[ServedWebhook]:
    """Yield the admission and conversion webhooks that the app's own workloads answer."""
    index = app.index
    for configuration in admission.configurations(index):
        for webhook in mappings(configuration.data, "webhooks"):
            if index.servers(client := mapping(webhook, "clientConfig")):
                spec = {key: webhook[key] for key in _SELECTING if key in webhook}
                is_mutating = configuration.kind == admission.MUTATING
                yield ServedWebhook(service_address(client, index.default_namespace), spec, is_mutating)
    for crd in index.of_kind(*CRD) if index.workloads else ():
        if crd.may_contain(b"Webhook") and index.servers(client := conversion_client(crd)):
            rules = _covering([group_of(crd.name)], crd.name.partition(".")[0])
            yield ServedWebhook(service_address(client, index.default_namespace), rules)
    for operator, services in admission.self_registering(index).items():
        if groups := _controlled_groups(index.workloads[operator], app):
            client = {"service": {"name": services[0].name, "namespace": services[0].namespace}}
            yield ServedWebhook(service_address(client, index.default_namespace), _covering(groups, "*"))


def _covering(groups: list[str], plural: str) -> Mapping[str, Any]:
    return {"rules": [{"apiGroups": groups, "resources": [plural], "operations": ["*"]}]}


def _controlled_groups(workload: Workload, app: AppObjects) -> list[str]:
    named = {group for grant in app.index.rbac.grants(workload) for group in grant.groups}
    custom = (group for group in named if group != "*" and not is_builtin(group))
    return sorted(group for group in custom if app.index.rbac.writes_status(workload, group))
