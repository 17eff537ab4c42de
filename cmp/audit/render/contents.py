"""Reduces a render to the facts that an audit needs. No CRD's schema is parsed here."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cmp.audit.model import Action, Contents, Origin, Shipped, Use, Writer
from cmp.documents import argo
from cmp.documents.document import Document, Key
from cmp.documents.fields import string
from cmp.documents.inventory import Inventory
from cmp.documents.kinds import is_builtin, is_cluster_scoped
from cmp.documents.rbac import Access
from cmp.findings import Finding
from cmp.ownership.companions import companions
from cmp.ownership.owners import prune_risk
from cmp.ownership.writers import crd_writers


class Part(NamedTuple):
    """One source of an app. For a native source the output is the plain render."""

    origin: Origin
    plain: Sequence[Document]
    output: Sequence[Document]
    findings: Sequence[Finding] = ()
    has_early_waves: bool = False


class Deployer(NamedTuple):
    """Who applies the objects, which decides when they would be deleted."""

    instance: str
    tracking: str
    is_helm: bool


def summarise(parts: Sequence[Part], deployer: Deployer, keep: Callable[[Document], str]) -> Contents:
    """`keep` stores a document's text and returns its digest."""
    applied = [document for part in parts for document in part.output if argo.is_applied(document)]
    theirs = [document for document in applied if not argo.is_ours(document)]
    shipped: dict[Key, Shipped] = {}
    for part in parts:
        for item in _shipped(part, deployer, keep):
            # Among sources the last copy wins, but one that was stripped is no copy.
            if item.action != "stripped" or item.key not in shipped:
                shipped[item.key] = item
    return Contents(
        shipped=tuple(shipped.values()),
        uses=tuple(_uses(theirs)),
        writers=tuple(_writers(theirs)),
        added=tuple(document.key for document in applied if argo.is_ours(document)),
        findings=tuple(finding for part in parts for finding in part.findings),
        objects=len({document.key for part in parts for document in part.plain}),
        has_early_waves=any(part.has_early_waves for part in parts),
    )


def _shipped(part: Part, deployer: Deployer, keep: Callable[[Document], str]) -> Iterator[Shipped]:
    output = _cluster_scoped(part.output)
    plain = {**output, **_cluster_scoped(part.plain)}  # a policy's CRD sources are in the output alone
    guarded = dict(companions(list(plain.values())))
    untemplated = set(_from_crds_folder(part.plain)) if deployer.is_helm else set()
    for key, before in plain.items():
        after = output.get(key)
        action: Action = "stripped" if after is None else "kept" if argo.is_applied(after) else "skipped"
        companion_of = tuple(crd.name for crd in guarded.get(before, ()))
        if not (before.is_crd or before.is_namespace or companion_of):
            if action == "kept":
                yield Shipped(key, action, "", part.origin)
            continue
        live = after or before
        options = [] if deployer.is_helm else argo.sync_options(live)
        helm_keeps = live.annotations.get(argo.HELM_RESOURCE_POLICY) == "keep"
        item = Shipped(
            key,
            action,
            keep(before),
            part.origin,
            companion_of=companion_of,
            is_hook=argo.is_hook(live),
            tracked_by="" if before in untemplated else _tracked_by(live, deployer),
            survives_prune=helm_keeps if deployer.is_helm else "Prune=false" in options,
            survives_app_deletion=helm_keeps or "Delete=false" in options,
        )
        yield _with_definition(item, before) if before.is_crd else item


def _cluster_scoped(documents: Sequence[Document]) -> dict[Key, Document]:
    return {item.key._replace(namespace=""): item for item in documents if is_cluster_scoped(*item.group_kind)}


def _with_definition(item: Shipped, crd: Document) -> Shipped:
    return item._replace(
        group=string(crd.get("spec", "group")),
        kind=string(crd.get("spec", "names"), "kind"),
        defines_cluster_scoped=crd.get("spec", "scope") == "Cluster",
    )


def _tracked_by(document: Document, deployer: Deployer) -> str:
    if argo.is_hook(document):
        return ""  # neither Helm nor Argo CD removes a hook that has left the render
    if deployer.is_helm:
        return "it is in the release's manifest"
    if not document.is_crd:
        return "Argo CD tracks all that it applies but CRDs"
    return prune_risk(document, deployer.instance, deployer.tracking)


def _from_crds_folder(documents: Sequence[Document]) -> Iterator[Document]:
    """Helm installs these once and never deletes them. It names a file only above the file's first object."""
    is_inside = False
    for document in documents:
        if source := helm_source(document):
            is_inside = "/crds/" in source and "/templates/" not in source
        if is_inside:
            yield document


def helm_source(document: Document) -> str:
    """The file that Helm says the object came from, starting with the chart's name."""
    head = document.before + document.text[:400]
    _, marker, rest = head.rpartition(b"# Source: ")
    return rest.split(b"\n")[0].strip().decode(errors="replace") if marker else ""


def _uses(documents: Sequence[Document]) -> Iterator[Use]:
    by_kind: dict[tuple[str, str], list[Document]] = {}
    for document in documents:
        if not is_builtin(document.group):
            by_kind.setdefault(document.group_kind, []).append(document)
    for (group, kind), objects in sorted(by_kind.items()):
        skips = all(argo.SKIP_DRY_RUN in argo.sync_options(item) for item in objects)
        yield Use(group, kind, tuple(sorted({item.name for item in objects})), min(map(argo.wave, objects)), skips)


def _writers(documents: Sequence[Document]) -> Iterator[Writer]:
    for found in crd_writers(Access(Inventory(documents))):
        yield Writer(
            str(found.workload.key), tuple(sorted(found.groups)), tuple(sorted(found.names)), (), found.is_hook
        )
