"""Finds what custom resources need: their kind, their controller, what their spec names, and a way to be deleted."""

from collections.abc import Iterable, Iterator, Sequence

from cmp.argocd import sync
from cmp.argocd.tracking import survives_app_deletion
from cmp.dependencies.admission import plurals_of
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import Names, names_a_secret
from cmp.dependencies.kinds import KindProvider
from cmp.dependencies.model import THIS_APP, Dependency, Effect, Evidence, Requirement
from cmp.dependencies.secrets import Producers
from cmp.kube.fields import fields_of, string
from cmp.kube.rbac import CHANGE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.policy.patterns import is_literal

_INGRESS, _INGRESSES = ("networking.k8s.io", "Ingress"), ("networking.k8s.io", "ingresses")
_VERBS = {"operator": "installs the CRD of", "definition": "defines", "aggregated": "serves"}


def run_time_kinds(app: AppObjects, *sources: str) -> Iterator[Dependency]:
    """Yield the resources whose kind appears only once something of their own app is running."""
    for kind, provider in app.providers.items():
        if provider.source not in sources:
            continue
        installers, dependents = app.installers(provider), tuple(app.index.by_kind[kind])
        triggers = [] if provider.source == "aggregated" else list(_triggers(provider, app))
        first_use = min(map(sync.step, dependents))
        in_time = [trigger for trigger in triggers if sync.step(trigger) <= first_use]
        needed: Requirement | None = Requirement("kind", kind[0], kind=kind[1], provider=THIS_APP)
        if triggers and not in_time:
            needed = None  # no gate goes ahead of what may be its trigger
            reason = f"may be what makes {installers[0].key} install the CRD of {provider.kind}"
            yield Dependency(dependents, (triggers[0],), Effect.UNSERVED, Evidence.GUESS, reason)
        verb = "may install the CRD of" if provider.is_assumed else _VERBS[provider.source]
        reason = f"{verb} {provider.kind}"
        yield Dependency(dependents, (*installers, *in_time), Effect.UNSERVED, provider.evidence, reason, needed)


def foreign_kinds(app: AppObjects) -> Iterator[Dependency]:
    """Yield the resources whose kind comes from outside the app, and the operators of the CRDs that were stripped.

    Only an operator's rule names an app here. The controller sees for itself which app ships a CRD.
    """
    for kind, provider in app.providers.items():
        is_declared = provider.source == "wait"
        is_own = provider.is_this_app and not _rests_on_a_pre_sync_hook(provider, app)
        if is_own or app.kinds.of(kind).platform or not (is_declared or app.settings.order.infer):
            continue
        rule, name = provider.rule, provider.awaited_app
        if rule and rule.kind == "operator" and len(rule.names) == 1 and is_literal(rule.names[0]):
            name = name or ("" if rule.is_app(app.ref) else rule.names[0])
        needed = Requirement("kind", kind[0], kind=kind[1], provider=name)
        yield Dependency(tuple(app.index.by_kind[kind]), (), Effect.UNSERVED, Evidence.MANIFEST, "", needed)
    # Some operators look for their CRDs only once, as they start, and then run without what was missing.
    for (group, kind_name), crd in app.crds.left_out.items() if app.rendered_crds and app.index.workloads else ():
        operators = [found.resource for found in app.index.rbac.who_names(group) if found.resource.kind != "Job"]
        rule = app.policy.owner_of_crd(crd)
        if operators and rule and not rule.is_app(app.ref) and app.settings.order.infer:
            needed = Requirement("kind", group, kind=kind_name)
            yield Dependency(tuple(operators), (), Effect.SILENT, Evidence.RBAC, "", needed)


def _rests_on_a_pre_sync_hook(provider: KindProvider, app: AppObjects) -> bool:
    """Whether only such hooks might install a kind. If it is missing after them, it has to come from another app."""
    return provider.is_assumed and all(sync.step(found).phase == sync.PRE_SYNC for found in app.installers(provider))


def finalized(app: AppObjects) -> Iterator[Dependency]:
    """Yield the objects whose finalizers something of their own app removes. Argo CD deletes the highest wave first."""
    yield from _finalized_by_operators(app) if app.providers else ()
    for kind in app.providers:
        makers = [found for other in app.kinds.finalizers(kind) for found in app.index.of_kind(*other)]
        by_makers: dict[tuple[Resource, ...], list[Resource]] = {}
        for found in app.index.by_kind[kind] if makers else ():
            # A label may say which of several it belongs to, as a topic's does of its broker.
            named = tuple(maker for maker in makers if maker.name in found.labels.values())
            by_makers.setdefault(named or tuple(makers), []).append(found)
        for own, objects in by_makers.items():
            yield from _outlived(objects, own, Evidence.TABLE)
    if ingresses := app.index.of_kind(*_INGRESS):
        # Most ingress controllers may write only the status, and so can add no finalizer.
        able = (
            workload for workload, grant in app.index.rbac.who_can(CHANGE, *_INGRESSES) if _INGRESS[0] in grant.groups
        )
        controllers = [found.resource for found in able if app.index.rbac.writes_status(found, _INGRESS[0])]
        classes = app.index.of_kind(_INGRESS[0], "IngressClass") if controllers else []
        yield from _outlived(ingresses, [*controllers, *classes] if classes else [], Evidence.RBAC)


