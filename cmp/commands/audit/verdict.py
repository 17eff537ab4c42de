"""Runs every check over a survey. The result is all that a report needs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cmp.commands.audit.changes import Change, changes
from cmp.commands.audit.checks import conflicts, order, projects, pull_request, supply
from cmp.commands.audit.sequence import ColdStart, Dependency, cold_start, dependencies
from cmp.findings import Finding, sort_findings
from cmp.repository.crds import ClusterCrds, ledgers
from cmp.repository.model import Losses, Repository


class ClusterResult(NamedTuple):
    ledger: ClusterCrds
    needs: list[Dependency]
    start: ColdStart


class AuditResult(NamedTuple):
    survey: Repository
    clusters: list[ClusterResult]
    losses: Losses
    findings: list[Finding]
    changes: list[Change] | None = None  # None without a base

    def with_findings(self, more: Iterable[Finding]) -> "AuditResult":
        return self._replace(findings=sort_findings([*self.findings, *_reviewed(self.survey, more)]))


def judge(survey: Repository) -> AuditResult:
    clusters = []
    for ledger in ledgers(survey):
        needs = dependencies(ledger)
        clusters.append(ClusterResult(ledger, needs, cold_start(ledger, needs)))
    losses = survey.compare(entry.rivals for each in clusters for entry in each.ledger.crds)
    verdict = AuditResult(survey, clusters, losses, sort_findings(_from_rewrites(survey)))
    return verdict.with_findings(_findings(survey, clusters, losses))


def judge_change(verdict: AuditResult, base: Repository) -> AuditResult:
    """`verdict`, with what has changed since `base`."""
    head = verdict.survey
    found = list(changes(ledgers(base), [each.ledger for each in verdict.clusters], [*base.failures, *head.failures]))
    findings = [
        *pull_request.describe(found),
        *pull_request.breaking_changes(found, base, head),
        *pull_request.prunes(base, head),
        *pull_request.not_compared(base, head),
    ]
    return verdict._replace(changes=found).with_findings(findings)


def _findings(survey: Repository, clusters: list[ClusterResult], losses: Losses) -> Iterator[Finding]:
    yield from survey.findings
    for ledger, needs, start in clusters:
        yield from conflicts.multiple_owners(ledger, losses)
        yield from conflicts.shared_objects(ledger)
        yield from conflicts.non_owners(ledger)
        yield from conflicts.second_writers(ledger)
        yield from supply.missing_crds(ledger)
        yield from supply.absent_from_owner(ledger)
        yield from order.consumers_ahead(ledger, needs, start)
        yield from order.cycles(ledger, needs, start)
        yield from order.missing_retries(ledger, needs)
    all_ledgers = [each.ledger for each in clusters]
    yield from supply.unknown_owners(all_ledgers, survey)
    yield from supply.unused_rules(all_ledgers, survey)
    yield from order.waves_that_do_not_wait(survey)
    yield from projects.forbidden_objects(survey)


def _from_rewrites(survey: Repository) -> Iterator[Finding]:
    """These have been through their app's policy already."""
    for app in survey.apps:
        for finding in app.contents.findings:
            yield finding._replace(apps=(app.name,), file=app.file, line=app.line)


def _reviewed(survey: Repository, findings: Iterable[Finding]) -> Iterator[Finding]:
    """A finding about one app follows that app's policy, and any other the repository's."""
    policies = {app.name: app.policy for app in survey.apps if any(o.sees_repository_policy for o in app.origins)}
    for finding in findings:
        own = policies.get(finding.apps[0]) if len(finding.apps) == 1 else None
        yield from (own or survey.policy).review([finding._replace(file=_relative(finding.file, survey.root))])


def _relative(file: str, root: Path) -> str:
    return file.removeprefix(f"{root}/")
