"""The live audit's checks: each takes one object's standing and gives its findings."""

from collections.abc import Callable, Iterator, Sequence

from cmp.argocd import sync
from cmp.commands.live import rules
from cmp.commands.live.evidence import Unknown
from cmp.commands.live.holders import Holder
from cmp.commands.live.marks import same_app
from cmp.commands.live.stakes import at_stake
from cmp.commands.live.standing import Git, Standing
from cmp.findings import Finding, Severity
from cmp.kube import fields
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.review.losses import same_definition, what_is_lost


def orphaned(it: Standing) -> Iterator[Finding]:
    is_supplied = it.shipped or (it.rule and it.rule.kind != "app") or any(h.state != "released" for h in it.holders)
    if not it.marks.is_crd or is_supplied or it.marks.terminating_since or _is_add_on(it):
        return
    if it.git.missed:
        message = (
            f"nothing is known to supply it, but {listing(it.git.missed)} could not be rendered; fix that to be sure"
        )
        yield rules.UNKNOWN.finding(it.marks.subject, message)
        return
    last = "; ".join(f"{holder}: {holder.evidence}" for holder in it.holders)
    fix = f"make {it.rule.label} render it" if it.rule else "give it an owner in .cmp.yaml"
    message = f"nothing supplies it{f' ({last})' if last else ''}, and it has {at_stake(it.objects)}; {fix}"
    yield rules.ORPHANED.finding(it.marks.subject, message + (", or remove it" if it.objects == 0 else ""))


def wrong_holder(it: Standing) -> Iterator[Finding]:
    if not it.owners:
        return
    owner = listing(map(str, it.owners))
    rivals = [holder for holder in it.rivals if not (holder.is_anonymous and _may_be_owner(holder, it))]
    holding = [holder for holder in rivals if holder.state == "holds"]
    is_misnamed = it.marks.owner and not any(same_app(it.marks.owner, owner.name) for owner in it.owners)
    severity: Severity = "error" if holding and it.rule else "warning"
    if holding:
        found = "held by " + "; ".join(f"{holder} ({holder.evidence})" for holder in holding)
    elif rivals:
        found = "still marked by " + "; ".join(f"{holder} ({holder.evidence})" for holder in rivals)
    elif is_misnamed and it.rule:
        found = f"marked crd-steward/owner: {it.marks.owner}"
    else:
        return
    apps = [holder.name for holder in rivals if holder.kind == "app" and not holder.is_anonymous]
    message = f"belongs to {owner}, but is {found}; run `{_handover(it)}`"
    place = (it.rule.file, it.rule.line) if it.rule else ("", 0)
    yield rules.WRONG_HOLDER.finding(it.marks.subject, message, apps, *place, severity=severity)


def helm_will_delete(it: Standing) -> Iterator[Finding]:
    if it.marks.helm_keeps:
        return
    for stored in it.records.releases.holding(it.marks.key):
        release = it.git.app(stored.release.name, is_release=True)
        if release and release.resources is not None:
            if it.git.copy_in(release, it.marks.key):
                continue
            when = "no longer renders it in Git, so the next `helm upgrade`"
        elif any(holder.name == str(stored.release) for holder in it.rivals):
            when = f"must give it up to {listing(map(str, it.owners))}, and the `helm upgrade` that stops rendering it"
        else:
            continue
        message = (
            f"Helm release {stored.release} {when} deletes it with {_contents(it)}; run `{_handover(it)} --apply` first"
        )
        yield rules.HELM_WILL_DELETE.finding(it.marks.subject, message)


def will_prune(it: Standing) -> Iterator[Finding]:
    live_is_hook = sync.HOOK in it.marks.annotations or sync.HELM_HOOK in it.marks.annotations
    if it.marks.has_option("Prune=false") or it.marks.owner_references or live_is_hook:
        return
    apps = {
        app.name: True for app in it.records.argo.apps if app.aims_here and app.intents.get(it.marks.key) == "prunes"
    }
    for name, is_certain in it.tracked_to.items():
        app = it.git.app(name)
        if app and app.resources is not None and not it.git.copy_in(app, it.marks.key):
            apps.setdefault(name, is_certain)
    for name, is_certain in apps.items():
        doubt = "" if is_certain else ", if Argo CD tracks by label (set `tracking:` in the policy)"
        message = (
            f"is tracked to app {name}, which no longer renders it: the next prune deletes it with {_contents(it)}"
            f"{doubt}; run `{_handover(it)} --apply` first"
        )
        yield rules.WILL_PRUNE.finding(it.marks.subject, message, [name], severity="error" if is_certain else "warning")


def drift(it: Standing) -> Iterator[Finding]:
    if not it.marks.is_crd or it.owners_copy is None:
        return
    app, copy = it.owners_copy
    offered = {fields.string(version, "name") for version in fields.mappings(copy.data, "spec", "versions")}
    if lacking := [version for version in it.stored_versions if version not in offered]:
        message = (
            f"{app.name}'s copy lacks {listing(lacking)}, which status.storedVersions lists, so it cannot be applied; "
            "rewrite every object in the storage version, then remove the old one from status.storedVersions"
        )
        yield rules.STORED_VERSION.finding(it.marks.subject, message, [app.name])
    live = Resource.from_object(it.marks.live, "the cluster")
    if not same_definition(live, copy):
        lacks, loses = what_is_lost(copy, live), what_is_lost(live, copy)
        details = [f"the cluster lacks {lacks.describe()}"] if lacks else []
        details += [f"a sync would drop {loses.describe()}"] if loses else []
        details += [f"written by {listing(names)}"] if (names := [manager.name for manager in it.marks.authors]) else []
        how = "; ".join(details) or "in its schema"
        message = f"differs from {app.name}'s copy ({how}); sync {app.name}, or stop the other writer"
        yield rules.DRIFT.finding(it.marks.subject, message, [app.name])


