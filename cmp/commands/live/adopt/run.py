"""Plans an adoption, and with `--apply` marks the objects. Nothing but their own metadata is ever written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.clients.cluster import Cluster, ClusterError, Object
from cmp.commands.live import rules
from cmp.commands.live.adopt import claim
from cmp.commands.live.adopt.claim import App
from cmp.commands.live.adopt.examine import examine, findings_of, key_of, look_up
from cmp.commands.live.adopt.model import Adoption, Item
from cmp.commands.live.adopt.prunes import Prunes, find_prunes
from cmp.commands.live.adopt.stages import propose_stages, resolve_only, risk_of
from cmp.commands.live.applications import read_argo
from cmp.commands.live.evidence import Progress, Unknown, ask_each
from cmp.commands.live.holders import Records
from cmp.commands.live.marks import Marks
from cmp.commands.live.releases import read_releases
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.output.wording import listing


@dataclass(frozen=True)
class Request:
    resources: Sequence[Resource]
    """The app's whole render, after the rewrite."""
    app: str
    instance: str
    namespace: str
    only: Sequence[str] = ()
    apply: bool = False
    take_ownership: bool = False
    tracking: str = ""
    spec: Object | None = None
    """The Application's spec from a file. Without one, that of the live Application is used, if there is one."""
    hub: Cluster | None = None


def adopt(cluster: Cluster, request: Request, progress: Progress) -> Adoption:
    argo_cd = read_argo(cluster, request.hub, request.tracking)
    live_app = argo_cd.find(request.instance)
    spec = request.spec or (live_app.spec if live_app else {})
    namespace = request.namespace or spec.get("destination", {}).get("namespace") or cluster.namespace
    instance = live_app.name if live_app and "_" not in request.instance else request.instance
    app = App(request.app, instance, namespace, argo_cd.tracking, spec)

    found = _look_up_all(cluster, request.resources, app, progress)
    homes = {release.namespace for item in found if item.live and (release := Marks(item.live).release)}
    records = Records(read_releases(cluster, homes, progress), argo_cd)
    answers = ask_each(
        "Dry runs", found, lambda item: examine(cluster, item, app, records, request.take_ownership), progress
    )
    items = [_or_unknown(item, answer) for item, answer in zip(found, answers, strict=True)]

    stages = propose_stages(items)
    only = resolve_only(request.only, stages, items, namespace)
    selected = [item for item in items if not only or selects(only, item.resource, namespace)]
    selected.sort(key=lambda item: -risk_of(item).score)
    # An object that is not synced has not been looked up, so its scope is unknown: both keys stand for it.
    rendered = {
        resource.key._replace(namespace=place)
        for resource in request.resources
        for place in ("", resource.namespace or namespace)
    }
    prunes = find_prunes(cluster, app, rendered, progress)
    findings = [finding for item in selected for finding in findings_of(item, app)]
    findings += [*_doubts(selected), *_prune_findings(prunes, app)]
    is_known = not prunes.unlisted and not prunes.by_label
    adoption = Adoption(app.name, selected, stages, only, prunes.certain, findings, is_known)
    if request.apply:
        _mark(cluster, adoption, app, records, progress)
    return adoption


def _look_up_all(cluster: Cluster, resources: Sequence[Resource], app: App, progress: Progress) -> list[Item]:
    synced = [resource for resource in resources if sync.is_applied(resource) and not is_ours(resource)]
    answers = ask_each("Reading", synced, lambda resource: look_up(cluster, resource, app), progress)
    items = [
        _or_unknown(Item(resource, key_of(resource, app), "unknown"), answer)
        for resource, answer in zip(synced, answers, strict=True)
    ]
    return list({item.key: item for item in items}.values())  # Of two copies, Argo CD applies the last.


def _or_unknown(item: Item, answer: Item | Unknown) -> Item:
    return replace(item, action="unknown", doubt=answer.reason) if isinstance(answer, Unknown) else answer


def _mark(cluster: Cluster, adoption: Adoption, app: App, records: Records, progress: Progress) -> None:
    def write(item: Item) -> None:
        def decide(live: Object) -> Object | None:
            marks = Marks(live)
            if marks.owner_references or not set(claim.rivals_for(marks, app, records)) <= set(item.rivals):
                raise ClusterError("somebody claimed it while this command ran")
            return claim.ownership(marks, app)

        if item.api:
            cluster.update(item.api, item.key.name, item.key.namespace, decide)

    wanted = [
        item
        for item in adoption.items
        if item.live and item.action in ("adopt", "change") and claim.ownership(Marks(item.live), app)
        if not (item.is_refused or item.is_generated or sync.is_hook(item.resource))
    ]
    adoption.marked = []
    for item, answer in zip(wanted, ask_each("Adopting", wanted, write, progress), strict=True):
        if isinstance(answer, Unknown):
            message = f"could not be marked: {answer.reason}; fix that and run again"
            adoption.findings.append(rules.ADOPT_FAILED.finding(str(item.key), message, [app.name]))
            adoption.failed = True
        else:
            adoption.marked.append(item.key)


def _doubts(items: Sequence[Item]) -> Iterator[Finding]:
    unread = [item for item in items if item.action == "unknown"]
    estimated = [item for item in items if item.doubt and item.action != "unknown"]
    for subject, effect, group in (
        ("live objects", "could not be read", unread),
        ("dry runs", "had no dry run, so their changes are estimates that leave out defaults and admission", estimated),
    ):
        if group:
            yield rules.UNKNOWN.finding(
                subject, f"{listing(str(item.key) for item in group)} {effect} ({group[0].doubt})"
            )


def _prune_findings(prunes: Prunes, app: App) -> Iterator[Finding]:
    fix = "render it, or remove its tracking"
    for key in prunes.certain:
        message = f"is tracked to {app.name} and not rendered, so a sync with pruning deletes it; {fix}"
        yield rules.ADOPT_DESTROY.finding(str(key), message, [app.name])
    for key in prunes.by_label:
        message = (
            f"has {app.name} as its instance label and is not rendered, so a prune deletes it if Argo CD tracks by "
            "label; say how it tracks with --tracking"
        )
        yield rules.ADOPT_DESTROY.finding(str(key), message, [app.name], severity="warning")
    if prunes.unlisted:
        message = f"cannot list {listing(prunes.unlisted)}, so whether a prune would delete any of those is unknown"
        yield rules.UNKNOWN.finding("prunes", message)
