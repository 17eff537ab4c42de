"""The rules of `cmp audit --live`. Those in `CRD_CHECKS` look at one object, and `CLUSTER_CHECKS` at all of them."""

import shlex
from collections.abc import Iterator, Sequence

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef, helm_keeps, prune_risk
from cmp.commands.live.holders import Holder, defining_managers
from cmp.commands.live.live_crd import GitApps, LiveCrd
from cmp.commands.live.metadata import annotated_owner, terminating_since
from cmp.commands.live.queries import Unknown, live_unknown
from cmp.commands.live.usage import objects_text, served_versions
from cmp.findings import Checks, Finding, Problem
from cmp.kube.fields import mappings, string
from cmp.output.wording import listing
from cmp.review.copies import same_definition, what_is_lost

CRD_CHECKS: Checks[[LiveCrd], Problem] = Checks()
CLUSTER_CHECKS: Checks[[GitApps, Sequence[LiveCrd]], Problem] = Checks()


@CRD_CHECKS.rule(
    "live-orphaned",
    "warning",
    "No app, release or operator provides a live CRD. Nothing will upgrade it or bring it back after a rebuild: give "
    "it an owner in the policy, or remove it once it has no objects.",
)
def live_orphaned(crd: LiveCrd) -> Iterator[Problem]:
    if _has_no_provider(crd) and not crd.git.unrendered:
        history = f" ({last})" if (last := "; ".join(f"{each}: {each.evidence}" for each in crd.holders)) else ""
        fix = f"make {crd.rule.label} render it" if crd.rule else "give it an owner in .cmp.yaml"
        removal = ", or remove it" if crd.objects == 0 else ""
        yield Problem(
            crd.subject, f"nothing provides it{history}, and it has {objects_text(crd.objects)}; {fix}{removal}"
        )


@CRD_CHECKS.rule(
    "live-wrong-holder",
    "error",
    "Somebody other than the declared owner holds the live object, and can overwrite or delete it. Run `cmp handover`.",
)
def live_wrong_holder(crd: LiveCrd) -> Iterator[Problem]:
    # A bare field manager of Helm or Argo CD may be the owner's own, if the owner uses that tool.
    owner_kinds = {owner.kind for owner in crd.owners}
    others = [holder for holder in crd.other_holders if not (holder.is_anonymous and holder.kind in owner_kinds)]
    holding = [holder for holder in others if holder.state == "holds"]
    annotated = annotated_owner(crd.resource)
    if others:
        named = "; ".join(f"{holder} ({holder.evidence})" for holder in holding or others)
        found = f"is held by {named}" if holding else f"still has metadata from {named}"
    elif crd.rule and annotated and not any(owner.ref.may_be(AppRef.parse(annotated)) for owner in crd.owners):
        found = f"is annotated crd-steward/owner: {annotated}"
    else:
        return
    yield Problem(
        crd.subject,
        f"belongs to {listing(map(str, crd.owners))}, but {found}; run `{_handover_command(crd)}`",
        [holder.name for holder in others if holder.app],
        crd.rule.file if crd.rule else "",
        crd.rule.line if crd.rule else 0,
        severity="error" if holding and crd.rule else "warning",
    )


@CRD_CHECKS.rule(
    "live-helm-will-delete",
    "error",
    "The object is in a Helm release's stored manifest, unprotected, and is due to leave that release. The upgrade "
    "deletes it with all that it holds. Run `cmp handover --apply` first.",
)
def live_helm_will_delete(crd: LiveCrd) -> Iterator[Problem]:
    key = crd.resource.key
    for release, _, _ in () if helm_keeps(crd.resource) else crd.records.releases.holding(key):
        renders = crd.git.renders(AppRef(release.name), key, is_release=True)
        if renders is False:
            when = "no longer renders it in Git, so the next `helm upgrade`"
        elif renders is None and any(holder.name == str(release) for holder in crd.other_holders):
            when = f"must give it up to {listing(map(str, crd.owners))}, and the `helm upgrade` that stops rendering it"
        else:
            continue
        yield Problem(
            crd.subject,
            f"Helm release {release} {when} deletes it with {_contents(crd)}; "
            f"run `{_handover_command(crd)} --apply` first",
        )