def _outlived(objects: Iterable[Resource], providers: Sequence[Resource], evidence: Evidence) -> Iterator[Dependency]:
    held = tuple(
        found for found in objects if providers and not sync.is_hook(found) and not survives_app_deletion(found)
    )
    if held:
        reason = f"may have to remove finalizers of {held[0].key}, and so is deleted after it"
        yield Dependency(held, tuple(dict.fromkeys(providers)), Effect.UNDELETABLE, evidence, reason)


def _finalized_by_operators(app: AppObjects) -> Iterator[Dependency]:
    """With an operator go its other workloads, and a resource that its arguments name, which is its configuration."""
    for workload in app.index.long_running:
        controlled = app.controlled_by(workload.resource)
        # One unready node keeps a DaemonSet from turning healthy.
        if not controlled or workload.resource.kind == "DaemonSet":
            continue
        words = set(workload.words())
        named = [resource for resource in controlled if resource.name in words]
        if held := [found for found in controlled if found not in named and _is_finalized(found, workload, app)]:
            peers = [peer.resource for peer in app.index.rbac.who_names(held[0].group)]
            deployments = [peer for peer in peers if peer.kind == "Deployment"]
            yield from _outlived(held, [workload.resource, *deployments, *named], Evidence.RBAC)


def reconcilers(resource: Resource, app: AppObjects) -> Iterator[Dependency]:
    """Yield the workloads that must act on a resource before it is healthy."""
    for verb, workloads in (("approves", app.approvers(resource)), ("reconciles", app.controllers(resource.group))):
        for workload in workloads:
            yield Dependency((resource,), (workload,), Effect.UNHEALTHY, Evidence.POSSIBLE, f"{verb} {resource.key}")


def guessed_references(resource: Resource, app: AppObjects, producers: Producers, names: Names) -> Iterator[Dependency]:
    """Yield what a resource's spec seems to name, in fields that the table of kinds does not know.

    One with a health check is Degraded without an object that it names by kind.
    """
    reason, has_health_check = f"is used by {resource.key}", app.kinds.has_health_check(resource)
    known = {entry["field"].rpartition(".")[2] for entry in app.kinds.of(resource.group_kind).refers}
    for field, value in fields_of(resource.data.get("spec")):
        for item in value if isinstance(value, list) else [value]:
            name = item if isinstance(item, str) else string(item, "name")
            if not name or field in known:
                continue
            found = []
            if names_a_secret(field, item):
                found = producers.by_the_table(resource.namespace, name)
            elif field.endswith(("Ref", "Refs")):
                found = names.referred(resource, field, item)
            # A Secret's key, or an object's kind, shows that this is a reference.
            is_sure = bool(string(item, "kind") or string(item, "key"))
            effect = Effect.DEGRADED if is_sure and has_health_check else Effect.UNHEALTHY
            evidence = Evidence.POSSIBLE if is_sure else Evidence.GUESS
            yield from (Dependency((resource,), (other,), effect, evidence, reason) for other in found)


def _triggers(provider: KindProvider, app: AppObjects) -> Iterator[Resource]:
    """Yield an operator's own resources, as it may install some CRDs only once it has seen one.

    One with a health check could wait for the very kind in question, so it counts only on good evidence.
    """
    for operator in app.installers(provider):
        workload = app.index.workloads.get(operator)
        for resource in app.controlled_by(operator) if workload else ():
            if workload and _may_trigger(resource, provider, workload, app):
                yield resource


def _may_trigger(resource: Resource, provider: KindProvider, operator: Workload, app: AppObjects) -> bool:
    other, is_safe = app.providers[resource.group_kind], not app.kinds.has_health_check(resource)
    if other.source not in ("operator", "definition"):
        is_own = other.source == "rendered" or not app.kinds.is_shared(other.group)
        return is_own and (is_safe or not provider.is_assumed)
    if not is_safe or other.installers != provider.installers:
        return False
    # It installs both kinds. The one whose status it writes, as that kind's controller, comes first.
    return _writes_status(operator, other, app) and not _writes_status(operator, provider, app)


def _writes_status(operator: Workload, kind: KindProvider, app: AppObjects) -> bool:
    names = {f"{name}/status" for name in (*plurals_of(kind.group_kind, app), "*")}
    grants = app.index.rbac.naming(operator, kind.group)
    return any(grant.has_verb(CHANGE) and not names.isdisjoint(grant.resources) for grant in grants)


def _is_finalized(resource: Resource, controller: Workload, app: AppObjects) -> bool:
    """Whether an object has a finalizer, or a controller with rights on `/finalizers`."""
    names = (*plurals_of(resource.group_kind, app), "*")
    rights = (app.index.rbac.allowing(controller, CHANGE, resource.group, f"{name}/finalizers") for name in names)
    return bool(resource.metadata.get("finalizers")) or any(rights)
