"""Plans an adoption, and with `--apply` marks the objects as the app's. Only their metadata is ever written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef
from cmp.clients.cluster import ApiResource, Cluster, ClusterError
from cmp.commands.live.adopt.checks import Adoption, Prunes
from cmp.commands.live.adopt.examine import PlannedObject, examine, look_up
from cmp.commands.live.adopt.ownership import AdoptingApp, adoption_patch, other_holders
from cmp.commands.live.adopt.stages import propose_stages, resolve_only, risk_of
from cmp.commands.live.applications import LiveArgo, read_argo
from cmp.commands.live.holders import ClusterRecords
from cmp.commands.live.queries import Unknown, ask_each
from cmp.commands.live.releases import read_releases
from cmp.commands.live.usage import listable_apis
from cmp.kube.fields import string
from cmp.kube.index import key_in_cluster
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.output.progress import Progress
from cmp.source.rendered import Rendered


@dataclass(frozen=True)
class AdoptionRequest:
    # The app's whole render, after the rewrite.
    resources: Sequence[Resource]
    app: AppRef
    destination: str
    only: Sequence[str] = ()
    apply: bool = False
    take_ownership: bool = False
    tracking: str = ""
    # The Application's spec from a file. Without one, that of the live Application is used, if there is one.
    spec: dict[str, Any] | None = None
    # The cluster where Argo CD runs, if it is another.
    argo_cluster: Cluster | None = None


def without_only(rendered: Rendered) -> Rendered:
    """The render without the plugin's parameter `only`, as stages are proposed over all of its objects."""
    parts = tuple(map(without_only, rendered.parts))
    return rendered._replace(steward=rendered.steward._replace(only=()), parts=parts)


def adopt(cluster: Cluster, request: AdoptionRequest, progress: Progress) -> Adoption:
    argo = read_argo(cluster, request.argo_cluster, request.tracking)
    app = _adopting_app(request, argo, cluster.namespace)
    found = _look_up_all(cluster, request.resources, app, progress)
    records = ClusterRecords(read_releases(cluster, (item.live for item in found if item.live), progress), argo)
    answers = ask_each(
        "Dry runs", found, lambda item: examine(cluster, item, app, records, request.take_ownership), progress
    )
    items = [_or_unknown(item, answer) for item, answer in zip(found, answers, strict=True)]

    stages = propose_stages(items)
    only = resolve_only(request.only, stages, items, app.destination)
    selected = [item for item in items if not only or selects(only, item.rendered, app.destination)]
    selected.sort(key=lambda item: -risk_of(item).score)
    adoption = Adoption(app.ref.name, selected, stages, only, _find_prunes(cluster, app, request.resources, progress))
    if request.apply:
        _mark(cluster, adoption, app, records, progress)
    return adoption


def _adopting_app(request: AdoptionRequest, argo: LiveArgo, default_namespace: str) -> AdoptingApp:
    """The app as the request gives it, completed from its live Application if there is one."""
    live = argo.find(request.app)
    spec = request.spec or (live.spec if live else {})
    destination = request.destination or string(spec, "destination", "namespace") or default_namespace
    return AdoptingApp(
        live.ref if live and not request.app.namespace else request.app, destination, argo.tracking, spec
    )


def _look_up_all(
    cluster: Cluster, resources: Sequence[Resource], app: AdoptingApp, progress: Progress
) -> list[PlannedObject]:
    synced = [resource for resource in resources if sync.is_applied(resource) and not is_ours(resource)]
    answers = ask_each("Reading", synced, lambda resource: look_up(cluster, resource, app), progress)
    items = [
        _or_unknown(PlannedObject(resource, key_in_cluster(resource, app.destination), "unknown"), answer)
        for resource, answer in zip(synced, answers, strict=True)
    ]
    return list({item.key: item for item in items}.values())  # Of two copies, Argo CD applies the last.


def _or_unknown(item: PlannedObject, answer: PlannedObject | Unknown) -> PlannedObject:
    return replace(item, action="unknown", unsure_because=answer.reason) if isinstance(answer, Unknown) else answer


def _find_prunes(cluster: Cluster, app: AdoptingApp, resources: Sequence[Resource], progress: Progress) -> Prunes:
    """Read the metadata of every object in the cluster, as Argo CD does: no query can select by annotation."""
    # An object that is not synced has not been looked up, so its scope is unknown: both keys stand for it.
    rendered = {each.key._replace(namespace=at) for each in resources for at in ("", each.namespace or app.destination)}

    def pruned(api: ApiResource) -> list[Resource]:
        others = (live for live in cluster.items(api, metadata_only=True) if live.key not in rendered)
        return [live for live in others if app.prune_risk(live).would_prune and not is_ours(live)]

    apis, unlisted = listable_apis(cluster)
    found = []
    for api, answer in zip(
        apis, ask_each("Looking for what a prune would delete", apis, pruned, progress), strict=True
    ):
        if isinstance(answer, Unknown):
            unlisted.append(api.plural)
        else:
            found += answer
    certain = {live.key for live in found if app.prune_risk(live).is_certain}
    return Prunes(sorted(certain), sorted(live.key for live in found if live.key not in certain), unlisted)


def _mark(cluster: Cluster, adoption: Adoption, app: AdoptingApp, records: ClusterRecords, progress: Progress) -> None:
    def write(item: PlannedObject) -> None:
        def decide(live: Resource) -> dict[str, Any] | None:
            if live.owner_references or not set(other_holders(live, app, records)) <= set(item.other_holders):
                raise ClusterError("it got another holder while this command ran")
            return adoption_patch(live, app)

        if item.api:
            cluster.update(item.api, item.key.name, item.key.namespace, decide)

    due = [
        item
        for item in adoption.objects
        if item.live and item.action in ("adopt", "change") and adoption_patch(item.live, app)
        if not (item.is_refused or item.is_generated or sync.is_hook(item.rendered))
    ]
    adoption.marked = []
    for item, answer in zip(due, ask_each("Adopting", due, write, progress), strict=True):
        if isinstance(answer, Unknown):
            adoption.failures[item.key] = answer.reason
        else:
            adoption.marked.append(item.key)