def terminating(it: Standing) -> Iterator[Finding]:
    if since := it.marks.terminating_since:
        message = (
            f"has been terminating since {since}, with {_contents(it)} left; `cmp handover {it.marks.subject} --to "
            "OWNER --apply` backs it up, and the controllers that own the finalizers must run for it to end"
        )
        yield rules.TERMINATING.finding(it.marks.subject, message)


def conversion_down(it: Standing) -> Iterator[Finding]:
    if it.conversion is None or it.conversion.has_backend is not False:
        return
    served = [entry["name"] for entry in it.marks.live["spec"]["versions"] if entry.get("served")]
    is_needed = len({*served, *it.stored_versions}) > 1
    effect = "reads across versions fail" if is_needed else "a second version will break reads"
    message = (
        f"its conversion webhook, {it.conversion.address}, {it.conversion.detail}, so {effect}; "
        "start the webhook, or remove spec.conversion if it is left over"
    )
    yield rules.CONVERSION_DOWN.finding(it.marks.subject, message, severity="error" if is_needed else "warning")


CHECKS: tuple[Callable[[Standing], Iterator[Finding]], ...] = (
    orphaned,
    wrong_holder,
    helm_will_delete,
    will_prune,
    drift,
    terminating,
    conversion_down,
)


def not_installed(git: Git, standings: Sequence[Standing]) -> Iterator[Finding]:
    live = {it.marks.key for it in standings}
    for key, copies in git.copies.items():
        apps = [app.name for app, copy in copies if copy.is_crd and sync.is_applied(copy)]
        if apps and key not in live:
            yield rules.NOT_INSTALLED.finding(key.name, f"is not in the cluster; sync {listing(apps)}", apps)


def skip_advice(git: Git, standings: Sequence[Standing]) -> Iterator[Finding]:
    """A Skip object stands in for a CRD only so that its app cannot prune it, which needs the CRD to be tracked."""
    if all(policy.strip != "skip" for policy in (git.policy, *(app.policy for app in git.apps if app.policy))):
        return
    needed = []
    for it in standings:
        skipping = [app.name for app, copy in git.copies.get(it.marks.key, []) if copy.is_crd and sync.is_skipped(copy)]
        if apps := [name for name in skipping if any(same_app(name, tracked) for tracked in it.tracked_to)]:
            message = (
                f"is still tracked to {listing(apps)}, so keep `strip: skip` until `{_handover(it)} --apply` is done"
            )
            needed.append(rules.SKIP_NEEDED.finding(it.marks.subject, message, apps))
    yield from needed
    if git.apps and not needed and not git.missed:
        message = (
            "`strip: skip` is no longer needed for this cluster: no stripped CRD is tracked to the app that strips it. "
            "Remove it once every cluster says so"
        )
        yield rules.SKIP_UNNEEDED.finding("policy", message)


def unknowns(standings: Sequence[Standing]) -> Iterator[Finding]:
    """One finding for each kind of missing evidence, however many objects it touches."""
    gaps: dict[str, list[tuple[str, str]]] = {}
    for it in standings:
        if it.marks.is_crd and isinstance(it.objects, Unknown):
            gaps.setdefault("object counts", []).append((it.marks.subject, it.objects.reason))
        if it.conversion and isinstance(it.conversion.has_backend, Unknown):
            gaps.setdefault("conversion webhooks", []).append((it.marks.subject, it.conversion.has_backend.reason))
        for holder in it.holders:
            if holder.state == "unknown" and holder.kind in ("helm", "app") and not _git_knows(holder, it):
                what = "Helm releases" if holder.kind == "helm" else "Argo CD Applications"
                gaps.setdefault(what, []).append((it.marks.subject, holder.evidence))
    for what, found in gaps.items():
        yield rules.UNKNOWN.finding(what, f"unknown for {listing(name for name, _ in found)} ({found[0][1]})")


def _git_knows(holder: Holder, it: Standing) -> bool:
    """Git says what its apps render, so an Argo CD that runs elsewhere leaves no gap."""
    if holder.kind != "app" or not it.records.argo.elsewhere:
        return False
    return bool(it.shipped if holder.is_anonymous else it.git.app(holder.name))


def _may_be_owner(holder: Holder, it: Standing) -> bool:
    return any(owner.kind == holder.kind for owner in it.owners)


def _is_add_on(it: Standing) -> bool:
    """The distribution's add-on manager keeps it applied."""
    return "addonmanager.kubernetes.io/mode" in it.marks.labels


def _contents(it: Standing) -> str:
    return at_stake(it.objects) if it.marks.is_crd else "everything in it"


def _handover(it: Standing) -> str:
    if it.rule:
        return f"cmp handover {it.marks.subject}"
    return f"cmp handover {it.marks.subject} --to {it.owners[0].name if len(it.owners) == 1 else 'OWNER'}"
