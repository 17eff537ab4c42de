"""The live objects that a sync with pruning would delete: tracked to the app, and absent from its render.

Annotations cannot be selected on, so this reads the metadata of every object in the cluster, as Argo CD does.
"""

from collections.abc import Collection
from dataclasses import dataclass

from cmp.documents import argo
from cmp.documents.document import Key
from cmp.edge.cluster import Cluster, Resource
from cmp.live.adopt.claim import App
from cmp.live.evidence import Progress, Unknown, ask_each
from cmp.live.marks import Marks
from cmp.live.stakes import listable_resources


@dataclass(frozen=True)
class Prunes:
    certain: list[Key]
    by_label: list[Key]
    """Pruned only if Argo CD tracks by label, which is not known."""
    unlisted: list[str]


def find_prunes(cluster: Cluster, app: App, rendered: Collection[Key], progress: Progress) -> Prunes:
    resources, unlisted = listable_resources(cluster)

    def exposed(resource: Resource) -> list[Marks]:
        found = map(Marks, cluster.items(resource, metadata_only=True))
        return [marks for marks in found if _is_exposed(marks, app) and marks.key not in rendered]

    candidates = []
    answers = ask_each("Looking for what a prune would delete", resources, exposed, progress)
    for resource, answer in zip(resources, answers, strict=True):
        if isinstance(answer, Unknown):
            unlisted.append(resource.plural)
        else:
            candidates += answer
    certain = sorted(marks.key for marks in candidates if app.tracks(marks))
    return Prunes(certain, sorted(marks.key for marks in candidates if not app.tracks(marks)), unlisted)


def _is_exposed(marks: Marks, app: App) -> bool:
    is_spared = (
        marks.owner_references
        or marks.has_option("Prune=false")
        or argo.HOOK in marks.annotations
        or argo.HELM_HOOK in marks.annotations
        or marks.labels.get(argo.MANAGED_BY) == argo.PLUGIN
    )
    return not is_spared and (app.tracks(marks) or app.instance in app.tracking.labels_on(marks).values())
