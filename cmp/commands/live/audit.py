"""`cmp audit --live`: gathers what the cluster says of every CRD, and sets it beside Git."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cmp.clients.cluster import CRDS, NAMESPACES, Cluster, Object, UnreachableError
from cmp.commands.live import checks, rules, stakes
from cmp.commands.live.applications import read_argo
from cmp.commands.live.evidence import Progress, Unknown, ask, ask_each
from cmp.commands.live.holders import Records
from cmp.commands.live.marks import Marks
from cmp.commands.live.progress import show_progress
from cmp.commands.live.releases import Releases, read_releases
from cmp.commands.live.standing import Git, GitApp, Standing
from cmp.findings import Finding
from cmp.kube import fields
from cmp.output.escape import markdown_text, one_line
from cmp.output.wording import columns, counted
from cmp.policy.model import Policy

__all__ = ["GitApp", "LiveAudit", "audit_cluster"]

_HEADINGS = ["CRD", "Declared owner", "Held by", "Objects", "Stored", "Conversion"]


@dataclass
class LiveAudit:
    cluster: str
    crds: list[Standing] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    was_read: bool = False

    @property
    def complete(self) -> bool:
        return all(finding.rule != rules.UNKNOWN.name for finding in self.findings)

    def to_json(self) -> Object:
        crds = [_crd_json(it) for it in self.crds] if self.was_read else None
        return {"cluster": self.cluster, "complete": self.complete, "crds": crds}

    def to_text(self) -> str:
        rows = [[one_line(cell) for cell in _row(it)] for it in self.crds]
        return "\n".join([one_line(self._heading()), *(columns([_HEADINGS, *rows], "  ") if rows else [])]) + "\n"

    def to_markdown(self) -> str:
        rows = [_HEADINGS, ["---"] * len(_HEADINGS), *([markdown_text(cell) for cell in _row(it)] for it in self.crds)]
        table = ["", *(f"| {' | '.join(row)} |" for row in rows)] if self.crds else []
        return "\n".join([f"## {markdown_text(self._heading())}", *table]) + "\n"

    def _heading(self) -> str:
        if not self.was_read:
            return f"Live in {self.cluster}: unknown"
        counts = [it.objects for it in self.crds if isinstance(it.objects, int)]
        bound = "at least " if len(counts) < len(self.crds) else ""
        return f"Live in {self.cluster}: {counted(len(self.crds), 'CRD')}, {bound}{counted(sum(counts), 'object')}"


def audit_cluster(
    cluster: Cluster,
    apps: Sequence[GitApp],
    policy: Policy,
    *,
    helm_secrets: bool = True,
    progress: Progress | None = None,
) -> LiveAudit:
    """A cluster that cannot be read gives a finding, not an exception: the rest of the report is still worth having."""
    try:
        return _audit(cluster, Git(apps, policy), helm_secrets, progress or show_progress)
    except UnreachableError as error:
        return LiveAudit(cluster.label, findings=[rules.UNKNOWN.finding("cluster", str(error))])


def _audit(cluster: Cluster, git: Git, helm_secrets: bool, progress: Progress) -> LiveAudit:
    crds = ask(lambda: [_slim(crd, git) for crd in cluster.items(CRDS)])
    if isinstance(crds, Unknown):
        return LiveAudit(cluster.label, findings=[rules.UNKNOWN.finding("CRDs", crds.reason)])
    findings = []
    namespaces = ask(lambda: list(cluster.items(NAMESPACES)))
    if isinstance(namespaces, Unknown):
        findings.append(rules.UNKNOWN.finding("Namespaces", namespaces.reason))
        namespaces = []
    homes = {release.namespace for live in (*crds, *namespaces) if (release := Marks(live).release)}
    unread = Releases(gap="Helm's release Secrets were not read; allow that with --helm-secrets")
    releases = read_releases(cluster, homes, progress) if helm_secrets else unread
    records = Records(releases, read_argo(cluster, method=git.policy.tracking))
    counts = ask_each("Counting objects", crds, lambda crd: stakes.count_objects(cluster, crd), progress)
    webhooks = stakes.conversions(cluster, crds)
    standings = [
        Standing(Marks(crd), git, records, count, webhooks.get(crd["metadata"]["name"]))
        for crd, count in zip(crds, counts, strict=True)
    ]
    everything = [*standings, *(Standing(Marks(live), git, records, Unknown("not counted")) for live in namespaces)]
    findings += [finding for it in everything for check in checks.CHECKS for finding in check(it)]
    findings += [*checks.not_installed(git, standings), *checks.skip_advice(git, standings)]
    return LiveAudit(cluster.label, standings, [*findings, *checks.unknowns(everything)], was_read=True)


def _slim(crd: Object, git: Git) -> Object:
    """Schemas are most of a cluster's CRDs by size, and only those with a copy in Git are compared."""
    if Marks(crd).key not in git.copies:
        for version in fields.mappings(crd, "spec", "versions"):
            version.pop("schema", None)
    return crd


def _crd_json(it: Standing) -> Object:
    marks, webhook = it.marks, it.conversion
    return {
        "name": marks.key.name,
        "declaredOwner": it.rule.label if it.rule else None,
        "shippedBy": sorted(app.name for app, _ in it.shipped),
        "holders": [holder.to_json() for holder in it.holders],
        "ownerAnnotation": marks.owner or None,
        "helmRelease": str(marks.release) if marks.release else None,
        "trackedTo": sorted(it.tracked_to),
        "fieldManagers": sorted({manager.name for manager in marks.managers}),
        "ownerReferences": marks.owner_references,
        "protected": {"helm": marks.helm_keeps, "prune": marks.has_option("Prune=false")},
        "objects": None if isinstance(it.objects, Unknown) else it.objects,
        "storedVersions": it.stored_versions,
        "conversionWebhook": webhook and {"address": webhook.address, "backend": _backend(it)},
        "terminatingSince": marks.terminating_since or None,
    }


def _row(it: Standing) -> list[str]:
    suffixes = {"holds": "", "released": " (marks only)", "unknown": " (unconfirmed)"}
    held = [f"{holder}{'' if holder.kind == 'kubectl' else suffixes[holder.state]}" for holder in it.holders]
    return [
        it.marks.key.name,
        it.rule.label if it.rule else "-",
        ", ".join(held) or it.marks.owner or "nobody",
        "unknown" if isinstance(it.objects, Unknown) else f"{it.objects:,}",
        ", ".join(it.stored_versions),
        _backend(it) if it.conversion else "-",
    ]


def _backend(it: Standing) -> str:
    if it.conversion is None or isinstance(it.conversion.has_backend, Unknown):
        return "unknown"
    return "ready" if it.conversion.has_backend else "missing"
