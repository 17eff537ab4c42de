"""Decides, for each rendered CRD and Namespace, whether this app applies it, and how to let go of it safely."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cmp.documents import argo
from cmp.documents.changes import Change, skip
from cmp.documents.document import Document
from cmp.documents.inventory import Inventory
from cmp.documents.rbac import Access
from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.ownership import rules
from cmp.ownership.companions import companions
from cmp.ownership.drift import drift_fixes
from cmp.ownership.model import App, Fate
from cmp.policy.model import OwnerRule, Policy

PROTECTION = ("ServerSideApply=true", "Prune=false", "Delete=false")
_HOOK_ANNOTATIONS = (
    argo.HOOK,
    argo.HOOK_DELETE_POLICY,
    argo.HELM_HOOK,
    argo.HELM_HOOK_DELETE_POLICY,
    argo.HELM_HOOK_WEIGHT,
)


class Ownership(NamedTuple):
    changes: list[Change]
    findings: list[Finding]
    fates: list[Fate]


def decide_owners(documents: Sequence[Document], policy: Policy, app: App) -> Ownership:
    decided = Ownership([], [], [])
    crds = [document for document in documents if document.is_crd]
    for crd in crds:
        rule = policy.owner_of_crd(crd.name)
        decided.findings.extend(_doubts(crd, rule, policy, app))
        if not argo.is_applied(crd):
            decided.fates.append(Fate(crd, "skipped", rule))
        elif rule and not rule.is_app(app.identity):
            change = _let_go(crd, rule, policy, app)
            decided.changes.append(change)
            decided.fates.append(Fate(crd, "stripped" if change.drop else "skipped", rule))
        else:
            decided.fates.append(Fate(crd, "kept", rule))
            if job := _hook_that_needs(crd, documents, app):
                decided.findings.append(_left_as_hook(crd, job))
            else:
                decided.changes.extend(_keep(crd, rule, app))
    if policy.unowned == "fail":
        _refuse_unowned(decided.fates)
    decided.changes.extend(_follow_crds(documents, decided.fates))
    for namespace in documents:
        if namespace.is_namespace:
            _decide_namespace(namespace, policy, app, decided)
    return decided


def _keep(crd: Document, rule: OwnerRule | None, app: App) -> Iterator[Change]:
    """Without a rule, nothing here may depend on the app: two apps that ship the CRD would fight over it."""
    yield Change(crd, "remove fields that never reach Synced", patch=drift_fixes(crd))
    if "namespace" in crd.metadata:
        removal = [{"op": "remove", "path": "/metadata/namespace"}]
        yield Change(crd, "a namespace would make Argo CD track this CRD", patch=removal)
    yield Change(crd, "protect from prune and deletion; apply server-side", sync_options=PROTECTION)
    if argo.is_hook(crd):
        yield Change(crd, "as a hook, each sync would delete it and its objects", dict.fromkeys(_HOOK_ANNOTATIONS))
    if rule:
        yield Change(crd, "the policy names this app as the owner", {argo.OWNER: app.name})


def _let_go(crd: Document, rule: OwnerRule, policy: Policy, app: App) -> Change:
    reason = f"owned by {rule.description}"
    risk = "the policy has strip: skip" if policy.strip == "skip" else prune_risk(crd, app.identity, policy.tracking)
    return skip(crd, f"{reason}; left as Skip because {risk}") if risk else Change(crd, reason, drop=True)


def prune_risk(crd: Document, instance: str, tracking: str) -> str:
    """Why Argo CD may track the live CRD to this app, and so prune it once it leaves the render. Empty if it won't."""
    if crd.namespace:
        return "it has a metadata.namespace"
    if argo.TRACKING_ID in crd.annotations:
        return "it has a tracking id"
    if tracking != "annotation":
        for label in filter(crd.labels.get, argo.INSTANCE_LABELS):
            if not instance or crd.labels[label] in (instance, instance.rpartition("_")[2]):
                return f"its {label} label {'is' if instance else 'may be'} the app's name"
    return ""


def _hook_that_needs(crd: Document, documents: Sequence[Document], app: App) -> Document | None:
    if "PreSync" not in argo.phases(crd):
        return None
    inventory = Inventory(documents, app.namespace)
    access, group = Access(inventory), crd.name.partition(".")[2]
    hooks = (workload for job, workload in inventory.workloads.items() if "PreSync" in argo.phases(job))
    return next((workload.document for workload in hooks if access.naming(workload, group)), None)


def _left_as_hook(crd: Document, job: Document) -> Finding:
    return rules.HOOK_CRD.finding(
        crd.name,
        f"It is a PreSync hook, so each sync deletes it and all its objects. It stays one because {job.key} may need "
        "it first. Give the CRD to an app that syncs earlier, or turn that Job off.",
    )


def _doubts(crd: Document, rule: OwnerRule | None, policy: Policy, app: App) -> Iterator[Finding]:
    if rule and rule.kind != "external" and not app.identity:
        yield rules.APP_UNNAMED.finding(
            rule.label, "With no app name, this render is taken not to be the owner. Pass --app NAME."
        )
    if rule and rule.from_administrator:
        wish = policy.without_administrator().owner_of_crd(crd.name)
        if wish and not wish.has_same_owner(rule):
            message = (
                f"The administrator's policy gives it to {rule.description}, so the rule that gives it to "
                f"{wish.description} has no effect. Remove that rule, or ask the administrator."
            )
            yield rules.POLICY_OVERRULED.finding(crd.name, message, file=wish.file, line=wish.line)


def _refuse_unowned(fates: Sequence[Fate]) -> None:
    if names := sorted({fate.crd.name for fate in fates if fate.action == "kept" and not fate.rule}):
        raise StewardError(
            f"the policy has 'unowned: fail', and no rule names {', '.join(names)}; add each to a rule under 'owners'"
        )


def _follow_crds(documents: Sequence[Document], fates: Sequence[Fate]) -> Iterator[Change]:
    let_go = {fate.crd: fate for fate in fates if fate.action != "kept" and argo.is_applied(fate.crd)}
    for companion, crds in companions(documents) if let_go else ():
        rule = let_go[crds[0]].rule if all(crd in let_go for crd in crds) else None
        if rule and argo.is_applied(companion):
            reason = f"goes with CRDs owned by {rule.description}"
            is_dropped = all(let_go[crd].action == "stripped" for crd in crds)
            yield Change(companion, reason, drop=True) if is_dropped else skip(companion, reason)


def _decide_namespace(namespace: Document, policy: Policy, app: App, decided: Ownership) -> None:
    rule = policy.owner_of_namespace(namespace.name)
    if not argo.is_applied(namespace):
        return
    if rule and not (rule.kind == "app" and rule.is_app(app.identity)):
        decided.changes.append(skip(namespace, f"owned by {rule.description}; dropping it would prune it"))
        message = (
            f"It is owned by {rule.description}. If this app ever applied it, deleting the app or the manifest still "
            f"deletes it. Run `cmp handover Namespace/{namespace.name}`, then waive this finding."
        )
        decided.findings.append(rules.NAMESPACE_STILL_TRACKED.finding(str(namespace.key), message))
    elif argo.is_hook(namespace):
        message = "It is a hook, so each sync deletes it and all that it holds. Remove the hook annotations by a patch."
        decided.findings.append(rules.HOOK_NAMESPACE.finding(str(namespace.key), message))
