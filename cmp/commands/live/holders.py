"""Who holds a live object: its marks, weighed against what Helm, Argo CD and RBAC say.

Everyone who has left a mark is a holder in one of three states. `released` needs positive evidence; whatever could
not be read gives `unknown`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cmp.argocd.tracking import INSTANCE_LABELS
from cmp.clients.cluster import Object
from cmp.commands.live.applications import Argo
from cmp.commands.live.evidence import Unknown
from cmp.commands.live.marks import ARGO_MANAGER, Marks, same_app
from cmp.commands.live.releases import Releases
from cmp.commands.live.writers import Writers
from cmp.output.wording import listing

Kind = Literal["helm", "app", "kubectl", "operator"]
State = Literal["holds", "released", "unknown"]

# These run outside the cluster, where RBAC shows nothing of them.
_OUTSIDE = ("terraform", "tofu", "pulumi")


@dataclass(frozen=True)
class Holder:
    kind: Kind
    name: str
    """`namespace/name` of a release, an app's name, or else the field manager's."""
    state: State
    evidence: str
    is_gone: bool = False
    """It is released only in that no record of it was found."""

    @property
    def is_anonymous(self) -> bool:
        """Only the tool is known, from its field manager, and not which of its apps or releases it acted for."""
        return (self.kind, self.name) in (("helm", "helm"), ("app", ARGO_MANAGER))

    def __str__(self) -> str:
        if self.is_anonymous:
            return "Helm" if self.kind == "helm" else "an Argo CD app"
        return {"helm": "Helm release {}", "app": "app {}", "kubectl": "kubectl", "operator": "{}"}[self.kind].format(
            self.name
        )

    def to_json(self) -> Object:
        return {"kind": self.kind, "name": self.name, "state": self.state, "evidence": self.evidence}


@dataclass(frozen=True)
class Records:
    releases: Releases
    argo: Argo
    writers: Writers | Unknown = Unknown("only `cmp handover` checks whether it still runs")  # noqa: RUF009 (frozen)


def holders_of(marks: Marks, records: Records) -> list[Holder]:
    return [*_releases(marks, records.releases), *_apps(marks, records.argo), *_others(marks, records.writers)]


def _releases(marks: Marks, releases: Releases) -> Iterator[Holder]:
    holding = releases.holding(marks.key)
    for stored in holding:
        status = "" if stored.status == "deployed" else f" ({stored.status})"
        yield Holder("helm", str(stored.release), "holds", f"in the manifest of revision {stored.revision}{status}")
    release = marks.release
    if release and all(stored.release != release for stored in holding):
        if doubt := releases.doubt(release):
            yield Holder("helm", str(release), "unknown", doubt)
        else:
            gone = "no longer in its manifest" if release in releases.installed else "the release is gone"
            yield Holder("helm", str(release), "released", gone, release not in releases.installed)
    elif not release and not holding and any(manager.tool == "helm" for manager in marks.authors):
        if doubt := releases.doubt(None):
            yield Holder("helm", "helm", "unknown", doubt)
        else:
            yield Holder("helm", "helm", "released", "in no release's manifest, as when it comes from a chart's crds/")


def _apps(marks: Marks, records: Argo) -> Iterator[Holder]:
    applied = any(manager.tool == "argo" for manager in marks.authors)
    names = _app_names(marks, records, applied)
    for name in names:
        yield _app(name, marks, records)
    if applied and not names:
        if records.gap:
            yield Holder("app", ARGO_MANAGER, "unknown", records.gap)
        elif unsure := [app.name for app in records.apps if app.aims_here and not app.compared]:
            yield Holder("app", ARGO_MANAGER, "unknown", f"Argo CD has no current render of {listing(unsure)}")
        else:
            yield Holder("app", ARGO_MANAGER, "released", "no Application renders it")


def _app_names(marks: Marks, records: Argo, applied: bool) -> list[str]:
    names = [app.name for app in records.apps if app.aims_here and marks.key in app.intents]
    names += [marks.tracked_by, marks.owner if applied else ""]
    for key, value in records.tracking.labels_on(marks).items():
        # Charts set the usual key to the release's name, so that one names an app only where there is other evidence.
        ambiguous = key == INSTANCE_LABELS[0]
        unexplained = applied and records.gap and not (marks.release or marks.owner or marks.tracked_by)
        if not ambiguous or unexplained or ((applied or records.tracking.method == "label") and records.find(value)):
            names.append(value)
    unique: list[str] = []
    for name in filter(None, names):
        if name not in unique and ("_" in name or not any(same_app(name, known) for known in unique)):
            unique.append(name)
    return unique


def _app(name: str, marks: Marks, records: Argo) -> Holder:
    app = records.find(name)
    if app is None:
        if records.gap:
            return Holder("app", name, "unknown", records.gap)
        return Holder("app", name, "released", "the Application is gone", is_gone=True)
    intent = app.intents.get(marks.key)
    if intent == "applies":
        return Holder("app", name, "holds", "among the Application's resources")
    if not app.compared:
        return Holder("app", name, "unknown", "Argo CD has no current render of it")
    return Holder("app", name, "released", "rendered as a Skip object" if intent == "skips" else "no longer rendered")


def _others(marks: Marks, writers: Writers | Unknown) -> Iterator[Holder]:
    if kubectl := sorted({manager.name for manager in marks.authors if manager.tool == "kubectl"}):
        yield Holder("kubectl", "kubectl", "released", f"written by {', '.join(kubectl)}; nothing keeps it applied")
    for reference in marks.owner_references:
        yield Holder("operator", reference, "holds", "an ownerReference: it is deleted when that object is")
    for name in sorted({manager.name for manager in marks.authors if manager.tool == "other"}):
        if any(tool in name.lower() for tool in _OUTSIDE):
            yield Holder("operator", name, "unknown", "a field manager whose state is outside the cluster")
        elif isinstance(writers, Unknown):
            yield Holder("operator", name, "unknown", f"a field manager; {writers.reason}")
        elif able := writers.of(marks):
            yield Holder("operator", name, "unknown", f"a field manager, and {listing(able)} may still write it")
        else:
            yield Holder("operator", name, "released", "a field manager, but no running workload may write it")
