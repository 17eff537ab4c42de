"""Finds objects that more than one app, operator or hook writes."""

from collections.abc import Iterable, Iterator
from shlex import quote

from cmp.commands.audit.result import ClusterAudit
from cmp.dependencies.installers import Operator
from cmp.findings import Checks, Problem
from cmp.kube.resource import CRD, NAMESPACE, ResourceKey
from cmp.output.wording import counted, listing
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Copy, Losses

CONFLICT_CHECKS: Checks[[ClusterAudit], Problem] = Checks()


@CONFLICT_CHECKS.rule(
    "crd-multiple-owners",
    "error",
    "Several apps apply one CRD to a cluster, and the last to sync overwrites the others with no warning. "
    "Name one owner in the policy and put the other apps behind the proxy or the plugin.",
)
def crd_multiple_owners(audit: ClusterAudit) -> Iterator[Problem]:
    for entry in audit.table.crds:
        if len(entry.shippers) > 1:
            yield _multiple_owners(audit.table, entry, _what_each_loses(entry, audit.losses))


@CONFLICT_CHECKS.rule(
    "namespace-multiple-owners",
    "error",
    "Several apps apply one Namespace, so pruning or deleting any of them can delete it with all that it holds. "
    "Name them all as its owners in the policy, which protects it once they are behind the proxy or the plugin.",
)
def namespace_multiple_owners(audit: ClusterAudit) -> Iterator[Problem]:
    for entry in audit.table.namespaces:
        at_risk = [copy.app for copy in entry.applied if not copy.shipped.survives_app_deletion]
        if len(entry.shippers) > 1 and at_risk:
            names = [app.name for app in entry.shippers]
            cure = "`cmp init` names them all as its owners" if entry.rule is None else "The policy names its owners"
            message = (
                f"Applied to {audit.table.cluster.name} by {listing(names)}. Pruning or deleting one can delete "
                f"it. {cure}, which protects it once they are behind the proxy or the plugin."
            )
            yield Problem(entry.name, message, names, at_risk[0].file, at_risk[0].line)


def _multiple_owners(table: ClusterCrds, entry: OwnershipEntry, risk: str) -> Problem:
    names = [app.name for app in entry.shippers]
    # The file to edit is that of an app that should stop applying it.
    to_edit = min(entry.shippers, key=lambda app: (app.is_named_by(entry.rule), app.is_crd_only))
    message = f"Applied to {table.cluster.name} by {listing(names)}. {risk} {_how_to_get_one_owner(entry)}"
    return Problem(entry.name, message, names, to_edit.file, to_edit.line)


def _what_each_loses(entry: OwnershipEntry, losses: Losses) -> str:
    if len(entry.conflicting_copies) == 1:
        return "The copies are identical today, so nothing is lost until one app upgrades."
    if entry.conflicting_copies not in losses:
        return "The copies differ, and could not be compared: try `cmp diff` on them."
    apps_by_loss: dict[str, list[str]] = {}
    for copy in entry.applied:
        apps_by_loss.setdefault(losses[entry.conflicting_copies][copy.shipped.digest].describe(), []).append(
            copy.app.name
        )
    if list(apps_by_loss) == ["nothing"]:
        return "No version or field is lost whichever copy wins."
    return " ".join(
        f"If {listing(apps, 2, 'or')} wins, the cluster loses {lost}." for lost, apps in apps_by_loss.items()
    )


def _are_covered(apps: Iterable[App]) -> bool:
    """Whether the proxy selects some of the apps, and none is left that `cmp migrate` would help."""
    origins = [origin for app in apps if app.mode != "release" for origin in app.origins]
    return any(each.proxy_mode for each in origins) and all(each.is_plugin or each.proxy_mode for each in origins)


def _how_to_get_one_owner(entry: OwnershipEntry) -> str:
    if entry.rule is None:
        then = "" if _are_covered(entry.shippers) else ", and put the other apps behind the proxy or the plugin"
        return f"Name one owner in .cmp.yaml (`cmp init` proposes one){then}."
    others = [app.name for app in entry.shippers if not app.is_named_by(entry.rule)]
    if not others:
        return f"The policy's `{entry.rule.title}` matches all of them: narrow it to one app on each cluster."
    return f"The policy gives it to {entry.rule.title}: stop {listing(others)} from applying it."


