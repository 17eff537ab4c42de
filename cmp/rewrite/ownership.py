"""Decides whether this app applies each rendered CRD and Namespace, and makes the edits that protect or strip it."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import OWNER
from cmp.argocd.tracking import NO_DELETE, NO_PRUNE, AppRef, Tracking, prune_risk
from cmp.errors import StewardError
from cmp.findings import Checks, Problem
from cmp.kube.crd import conversion_client, group_of, is_certificate
from cmp.kube.fields import mappings, string, strings
from cmp.kube.kinds import ADMISSION
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule, Policy
from cmp.rewrite.draft import Change, skip
from cmp.yamltext.patches import Operation

PROTECTION = (NO_PRUNE, NO_DELETE)

_ADMISSION_POLICIES = ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")

# Only a kept CRD reaches the cluster. A skipped one stays in the output, as a Skip object or a test.
Action = Literal["kept", "stripped", "skipped"]


class CrdDecision(NamedTuple):
    """What becomes of a rendered CRD, and the policy's rule for it."""

    crd: Resource
    action: Action
    rule: OwnerRule | None
    # The PreSync Job for whose sake a CRD that is a hook stays one.
    needed_by_hook: Resource | None = None


class Ownership(NamedTuple):
    """The decisions on a render, with the changes that carry them out."""

    app: AppRef
    policy: Policy
    crds: list[CrdDecision]
    # The Namespaces that a sync would apply, each with its owner's rule if that is someone else.
    namespaces: dict[Resource, OwnerRule | None]
    changes: list[Change]


def decide_ownership(resources: Sequence[Resource], policy: Policy, app: AppRef, destination: str) -> Ownership:
    decided = Ownership(app, policy, [], {}, [])
    crds = [resource for resource in resources if resource.is_crd]
    hook_that_needs = _pre_sync_users(crds, resources, destination)
    for crd in crds:
        rule = policy.owner_of_crd(crd.name)
        if rule and not rule.is_app(app) and sync.may_be_applied(crd):
            change = _strip(crd, rule, policy, app)
            decided.changes.append(change)
            decided.crds.append(CrdDecision(crd, "stripped" if change.drop else "skipped", rule))
        elif not sync.phases(crd):
            decided.crds.append(CrdDecision(crd, "skipped", rule))
        else:
            job = hook_that_needs.get(crd)
            decided.crds.append(CrdDecision(crd, "kept", rule, job))
            decided.changes.extend(() if job else _keep(crd, rule, app))
    if policy.unowned == "fail":
        _refuse_unowned(decided.crds)
    decided.changes.extend(_strip_companions(resources, decided.crds))
    for namespace in (resource for resource in resources if resource.is_namespace):
        rule = policy.owner_of_namespace(namespace.name)
        if sync.may_be_applied(namespace):
            decided.namespaces[namespace] = owner = None if rule and rule.kind == "app" and rule.is_app(app) else rule
            if owner:
                decided.changes.append(skip(namespace, f"owned by {owner.description}; dropping it would prune it"))
            elif rule and rule.names[1:] and not sync.is_hook(namespace):
                decided.changes.append(Change(namespace, "other apps may share it", sync_options=PROTECTION))
    return decided


def drift_fixes(crd: Resource) -> list[Operation]:
    """Remove the fields that the API server or a controller undoes, which would leave the app OutOfSync for ever."""
    paths = [f"/metadata/{name}" for name in ("labels", "annotations") if crd.metadata.get(name, True) in ({}, None)]
    # In v1beta1 the default was true, so there false means something.
    if crd.version == "v1" and crd.get("spec", "preserveUnknownFields") is False:
        paths.append("/spec/preserveUnknownFields")
    client = conversion_client(crd) if crd.get("spec", "conversion") else {}
    if "caBundle" in client and not is_certificate(client["caBundle"]) and "webhook" in crd.get("spec", "conversion"):
        paths.append("/spec/conversion/webhook/clientConfig/caBundle")
    return [{"op": "remove", "path": path} for path in paths]


