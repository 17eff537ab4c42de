"""Finds what apps need, or the policy names, and is not there.

An app that could not be rendered may hold what seems to be missing. Where there is such an app these findings are
warnings, and say why.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from cmp.argocd.tracking import AppRef
from cmp.commands.audit.result import AuditResult
from cmp.findings import Checks, Problem, Severity
from cmp.kube.crd import plurals
from cmp.kube.resource import ResourceKey
from cmp.output.wording import listing
from cmp.policy.model import OwnerRule, Policy
from cmp.policy.patterns import PatternIndex, is_literal
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import Copy, Repository
from cmp.repository.waits import policy_name

_MANY_INSTALLERS = 5

MISSING_CHECKS: Checks[[ClusterCrds], Problem] = Checks()
POLICY_CHECKS: Checks[[AuditResult], Problem] = Checks()


@MISSING_CHECKS.rule(
    "crd-missing",
    "error",
    "An app uses or strips a CRD that nothing provides on its cluster. "
    "Add an app that ships it, or declare its owner as `external` or `operator`.",
    joins_apps=True,
)
def crd_missing(table: ClusterCrds) -> Iterator[Problem]:
    """The kinds of one group have one cause. Those that an app which was not rendered may provide have one too."""
    groups: dict[tuple[str, OwnerRule | None], list[OwnershipEntry]] = {}
    unsure: list[OwnershipEntry] = []
    for entry in table.crds:
        if entry.consumers and not table.providers(entry) and not entry.is_external:
            is_certain = table.cluster.is_complete or (entry.rule is not None and bool(table.owners(entry)))
            (groups.setdefault((entry.group, entry.rule), []) if is_certain else unsure).append(entry)
    for entries in groups.values():
        yield from _unprovided(entries, table.cluster.name)
    if unsure:
        message = (
            f"No rendered app provides {listing(sorted({entry.group for entry in unsure}), 12)} on "
            f"{table.cluster.name}. The apps that could not be audited may: audit them to be sure."
        )
        yield from _about(unsure, message, "warning")


def _unprovided(entries: list[OwnershipEntry], cluster: str) -> Iterator[Problem]:
    users, strippers = [app for it in entries for app, _ in it.users], [app for it in entries for app in it.strippers]
    needs = " and ".join(
        f"{verb} by {listing(app.name for app in apps)}"
        for verb, apps in (("used", users), ("stripped", strippers))
        if apps
    )
    kinds, (verb, them) = listing(entry.kind for entry in entries), ("are", "them") if entries[1:] else ("is", "it")
    message = f"{kinds} {verb} {needs}, but nothing provides {them} on {cluster}. {_how_to_provide(entries[0])}"
    if not all(entry.possible_installers for entry in entries):
        return _about(entries, message)
    apps = list(dict.fromkeys(app.name for entry in entries for app in entry.possible_installers))
    who = listing(apps) if len(apps) < _MANY_INSTALLERS else f"any of the {len(apps)} apps that install operators"
    return _about(entries, f"{message} It may come with {who}.", "warning")


def _about(entries: list[OwnershipEntry], message: str, severity: Severity | None = None) -> Iterator[Problem]:
    for entry in entries:
        place = entry.rule or entry.consumers[0]
        yield Problem(entry.name, message, [app.name for app in entry.consumers], place.file, place.line, severity)


@MISSING_CHECKS.rule(
    "conversion-service-missing",
    "warning",
    "A CRD's conversion webhook calls a Service that no app ships, so reading its objects in another version fails, "
    "and that can stall Argo CD for the whole cluster. Ship the webhook, or correct its name in the CRD.",
)
def conversion_service_missing(table: ClusterCrds) -> Iterator[Problem]:
    apps, by_service = table.cluster.apps, dict[ResourceKey, list[Copy]]()
    for copy in (copy for entry in table.crds for copy in entry.applied):
        if service := copy.shipped.converted_by:
            by_service.setdefault(service, []).append(copy)
    for service, copies in by_service.items() if table.cluster.is_complete else ():
        if not any(service in app.contents.applied or (service, "v1") in app.contents.hooks for app in apps):
            namesakes = (
                key
                for app in apps
                for key in app.contents.applied
                if key._replace(namespace="") == service._replace(namespace="")
            )
            hint = next((f"There is a {key}: correct the namespace in the CRD." for key in namesakes), "")
            message = (
                f"It converts {listing((copy.shipped.name for copy in copies), 2)}, but no app ships it to "
                f"{table.cluster.name}. {hint or 'Deploy the webhook there, or take the conversion out of the CRD.'}"
            )
            app = copies[0].app
            yield Problem(str(service), message, sorted({copy.app.name for copy in copies}), app.file, app.line)


def _how_to_provide(entry: OwnershipEntry) -> str:
    if entry.rule:
        return f"The policy gives it to {entry.rule.title}: deploy that there with this CRD, or name another owner."
    return (
        "Add an app that ships the CRD, or say where it comes from in .cmp.yaml: "
        f'`{{crds: ["*.{entry.group}"], external: NAME}}`, or `operator: APP` if an operator creates it.'
    )


@MISSING_CHECKS.rule(
    "owner-does-not-ship",
    "error",
    "The app that the policy names as owner does not apply the CRD or Namespace. "
    "Turn on its chart's switch for CRDs, or name another owner.",
)
def owner_does_not_ship(table: ClusterCrds) -> Iterator[Problem]:
    known = {(entry.is_crd, entry.name) for entry in table.entries}
    promised = [
        OwnershipEntry(name, rule, is_crd)
        for rule in _owner_rules([table])
        for is_crd, names in ((True, rule.crds), (False, rule.namespaces))
        for name in names
        if is_literal(name) and (is_crd, name) not in known
    ]
    for entry in (*table.entries, *promised):
        rule, owners = entry.rule, table.owners(entry)
        if rule is None or rule.kind != "app" or not owners or any(app in owners for app in entry.shippers):
            continue
        if not entry.is_crd and any(app.creates_namespace(entry.name) for app in owners):
            continue
        if not table.cluster.is_complete and not all(map(is_literal, rule.names)):
            continue
        names = [app.name for app in owners]
        message = (
            f"The policy gives it to {listing(names)}, which does not apply it to {table.cluster.name}. "
            "Make that app render it (charts often have a switch for CRDs), or name another owner."
        )
        yield Problem(entry.name, message, names, rule.file, rule.line)


@POLICY_CHECKS.rule(
    "owner-not-found",
    "error",
    "The policy names an owner that is no app or release in the repository. Correct the name, or use `external`.",
)
def owner_not_found(audit: AuditResult) -> Iterator[Problem]:
    repository, tables = audit.repository, audit.tables
    apps = list(repository.apps)
    policy = Policy(owners=tuple(_owner_rules(tables, repository)))
    refs = [*(app.ref for app in apps), *(AppRef.parse(failure.app) for failure in repository.failures)]
    found = {id(rule) for ref in refs for rule in policy.rules_naming(ref)}
    for rule in policy.owners:
        if rule.kind == "external" or id(rule) in found:
            continue
        names = list(map(policy_name, apps))
        near = [app for app in names if app.endswith(f"/{rule.names[0]}")] or get_close_matches(
            rule.names[0], names, n=1
        )
        message = (
            f"The policy gives {listing((*rule.crds, *rule.namespaces), 3)} to {rule.title}, but there is no such "
            f"app or release. {f'Did you mean {near[0]}? ' if near else ''}Correct the name, or use `external`."
        )
        problem = Problem(", ".join(rule.names), message, (), rule.file, rule.line)
        yield _as_warning(problem) if repository.failures else problem


@POLICY_CHECKS.rule(
    "policy-rule-unused",
    "warning",
    "A pattern in the policy matches nothing that any app ships or uses. Correct it or remove it.",
)
def policy_rule_unused(audit: AuditResult) -> Iterator[Problem]:
    repository, tables = audit.repository, audit.tables
    if repository.failures or not any(repository.apps):
        return
    crds = {entry.name for table in tables for entry in table.crds}
    crds |= {
        f"{plural}.{e.group}" for table in tables for e in table.crds if not e.copies for plural in plurals(e.kind)
    }
    namespaces = {entry.name for table in tables for entry in table.namespaces}
    namespaces |= {app.namespace for app in repository.apps}
    rules = _owner_rules(tables, repository)
    for noun, field, names in (("CRD", "crds", crds), ("Namespace", "namespaces", namespaces)):
        patterns = [(pattern, rule) for rule in rules for pattern in getattr(rule, field)]
        used = {pattern for pattern, _ in PatternIndex(patterns).matching(*names)}
        for pattern, rule in patterns:
            if pattern not in used:
                message = f"No app ships or uses a {noun} that matches this pattern. Correct it or remove it."
                yield Problem(pattern, message, (), rule.file, rule.line)


def _owner_rules(tables: Sequence[ClusterCrds], repository: Repository | None = None) -> list[OwnerRule]:
    """The distinct owner rules of every policy that these clusters' apps see."""
    policies = [*([repository.policy] if repository else []), *(p for table in tables for p in table.cluster.policies)]
    found = {
        (rule.kind, rule.names, rule.crds, rule.namespaces): rule
        for policy in reversed(policies)
        for rule in policy.owners
    }
    return list(found.values())


def _as_warning(problem: Problem) -> Problem:
    message = f"{problem.message} This may be wrong, as some apps could not be audited."
    return problem._replace(severity="warning", message=message)
