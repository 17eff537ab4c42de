"""Objects that more than one party writes."""

from collections.abc import Iterator, Sequence

from cmp.commands.audit import rules
from cmp.findings import Finding
from cmp.output.wording import counted, listing
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Copy, Losses, Writer


def multiple_owners(ledger: ClusterCrds, losses: Losses) -> Iterator[Finding]:
    for entry in ledger.entries:
        apps = entry.shippers
        if len(apps) < 2:
            continue
        names = [app.name for app in apps]
        # The file to edit is that of an app that should let go.
        culprit = min(apps, key=lambda app: (app.is_named_by(entry.rule), app.is_crd_only))
        if entry.is_crd:
            rule, stakes = rules.CRD_MULTIPLE_OWNERS, _what_each_loses(entry, losses)
        else:
            rule, stakes = rules.NAMESPACE_MULTIPLE_OWNERS, "Pruning or deleting any of them can delete it."
        message = f"Applied to {ledger.cluster.name} by {listing(names)}. {stakes} {_fix(entry)}"
        yield rule.finding(entry.name, message, names, culprit.file, culprit.line)


def _what_each_loses(entry: OwnershipEntry, losses: Losses) -> str:
    if len(entry.rivals) == 1:
        return "The copies are identical today, so nothing is lost until one app upgrades."
    if entry.rivals not in losses:
        return "The copies differ, and could not be compared: try `cmp diff` on them."
    outcomes: dict[str, list[str]] = {}
    for copy in entry.applied:
        outcomes.setdefault(losses[entry.rivals][copy.shipped.digest].describe(), []).append(copy.app.name)
    if list(outcomes) == ["nothing"]:
        return "No version or field is lost whichever copy wins."
    return " ".join(f"If {listing(apps, 2)} wins, the cluster loses {lost}." for lost, apps in outcomes.items())


def _fix(entry: OwnershipEntry) -> str:
    if entry.rule is None:
        return "Name one owner in .cmp.yaml (`cmp init` proposes one), then `cmp migrate` the other apps."
    others = [app.name for app in entry.shippers if not app.is_named_by(entry.rule)]
    if not others:
        return f"The policy's `{entry.rule.title}` matches all of them: narrow it to one app on each cluster."
    return f"The policy gives it to {entry.rule.title}: make {listing(others)} let go."


def shared_objects(ledger: ClusterCrds) -> Iterator[Finding]:
    """Cluster-scoped objects other than CRDs and Namespaces, custom resources included."""
    shippers: dict[str, list[App]] = {}
    for key, copies in ledger.cluster.copies.items():
        if not copies[0].shipped.is_crd and not copies[0].shipped.is_namespace:
            shippers[str(key)] = [copy.app for copy in copies if copy.shipped.action == "kept"]
    for entry in ledger.crds:
        if any(copy.shipped.defines_cluster_scoped for copy in entry.copies):
            for app, use in entry.users:
                for name in use.names:
                    shippers.setdefault(f"{use.kind}/{name}", []).append(app)
    companions = {
        str(key): crds for key, copies in ledger.cluster.copies.items() if (crds := copies[0].shipped.companion_of)
    }
    for subject, apps in shippers.items():
        if len(apps) < 2:
            continue
        names = [app.name for app in apps]
        fix = "Switch it off, or rename it, in all but one."
        if subject in companions:
            fix = f"It follows the owner of {listing(companions[subject], 1)}: name one, and `cmp migrate` the others."
        message = f"Applied to {ledger.cluster.name} by {listing(names)}, which take it from each other. {fix}"
        yield rules.OBJECT_MULTIPLE_OWNERS.finding(subject, message, names, apps[-1].file, apps[-1].line)


def non_owners(ledger: ClusterCrds) -> Iterator[Finding]:
    for entry in ledger.entries:
        for copy in entry.applied:
            app, rule = copy.app, entry.rule
            # An external owner may be the very release that ships the object.
            if rule is None or app.is_named_by(rule) or (app.mode == "release" and app.name in rule.names):
                continue
            message = f"{app.name} applies it to {ledger.cluster.name}, but {rule.title} owns it. {_release(copy)}"
            yield rules.SHIPPED_BY_NON_OWNER.finding(entry.name, message, [app.name], app.file, app.line)


def _release(copy: Copy) -> str:
    app, shipped = copy
    if app.mode == "release":
        return f"Helm installs that release itself: run `cmp handover {shipped.name}`, then take it out of the chart."
    if not shipped.origin.is_plugin:
        return f"The app is native, so no policy reaches it: run `cmp migrate {app.file}`."
    if shipped.is_hook:
        return "It is a hook, which the plugin leaves alone: switch it off in the chart."
    return (
        "The plugin does not see that rule from this app's source: put the rule in the administrator's policy, "
        "in a .cmp.yaml above the app's directory, or in the app's `policy` parameter."
    )


def second_writers(ledger: ClusterCrds) -> Iterator[Finding]:
    written: dict[tuple[App, Writer], list[OwnershipEntry]] = {}
    for entry in ledger.crds:
        for app, writer in entry.writers:
            is_owned_elsewhere = not app.is_named_by(entry.rule) if entry.rule else app not in entry.shippers
            if is_owned_elsewhere and (entry.rule or entry.shippers):
                written.setdefault((app, writer), []).append(entry)
    for (app, writer), entries in written.items():
        yield _second_writer(ledger, app, writer, entries)


def _second_writer(ledger: ClusterCrds, app: App, writer: Writer, entries: Sequence[OwnershipEntry]) -> Finding:
    owners = listing(ledger.owner(entry) or "other apps" for entry in entries)
    what, switch = ("hook", "that hook") if writer.is_hook else ("operator", "its CRD management")
    message = (
        f"This {what} of {app.name} can write {counted(len(entries), 'CRD')} on {ledger.cluster.name} "
        f"({listing((entry.name for entry in entries), 3)}) owned by {owners}. "
        f"Switch off {switch} in the chart, or make it the owner with `operator: {app.name}`."
    )
    return rules.CRD_SECOND_WRITER.finding(writer.object, message, [app.name], app.file, app.line)