def companions(resources: Sequence[Resource]) -> Iterator[tuple[Resource, list[Resource]]]:
    """Each admission policy, or its binding, that guards upgrades of some CRDs among `resources`, with those CRDs."""
    crds = [resource for resource in resources if resource.is_crd]
    admission = [resource for resource in resources if resource.group == ADMISSION] if crds else []
    guarded = {(each.kind, each.name): _guarded(each, crds) for each in admission if each.kind in _ADMISSION_POLICIES}
    for resource in admission:
        kind = resource.kind.removesuffix("Binding")
        name = resource.name if kind == resource.kind else string(resource.data, "spec", "policyName")
        if found := guarded.get((kind, name)):
            yield resource, found


def _keep(crd: Resource, rule: OwnerRule | None, app: AppRef) -> Iterator[Change]:
    """Protect a CRD that this app applies.

    With no rule, no edit may depend on the app: two apps that ship the CRD would undo each other's for ever.
    """
    yield Change(crd, "remove fields that never reach Synced", patch=drift_fixes(crd))
    if "namespace" in crd.metadata:
        removal = [{"op": "remove", "path": "/metadata/namespace"}]
        yield Change(crd, "a namespace would make Argo CD track this CRD", patch=removal)
    yield Change(crd, "protect from prune and deletion", sync_options=PROTECTION)
    if sync.is_hook(crd):
        reason = "as a hook, each sync would delete it and its objects"
        yield Change(crd, reason, dict.fromkeys(sync.HOOK_ANNOTATIONS))
    if rule:
        yield Change(crd, "the policy names this app as the owner", {OWNER: app.name})


def _strip(crd: Resource, rule: OwnerRule, policy: Policy, app: AppRef) -> Change:
    """Drop someone else's CRD, or leave it as a Skip object if Argo CD may track the live one to this app.

    `Prune=false` on the rendered CRD is no help: the live one may lack it, and with it the app would stay OutOfSync.
    """
    reason = f"owned by {rule.description}"
    if policy.strip == "skip":
        return skip(crd, f"{reason}; left as Skip because dropping it could prune it")
    if why := prune_risk(crd, app, Tracking(policy.tracking, policy.label_keys)).tracked_because:
        return skip(crd, f"{reason}; left as Skip because {why}")
    return Change(crd, reason, drop=True)


def _pre_sync_users(
    crds: Sequence[Resource], resources: Sequence[Resource], destination: str
) -> dict[Resource, Resource]:
    """For the CRDs that are PreSync hooks, a PreSync Job whose RBAC names the group of each."""
    early = [crd for crd in crds if "PreSync" in sync.phases(crd)]
    if not early:
        return {}
    index = sync.index_applied(resources, destination)
    hooks = [workload for job, workload in index.workloads.items() if "PreSync" in sync.phases(job)]
    return {crd: hook.resource for hook in hooks[::-1] for crd in early if index.rbac.naming(hook, group_of(crd.name))}


def _refuse_unowned(decisions: Sequence[CrdDecision]) -> None:
    if names := sorted({each.crd.name for each in decisions if not each.rule and sync.may_be_applied(each.crd)}):
        raise StewardError(
            f"the policy has 'unowned: fail', and no rule names {', '.join(names)}; add each to a rule under 'owners'"
        )


def _strip_companions(resources: Sequence[Resource], decisions: Sequence[CrdDecision]) -> Iterator[Change]:
    stripped = {each.crd: each for each in decisions if each.action != "kept" and sync.is_applied(each.crd)}
    for companion, crds in companions(resources) if stripped else ():
        rule = stripped[crds[0]].rule if all(crd in stripped for crd in crds) else None
        if rule and sync.may_be_applied(companion):
            reason = f"goes with CRDs owned by {rule.description}"
            is_dropped = all(stripped[crd].action == "stripped" for crd in crds)
            yield Change(companion, reason, drop=True) if is_dropped else skip(companion, reason)


def _guarded(admission_policy: Resource, crds: list[Resource]) -> list[Resource]:
    """The CRDs whose name or group the policy's expressions quote, if it matches nothing but CRDs."""
    spec = admission_policy.data.get("spec")
    rules = mappings(spec, "matchConstraints", "resourceRules")
    if {group for rule in rules for group in strings(rule, "apiGroups")} != {"apiextensions.k8s.io"}:
        return []
    lists = ("validations", "matchConditions", "variables")
    text = " ".join(string(item, "expression") for name in lists for item in mappings(spec, name)).replace('"', "'")
    return [crd for crd in crds if f"'{group_of(crd.name)}'" in text or f"'{crd.name}'" in text]


