"""Runs every check over a repository."""

from cmp.commands.audit.checks.changes import CHANGE_CHECKS, crd_changes, review_changes
from cmp.commands.audit.checks.conflicts import CONFLICT_CHECKS
from cmp.commands.audit.checks.missing import MISSING_CHECKS, POLICY_CHECKS
from cmp.commands.audit.checks.order import ORDER_CHECKS, TREE_CHECKS
from cmp.commands.audit.checks.projects import project_forbids_object
from cmp.commands.audit.checks.regressions import REGRESSION_CHECKS
from cmp.commands.audit.checks.removal import deletion_can_hang
from cmp.commands.audit.checks.upgrades import UPGRADE_CHECKS
from cmp.commands.audit.checks.waits import WAIT_CHECKS
from cmp.commands.audit.order_changes import order_changes
from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.commands.audit.revisions import Revisions
from cmp.commands.audit.since_base import baseline
from cmp.repository.cold_start import cold_start
from cmp.repository.crds import crd_tables
from cmp.repository.model import Repository
from cmp.repository.needs import find_needs
from cmp.repository.waits import plan_waits


def audit_repository(repository: Repository) -> AuditResult:
    """Check each cluster's CRDs and the order of its apps, then the policy and Argo CD's settings."""
    tables = crd_tables(repository)
    losses = repository.compare(entry.conflicting_copies for table in tables for entry in table.crds)
    matched = [(table, find_needs(table)) for table in tables]
    clusters = [
        ClusterAudit(table, found.needs, cold_start(table, found, repository), losses) for table, found in matched
    ]
    # The rewrite has applied each app's severities and waivers to these already.
    from_rewrites = [
        finding._replace(apps=(app.name,), file=app.file, line=app.line)
        for app in repository.apps
        for finding in app.contents.findings
    ]
    audit = AuditResult(repository, clusters, plan_waits(repository, matched), from_rewrites)

    findings = list(repository.findings)
    for cluster in clusters:
        findings += [*CONFLICT_CHECKS(cluster), *MISSING_CHECKS(cluster.table), *ORDER_CHECKS(cluster, audit)]
        findings += deletion_can_hang(cluster)
    findings += [
        *POLICY_CHECKS(audit),
        *WAIT_CHECKS(audit),
        *TREE_CHECKS(audit),
        *project_forbids_object(repository),
    ]
    return audit.with_findings(findings)


def audit_change(audit: AuditResult, base: Repository) -> AuditResult:
    """Add to an audit what has changed since `base`, and what that change risks."""
    head, before = audit.repository, audit_repository(base)
    changes = list(crd_changes(before.tables, audit.tables, [*base.failures, *head.failures]))
    audit = audit._replace(
        changes=changes, baseline=baseline(audit, before), order_changes=tuple(order_changes(base, head))
    )
    revisions = Revisions(base, head, changes)
    return audit.with_findings(
        [
            *CHANGE_CHECKS(revisions),
            *UPGRADE_CHECKS(revisions),
            *review_changes(revisions),
            *REGRESSION_CHECKS(audit, before),
        ]
    )