@CONFLICT_CHECKS.rule(
    "object-multiple-owners",
    "error",
    "Several apps apply one object and take it from each other on every sync. "
    "Switch it off, or rename it, in all but one.",
    joins_apps=True,
)
def object_multiple_owners(audit: ClusterAudit) -> Iterator[Problem]:
    """CRDs and Namespaces have rules of their own."""
    table, shippers = audit.table, dict[ResourceKey, list[App]]()
    cluster_scoped = {(entry.group, entry.kind) for entry in table.crds if entry.is_cluster_scoped}
    for app in table.cluster.apps:
        for key in app.contents.applied:
            if key[:2] not in (CRD, NAMESPACE):
                shippers.setdefault(key._replace(namespace="") if key[:2] in cluster_scoped else key, []).append(app)
    for key, apps in shippers.items():
        if len(set(apps)) < 2:
            continue
        names, copies = [app.name for app in apps], table.cluster.copies.get(key)
        fix = "Switch it off, or rename it, in all but one."
        if copies and (crds := copies[0].shipped.companion_of):
            then = "" if _are_covered(apps) else ", and put the others behind the proxy or the plugin"
            fix = f"It follows the owner of {listing(crds, 1)}: name one{then}."
        message = f"Applied to {table.cluster.name} by {listing(names)}, which take it from each other. {fix}"
        yield Problem(str(key), message, names, apps[-1].file, apps[-1].line)


@CONFLICT_CHECKS.rule(
    "shipped-by-non-owner",
    "error",
    "An app applies a CRD or Namespace that the policy gives to someone else, because it is native or cannot see "
    "that policy. Put it behind the proxy or the plugin, or pass it the policy.",
)
def shipped_by_non_owner(audit: ClusterAudit) -> Iterator[Problem]:
    table = audit.table
    for entry in table.entries:
        for copy in entry.applied:
            app, owner = copy.app, entry.rule
            # An external owner may be the very release that ships the object.
            if owner is None or app.is_named_by(owner) or (app.mode == "release" and app.name in owner.names):
                continue
            fix = _how_to_stop_applying(copy)
            message = f"{app.name} applies it to {table.cluster.name}, but {owner.title} owns it. {fix}"
            yield Problem(entry.name, message, [app.name], app.file, app.line)


def _how_to_stop_applying(copy: Copy) -> str:
    app, shipped = copy
    if app.mode == "release":
        return (
            f"Helm installs that release itself: run `cmp handover {shipped.argument}`, then take it out of the chart."
        )
    if shipped.origin.proxy_mode == "observe":
        return "The proxy only observes the app: set `proxy.mode: rewrite` in the administrator's policy."
    if not shipped.origin.is_rewritten:
        return (
            "No policy reaches the app: put it behind the proxy and list it under `audit.proxy`, "
            f"or run `cmp migrate {quote(app.file)}` for the plugin."
        )
    if shipped.is_hook:
        return "It is a hook, which the plugin leaves alone: switch it off in the chart."
    if shipped.origin.proxy_mode:
        return (
            "The proxy does not see that rule from this app's source: put the rule in the administrator's policy, "
            "or in a .cmp.yaml above the app's directory or, for a chart, above its values file in a `ref` source."
        )
    return (
        "The plugin does not see that rule from this app's source: put the rule in the administrator's policy, "
        "in a .cmp.yaml above the app's directory, or in the app's `policy` parameter."
    )


@CONFLICT_CHECKS.rule(
    "crd-second-writer",
    "warning",
    "An operator or a hook Job can write a CRD that has another owner, and no rewrite can stop it. "
    "Switch off its CRD management, or make it the owner with `operator`.",
)
def crd_second_writer(audit: ClusterAudit) -> Iterator[Problem]:
    table = audit.table
    written: dict[tuple[App, Operator], list[OwnershipEntry]] = {}
    for entry in table.crds:
        for app, writer in entry.writers:
            is_owned_elsewhere = not app.is_named_by(entry.rule) if entry.rule else app not in entry.shippers
            # An operator that may write any CRD is a mere client of most groups that its roles name.
            is_its_own = entry.name in writer.writable_crds or entry.group in writer.installed_groups
            is_likely = is_its_own or writer.is_hook or any(copy.app is app for copy in entry.copies)
            if is_owned_elsewhere and is_likely and (entry.rule or entry.shippers):
                written.setdefault((app, writer), []).append(entry)
    for (app, writer), entries in written.items():
        owners = listing(table.owner(entry) or "other apps" for entry in entries)
        what, switch = ("hook", "that hook") if writer.is_hook else ("operator", "its CRD management")
        message = (
            f"This {what} of {app.name} can write {counted(len(entries), 'CRD')} on {table.cluster.name} "
            f"({listing((entry.name for entry in entries), 3)}) owned by {owners}. "
            f"Switch off {switch} in the chart, or make it the owner with `operator: {app.name}`."
        )
        yield Problem(str(writer.key), message, [app.name], app.file, app.line)