OWNERSHIP_CHECKS: Checks[[Ownership], Problem] = Checks()


@OWNERSHIP_CHECKS.rule(
    "app-unnamed", "warning", "The policy gives CRDs to apps, and the render has no app name to compare with them."
)
def app_unnamed(ownership: Ownership) -> Iterator[Problem]:
    for decision in () if ownership.app.name else ownership.crds:
        if decision.rule and decision.rule.kind != "external":
            message = "With no app name, this render is taken not to be the owner. Pass --app NAME."
            yield Problem(decision.rule.label, message)


@OWNERSHIP_CHECKS.rule(
    "owner-in-other-namespace",
    "warning",
    "The administrator's rule has this app's name, but means the Application in Argo CD's own namespace.",
)
def owner_in_other_namespace(ownership: Ownership) -> Iterator[Problem]:
    app = ownership.app
    rules = (*(decision.rule for decision in ownership.crds), *ownership.namespaces.values())
    for rule in rules if app.namespace else ():
        if rule and not rule.is_app(app) and rule.is_app(AppRef(app.name)):
            message = (
                f"This Application is in the namespace {app.namespace}, not in Argo CD's own, so it is not that owner. "
                f"If it should be, ask the administrator to write {app.namespace}/{app.name}. If Argo CD does run "
                "there, set CMP_ARGOCD_NAMESPACE."
            )
            yield Problem(rule.label, message)


@OWNERSHIP_CHECKS.rule(
    "policy-overruled", "warning", "A repository's rule names another owner than the administrator's, which wins."
)
def policy_overruled(ownership: Ownership) -> Iterator[Problem]:
    for crd, _, rule, _ in ownership.crds:
        if rule and rule.from_administrator:
            other = ownership.policy.overruled_owner_of_crd(crd.name)
            if other and not other.has_same_owner(rule):
                message = (
                    f"The administrator's policy gives it to {rule.description}, so the rule that gives it to "
                    f"{other.description} has no effect. Remove that rule, or ask the administrator."
                )
                yield Problem(crd.name, message, file=other.file, line=other.line)


@OWNERSHIP_CHECKS.rule(
    "hook-crd",
    "error",
    "A CRD is a hook, so each sync deletes it with all its objects. A PreSync Job may need it, so it stays one.",
)
def hook_crd(ownership: Ownership) -> Iterator[Problem]:
    for crd, _, _, job in ownership.crds:
        if job:
            yield Problem(
                crd.name,
                f"It is a PreSync hook, so each sync deletes it and all its objects. It stays one because {job.key} "
                "may need it first. Give the CRD to an app that syncs earlier, or turn that Job off.",
            )


@OWNERSHIP_CHECKS.rule("hook-namespace", "warning", "A Namespace is a hook, so each sync deletes it with all it holds.")
def hook_namespace(ownership: Ownership) -> Iterator[Problem]:
    for namespace, other_owner in ownership.namespaces.items():
        if not other_owner and sync.is_hook(namespace):
            yield Problem(
                namespace.subject,
                "It is a hook, so each sync deletes it and all that it holds. To make it an ordinary object, add "
                f"{namespace.key} to 'order.intoSync' in the policy.",
            )


@OWNERSHIP_CHECKS.rule(
    "namespace-still-tracked",
    "warning",
    "Someone else owns a rendered Namespace. While this app tracks the live one, deleting the app deletes it.",
)
def namespace_still_tracked(ownership: Ownership) -> Iterator[Problem]:
    for namespace, other_owner in ownership.namespaces.items():
        if other_owner:
            handover = shlex.join(["cmp", "handover", f"Namespace/{namespace.name}"])
            yield Problem(
                namespace.subject,
                f"It is owned by {other_owner.description}. If this app ever applied it, deleting the app or the "
                f"manifest still deletes it. Run `{handover}`, then waive this finding.",
            )