@CRD_CHECKS.rule(
    "live-will-prune",
    "error",
    "Argo CD tracks the object to an app that no longer renders it, so the next prune deletes it with all that it "
    "holds. Run `cmp handover --apply` first, or render it again.",
)
def live_will_prune(crd: LiveCrd) -> Iterator[Problem]:
    argo, key = crd.records.argo, crd.resource.key
    dropped_in_status = [app.ref for app in argo.apps_here if app.actions.get(key) == "prunes"]
    dropped_in_git = [ref for ref in crd.tracked_to if crd.git.renders(ref, key) is False]
    for ref in dict.fromkeys(dropped_in_status + dropped_in_git):
        risk = prune_risk(crd.resource, ref, argo.tracking, is_live=True)
        if risk.spared_by:
            continue
        is_certain = risk.is_certain or ref in dropped_in_status
        condition = "" if is_certain else ", if Argo CD tracks by label (set `tracking:` in the policy)"
        yield Problem(
            crd.subject,
            f"is tracked to app {ref.instance}, which no longer renders it: the next prune deletes it with "
            f"{_contents(crd)}{condition}; run `{_handover_command(crd)} --apply` first",
            [ref.instance],
            severity="error" if is_certain else "warning",
        )


@CRD_CHECKS.rule(
    "live-stored-version",
    "error",
    "The owner's copy lacks a version in the live `status.storedVersions`, so the API server will refuse it. Rewrite "
    "the stored objects and update the status first.",
)
def live_stored_version(crd: LiveCrd) -> Iterator[Problem]:
    if not crd.resource.is_crd or crd.owners_copy is None:
        return
    app, copy = crd.owners_copy
    offered = {string(version, "name") for version in mappings(copy.data, "spec", "versions")}
    if lacking := [version for version in crd.stored_versions if version not in offered]:
        yield Problem(
            crd.subject,
            f"{app.ref.instance}'s copy lacks {listing(lacking)}, which status.storedVersions lists, so it cannot be "
            "applied; rewrite every object in the storage version, then remove the old one from status.storedVersions",
            [app.ref.instance],
        )


@CRD_CHECKS.rule(
    "live-drift",
    "warning",
    "The live CRD differs from its owner's copy in Git. Sync the owner, or find out who else writes it.",
)
def live_drift(crd: LiveCrd) -> Iterator[Problem]:
    live = crd.resource
    if not live.is_crd or crd.owners_copy is None or same_definition(live, crd.owners_copy[1]):
        return
    app, copy = crd.owners_copy[0].ref.instance, crd.owners_copy[1]
    lacks, loses = what_is_lost(copy, live), what_is_lost(live, copy)
    writers = [manager.name for manager in defining_managers(live)]
    details = [f"the cluster lacks {lacks.describe()}"] if lacks else []
    details += [f"a sync would drop {loses.describe()}"] if loses else []
    details += [f"written by {listing(writers)}"] if writers else []
    how = "; ".join(details) or "in its schema"
    yield Problem(crd.subject, f"differs from {app}'s copy ({how}); sync {app}, or stop the other writer", [app])


@CRD_CHECKS.rule(
    "live-conversion-down",
    "error",
    "The CRD's conversion webhook has no backend, so reads that need it fail and Argo CD can lose sight of the whole "
    "cluster. Start the webhook, or remove a `spec.conversion` that is left over.",
)
def live_conversion_down(crd: LiveCrd) -> Iterator[Problem]:
    if crd.conversion and crd.conversion.has_backend is False:
        is_needed = len({*served_versions(crd.resource), *crd.stored_versions}) > 1
        effect = "reads across versions fail" if is_needed else "a second version will break reads"
        yield Problem(
            crd.subject,
            f"its conversion webhook, {crd.conversion.address}, {crd.conversion.detail}, so {effect}; "
            "start the webhook, or remove spec.conversion if it is left over",
            severity="error" if is_needed else "warning",
        )


@CLUSTER_CHECKS.rule("live-not-installed", "info", "Git ships a CRD that the cluster lacks. Sync its app.")
def live_not_installed(git: GitApps, crds: Sequence[LiveCrd]) -> Iterator[Problem]:
    installed = {crd.resource.key for crd in crds}
    for key, copies in git.copies.items():
        apps = [app.ref.instance for app, copy in copies if copy.is_crd and sync.is_applied(copy)]
        if apps and key not in installed:
            yield Problem(key.name, f"is not in the cluster; sync {listing(apps)}", apps)


