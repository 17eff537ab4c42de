"""The result of an audit, which is all that the checks and the reports read."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from cmp.findings import Finding, join_by_cause, sort_findings
from cmp.repository.cold_start import ColdStart
from cmp.repository.crds import ClusterCrds
from cmp.repository.model import App, Copy, Losses, RenderFailure, Repository
from cmp.repository.needs import Need
from cmp.repository.waits import WaitPlan

ChangeKind = Literal["added", "dropped", "moved", "changed"]


@dataclass(frozen=True)
class ClusterAudit:
    """What the audit has worked out for one cluster."""

    table: ClusterCrds
    needs: list[Need]
    start: ColdStart
    losses: Losses

    def providers_of(self, app: App, gated_only: bool = False) -> list[str]:
        """Name the apps that an app needs, or only those that a gate of its waits for."""
        needs = self._by_consumer.get(app, ())
        return [need.provider.name for need in needs if not gated_only or any(link.needed.gate for link in need.links)]

    @cached_property
    def _by_consumer(self) -> dict[App, list[Need]]:
        found: dict[App, list[Need]] = {}
        for need in self.needs:
            found.setdefault(need.consumer, []).append(need)
        return found


class CrdChange(NamedTuple):
    """What has happened to one CRD on one cluster since the base revision."""

    kind: ChangeKind
    cluster: str
    crd: str
    before: list[str]  # who provided it
    after: list[str]
    old: Copy | None
    new: Copy | None


class OrderChange(NamedTuple):
    """One way in which an app's waves or gates differ from those at the base revision."""

    cluster: str
    app: str
    change: str


class Baseline(NamedTuple):
    """How the findings compare with those of the base revision."""

    old: frozenset[Finding]  # today's findings that the base had too
    fixed: list[Finding]
    missed: frozenset[str]  # the apps that could not be audited at the base


class AuditResult(NamedTuple):
    repository: Repository
    clusters: list[ClusterAudit]
    waits: WaitPlan  # those that the policy should have
    findings: list[Finding]
    changes: list[CrdChange] | None = None  # None without a base
    baseline: Baseline | None = None
    order_changes: tuple[OrderChange, ...] = ()

    @property
    def new_findings(self) -> list[Finding]:
        """The findings that the base did not have. Without a base, that is all of them."""
        return [each for each in self.findings if not self.baseline or each not in self.baseline.old]

    @property
    def new_failures(self) -> list[RenderFailure]:
        return [each for each in self.repository.failures if not self.baseline or each.app not in self.baseline.missed]

    @property
    def tables(self) -> list[ClusterCrds]:
        return [each.table for each in self.clusters]

    def by_cause(self) -> "AuditResult":
        """The result to report: what one cause does to many apps is one finding, or two if some of it is new."""
        old = join_by_cause(self.baseline.old) if self.baseline else []
        baseline = self.baseline and self.baseline._replace(old=frozenset(old))
        return self._replace(findings=sort_findings([*old, *join_by_cause(self.new_findings)]), baseline=baseline)

    def with_findings(self, more: Iterable[Finding]) -> "AuditResult":
        """Add findings, with severities and waivers from their one app's policy, or else from the repository's."""
        repository, findings = self.repository, list(self.findings)
        policies = {
            app.name: app.policy for app in repository.apps if any(o.sees_repository_policy for o in app.origins)
        }
        for finding in more:
            own = policies.get(finding.apps[0]) if len(finding.apps) == 1 else None
            file = finding.file.removeprefix(f"{repository.root}/")
            findings += (own or repository.policy).review([finding._replace(file=file)])
        return self._replace(findings=sort_findings(findings))
