"""`cmp audit --live`: reads every CRD of a cluster, checks it against Git, and prints the table of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cmp.argocd import sync
from cmp.argocd.tracking import NO_PRUNE, helm_keeps
from cmp.clients.cluster import CRDS, NAMESPACES, Cluster, UnreachableError
from cmp.commands.live.applications import read_argo
from cmp.commands.live.checks import CLUSTER_CHECKS, CRD_CHECKS, unknown_findings
from cmp.commands.live.holders import ClusterRecords
from cmp.commands.live.live_crd import GitApp, GitApps, LiveCrd
from cmp.commands.live.metadata import annotated_owner, terminating_since
from cmp.commands.live.queries import Unknown, ask, live_unknown
from cmp.commands.live.releases import LiveReleases, annotated_release, read_releases
from cmp.commands.live.usage import WebhookStatus, conversion_webhooks, count_objects, live_terminating
from cmp.findings import Finding
from cmp.kube.fields import mappings
from cmp.kube.managed_fields import field_managers
from cmp.kube.resource import Resource
from cmp.output.escape import markdown_text, one_line
from cmp.output.progress import Progress, show_progress
from cmp.output.wording import columns, counted
from cmp.policy.model import Policy

_HEADINGS = ["CRD", "Declared owner", "Held by", "Objects", "Stored", "Conversion"]
_SECRETS_NOT_READ = "Helm's release Secrets were not read; allow that with --helm-secrets"


@dataclass
class LiveAudit:
    cluster: str
    crds: list[LiveCrd] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    was_read: bool = False

    @property
    def complete(self) -> bool:
        return all(finding.rule != live_unknown.name for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        crds = [_crd_json(crd) for crd in self.crds] if self.was_read else None
        return {"cluster": self.cluster, "complete": self.complete, "crds": crds}

    def to_text(self) -> str:
        rows = [[one_line(cell) for cell in _row(crd)] for crd in self.crds]
        return "\n".join([one_line(self._heading()), *(columns([_HEADINGS, *rows], "  ") if rows else [])]) + "\n"

    def to_markdown(self) -> str:
        rows = [_HEADINGS, ["---"] * len(_HEADINGS), *(map(markdown_text, _row(crd)) for crd in self.crds)]
        table = ["", *(f"| {' | '.join(row)} |" for row in rows)] if self.crds else []
        return "\n".join([f"## {markdown_text(self._heading())}", *table]) + "\n"

    def _heading(self) -> str:
        if not self.was_read:
            return f"Live in {self.cluster}: unknown"
        counts = [crd.objects for crd in self.crds if isinstance(crd.objects, int)]
        bound = "at least " if len(counts) < len(self.crds) else ""
        return f"Live in {self.cluster}: {counted(len(self.crds), 'CRD')}, {bound}{counted(sum(counts), 'object')}"


def audit_cluster(cluster: Cluster, apps: Sequence[GitApp], policy: Policy, *, helm_secrets: bool = True) -> LiveAudit:
    """Audit a cluster. One that cannot be reached gives a finding, as the audit of Git is still worth printing."""
    try:
        with show_progress("quarters") as progress:
            return _audit(cluster, GitApps(apps, policy), helm_secrets, progress)
    except UnreachableError as error:
        return LiveAudit(cluster.label, findings=live_unknown("cluster", str(error)))


def _audit(cluster: Cluster, git: GitApps, helm_secrets: bool, progress: Progress) -> LiveAudit:
    # Schemas are most of a cluster's CRDs by size, and only those with a copy in Git are compared.
    found = ask(lambda: [crd if crd.key in git.copies else _without_schemas(crd) for crd in cluster.items(CRDS)])
    if isinstance(found, Unknown):
        return LiveAudit(cluster.label, findings=live_unknown("CRDs", found.reason))
    findings = []
    namespaces = ask(lambda: list(cluster.items(NAMESPACES)))
    if isinstance(namespaces, Unknown):
        findings += live_unknown("Namespaces", namespaces.reason)
        namespaces = []
    if helm_secrets:
        releases = read_releases(cluster, [*found, *namespaces], progress)
    else:
        releases = LiveReleases(unread_because=_SECRETS_NOT_READ)
    records = ClusterRecords(releases, read_argo(cluster, method=git.policy.tracking))
    counts, webhooks = count_objects(cluster, found, progress), conversion_webhooks(cluster, found)
    crds = [LiveCrd(crd, git, records, count, webhooks.get(crd.name)) for crd, count in zip(found, counts, strict=True)]
    everything = [*crds, *(LiveCrd(namespace, git, records, Unknown("not counted")) for namespace in namespaces)]
    for each in everything:
        findings += [*CRD_CHECKS(each), *live_terminating(each.resource, each.objects)]
    findings += [*CLUSTER_CHECKS(git, crds), *unknown_findings(everything)]
    return LiveAudit(cluster.label, crds, findings, was_read=True)


def _without_schemas(crd: Resource) -> Resource:
    versions = [{**version, "schema": None} for version in mappings(crd.data, "spec", "versions")]
    return Resource.from_object({**crd.data, "spec": {**crd.data["spec"], "versions": versions}}, crd.origin)


def _crd_json(crd: LiveCrd) -> dict[str, Any]:
    live, webhook = crd.resource, crd.conversion
    release = annotated_release(live)
    return {
        "name": live.name,
        "declaredOwner": crd.rule.label if crd.rule else None,
        "shippedBy": sorted(app.ref.instance for app, _ in crd.applied_copies),
        "holders": [holder.to_json() for holder in crd.holders],
        "ownerAnnotation": annotated_owner(live) or None,
        "helmRelease": str(release) if release else None,
        "trackedTo": sorted(ref.instance for ref in crd.tracked_to),
        "fieldManagers": sorted({manager.name for manager in field_managers(live)}),
        "ownerReferences": live.owner_references,
        "protected": {"helm": helm_keeps(live), "prune": sync.has_sync_option(live, NO_PRUNE)},
        "objects": None if isinstance(crd.objects, Unknown) else crd.objects,
        "storedVersions": crd.stored_versions,
        "conversionWebhook": webhook and {"address": webhook.address, "backend": _backend(webhook)},
        "terminatingSince": terminating_since(live) or None,
    }


def _row(crd: LiveCrd) -> list[str]:
    notes = {"holds": "", "released": " (metadata only)", "unknown": " (unconfirmed)"}
    held = [f"{holder}{'' if holder.kind == 'kubectl' else notes[holder.state]}" for holder in crd.holders]
    return [
        crd.resource.name,
        crd.rule.label if crd.rule else "-",
        ", ".join(held) or annotated_owner(crd.resource) or "nobody",
        "unknown" if isinstance(crd.objects, Unknown) else f"{crd.objects:,}",
        ", ".join(crd.stored_versions),
        _backend(crd.conversion) if crd.conversion else "-",
    ]


def _backend(webhook: WebhookStatus) -> str:
    if isinstance(webhook.has_backend, Unknown):
        return "unknown"
    return "ready" if webhook.has_backend else "missing"