@CLUSTER_CHECKS.rule(
    "live-skip-needed",
    "info",
    "A CRD is still tracked to an app that strips it, so `strip: skip` must stay. `cmp handover` removes the tracking.",
)
def live_skip_needed(git: GitApps, crds: Sequence[LiveCrd]) -> Iterator[Problem]:
    for crd in crds if _uses_strip_skip(git) else ():
        if apps := _apps_that_need_skip(crd):
            yield Problem(
                crd.subject,
                f"is still tracked to {listing(apps)}, so keep `strip: skip` until "
                f"`{_handover_command(crd)} --apply` is done",
                apps,
            )


@CLUSTER_CHECKS.rule(
    "live-skip-unneeded",
    "info",
    "No stripped CRD is tracked to the app that strips it, so this cluster no longer needs `strip: skip`.",
)
def live_skip_unneeded(git: GitApps, crds: Sequence[LiveCrd]) -> Iterator[Problem]:
    is_skipping = _uses_strip_skip(git) and any(map(_apps_that_skip, crds))
    if is_skipping and not git.unrendered and not any(map(_apps_that_need_skip, crds)):
        yield Problem(
            "policy",
            "`strip: skip` is no longer needed for this cluster: no stripped CRD is tracked to the app that strips it. "
            "You can set `strip: auto` once every cluster says so",
        )


def unknown_findings(crds: Sequence[LiveCrd]) -> Iterator[Finding]:
    """Report what the checks could not judge: once for each thing that was unreadable, however many CRDs it affects."""
    unread: dict[str, list[tuple[str, str]]] = {}
    for crd in crds:
        if crd.git.unrendered and _has_no_provider(crd):
            failed = listing(crd.git.unrendered)
            message = f"nothing is known to provide it, but {failed} could not be rendered; fix that to be sure"
            yield from live_unknown(crd.subject, message)
        if crd.resource.is_crd and isinstance(crd.objects, Unknown):
            unread.setdefault("object counts", []).append((crd.subject, crd.objects.reason))
        if crd.conversion and isinstance(crd.conversion.has_backend, Unknown):
            unread.setdefault("conversion webhooks", []).append((crd.subject, crd.conversion.has_backend.reason))
        for holder in crd.holders:
            if holder.state == "unknown" and holder.kind in ("helm", "app") and not _is_known_from_git(holder, crd):
                what = "Helm releases" if holder.kind == "helm" else "Argo CD Applications"
                unread.setdefault(what, []).append((crd.subject, holder.evidence))
    for what, found in unread.items():
        yield from live_unknown(what, f"unknown for {listing(name for name, _ in found)} ({found[0][1]})")


def _has_no_provider(crd: LiveCrd) -> bool:
    is_provided = (
        crd.applied_copies
        or (crd.rule and crd.rule.kind != "app")
        or any(holder.state != "released" for holder in crd.holders)
        or "addonmanager.kubernetes.io/mode" in crd.resource.labels  # The distribution keeps it applied.
    )
    return crd.resource.is_crd and not is_provided and not terminating_since(crd.resource)


def _uses_strip_skip(git: GitApps) -> bool:
    return any(policy and policy.strip == "skip" for policy in (git.policy, *(app.policy for app in git.apps)))


def _apps_that_skip(crd: LiveCrd) -> list[AppRef]:
    return [app.ref for app, copy in crd.copies if sync.is_skipped(copy)]


def _apps_that_need_skip(crd: LiveCrd) -> list[str]:
    """The apps that render the CRD as a Skip object, and that it is tracked to, so that they would prune it without."""
    return [ref.instance for ref in _apps_that_skip(crd) if any(map(ref.may_be, crd.tracked_to))]


def _is_known_from_git(holder: Holder, crd: LiveCrd) -> bool:
    """Whether Git says what this app renders, so that it does not matter that Argo CD runs in another cluster."""
    if holder.kind != "app" or not crd.records.argo.runs_elsewhere:
        return False
    return bool(crd.git.find(holder.app) if holder.app else crd.applied_copies)


def _contents(crd: LiveCrd) -> str:
    return objects_text(crd.objects) if crd.resource.is_crd else "everything in it"


def _handover_command(crd: LiveCrd) -> str:
    owner = [] if crd.rule else ["--to", crd.owners[0].name if len(crd.owners) == 1 else "OWNER"]
    return shlex.join(["cmp", "handover", crd.subject, *owner])
