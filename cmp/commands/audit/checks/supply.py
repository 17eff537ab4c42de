"""Whether what apps need, and what the policy promises, is really there.

These findings rest on an absence, and an app that was not rendered could hold what is absent. So where the survey has
gaps they are warnings, and say why.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from cmp.argocd.tracking import AppRef
from cmp.commands.audit import rules
from cmp.findings import Finding
from cmp.kube.crd import plurals
from cmp.output.wording import listing
from cmp.policy.model import OwnerRule
from cmp.policy.patterns import is_literal
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import Repository


def missing_crds(ledger: ClusterCrds) -> Iterator[Finding]:
    for entry in ledger.crds:
        if not entry.consumers or ledger.suppliers(entry) or (entry.rule and entry.rule.kind == "external"):
            continue
        needs = [
            f"{verb} by {listing(app.name for app in apps)}"
            for verb, apps in (("used", [app for app, _ in entry.users]), ("stripped", entry.strippers))
            if apps
        ]
        message = f"{entry.kind} is {' and '.join(needs)}, but nothing supplies it on {ledger.cluster.name}. "
        place = entry.rule or entry.consumers[0]
        names = [app.name for app in entry.consumers]
        finding = rules.CRD_MISSING.finding(entry.name, message + _how_to_supply(entry), names, place.file, place.line)
        is_certain = ledger.cluster.is_complete or (entry.rule is not None and bool(ledger.owners(entry)))
        yield finding if is_certain else _unsure(finding)


def _how_to_supply(entry: OwnershipEntry) -> str:
    if entry.rule:
        return f"The policy gives it to {entry.rule.title}: deploy that there with this CRD, or name another owner."
    return (
        "Add an app that ships the CRD, or say where it comes from in .cmp.yaml: "
        f'`{{crds: ["*.{entry.group}"], external: NAME}}`, or `operator: APP` if an operator creates it.'
    )


def absent_from_owner(ledger: ClusterCrds) -> Iterator[Finding]:
    known = {(entry.is_crd, entry.name) for entry in ledger.entries}
    promised = [
        OwnershipEntry(name, rule, is_crd)
        for rule in _rules([ledger])
        for is_crd, names in ((True, rule.crds), (False, rule.namespaces))
        for name in names
        if is_literal(name) and (is_crd, name) not in known
    ]
    for entry in (*ledger.entries, *promised):
        rule, owners = entry.rule, ledger.owners(entry)
        if rule is None or rule.kind != "app" or not owners or any(app in owners for app in entry.shippers):
            continue
        if not entry.is_crd and any(app.creates_namespace(entry.name) for app in owners):
            continue
        if not ledger.cluster.is_complete and not all(map(is_literal, rule.names)):
            continue
        names = [app.name for app in owners]
        message = (
            f"The policy gives it to {listing(names)}, which does not apply it to {ledger.cluster.name}. "
            "Make that app render it (charts often have a switch for CRDs), or name another owner."
        )
        yield rules.OWNER_DOES_NOT_SHIP.finding(entry.name, message, names, rule.file, rule.line)


def unknown_owners(all_ledgers: Sequence[ClusterCrds], survey: Repository) -> Iterator[Finding]:
    apps = list(survey.apps)
    for rule in _rules(all_ledgers, survey):
        if rule.kind == "external" or any(app.is_named_by(rule) for app in apps):
            continue
        if any(rule.is_app(AppRef.parse(gap.app)) for gap in survey.failures):
            continue
        near = get_close_matches(rule.names[0], [app.name for app in apps], n=1)
        message = (
            f"The policy gives {listing((*rule.crds, *rule.namespaces), 3)} to {rule.title}, but there is no such "
            f"app or release. {f'Did you mean {near[0]}? ' if near else ''}Correct the name, or use `external`."
        )
        finding = rules.OWNER_NOT_FOUND.finding(", ".join(rule.names), message, (), rule.file, rule.line)
        yield _unsure(finding) if survey.failures else finding


def unused_rules(all_ledgers: Sequence[ClusterCrds], survey: Repository) -> Iterator[Finding]:
    if survey.failures or not any(survey.apps):
        return
    crds = {entry.name for ledger in all_ledgers for entry in ledger.crds}
    crds |= {
        f"{plural}.{e.group}"
        for ledger in all_ledgers
        for e in ledger.crds
        if not e.copies
        for plural in plurals(e.kind)
    }
    namespaces = {entry.name for ledger in all_ledgers for entry in ledger.namespaces}
    namespaces |= {app.namespace for app in survey.apps}
    for rule in _rules(all_ledgers, survey):
        for noun, patterns, names in (("CRD", rule.crds, crds), ("Namespace", rule.namespaces, namespaces)):
            for pattern in patterns:
                if not any(fnmatchcase(name, pattern) for name in names):
                    message = f"No app ships or uses a {noun} that matches this pattern. Correct it or remove it."
                    yield rules.POLICY_RULE_UNUSED.finding(pattern, message, (), rule.file, rule.line)


def _rules(all_ledgers: Sequence[ClusterCrds], survey: Repository | None = None) -> list[OwnerRule]:
    policies = [*([survey.policy] if survey else []), *(p for ledger in all_ledgers for p in ledger.cluster.policies)]
    found = {
        (rule.kind, rule.names, rule.crds, rule.namespaces): rule
        for policy in reversed(policies)
        for rule in policy.owners
    }
    return list(found.values())


def _unsure(finding: Finding) -> Finding:
    return finding._replace(severity="warning", message=f"{finding.message} An app that was missed may settle this.")
