"""The live objects that a sync with pruning would delete: tracked to the app, and absent from its render.

Annotations cannot be selected on, so this reads the metadata of every object in the cluster, as Argo CD does.
"""

from collections.abc import Collection
from dataclasses import dataclass

from cmp.argocd import sync
from cmp.argocd.plugin import MANAGED_BY, PLUGIN_NAME
from cmp.clients.cluster import ApiResource, Cluster
from cmp.commands.live.adopt.claim import App
from cmp.commands.live.evidence import Progress, Unknown, ask_each
from cmp.commands.live.marks import Marks
from cmp.commands.live.stakes import listable_resources
from cmp.kube.resource import ResourceKey


@dataclass(frozen=True)
class Prunes:
    certain: list[ResourceKey]
    by_label: list[ResourceKey]
    """Pruned only if Argo CD tracks by label, which is not known."""
    unlisted: list[str]


def find_prunes(cluster: Cluster, app: App, rendered: Collection[ResourceKey], progress: Progress) -> Prunes:
    resources, unlisted = listable_resources(cluster)

    def exposed(resource: ApiResource) -> list[Marks]:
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
        or sync.HOOK in marks.annotations
        or sync.HELM_HOOK in marks.annotations
        or marks.labels.get(MANAGED_BY) == PLUGIN_NAME
    )
    return not is_spared and (app.tracks(marks) or app.instance in app.tracking.labels_on(marks).values())
