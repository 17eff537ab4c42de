"""The Applications that one file stands for, without a search for those of the whole repository."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cmp.argocd.application import Application, read_argo_objects
from cmp.argocd.appset.expand import expand, uses_clusters
from cmp.argocd.clusters import ArgoCluster
from cmp.argocd.tracking import AppRef
from cmp.clients.files import read_bytes, read_stdin
from cmp.errors import StewardError
from cmp.output.wording import listing
from cmp.repository.application_sets import helm_template, open_tree
from cmp.repository.discover.scan import scan
from cmp.repository.files import list_files
from cmp.source.repositories import Repositories

_NAMES_TO_CHOOSE_FROM = 30


def applications_of(
    manifest: dict[str, Any], origin: str, repositories: Repositories, clusters: Sequence[ArgoCluster] | None
) -> tuple[list[Application], list[str]]:
    """An Application, or those that a set generates, and why each of its other generators fails.

    Without `clusters`, they are the cluster Secrets in the checkout.
    """
    if manifest["kind"] == "Application":
        return [Application.from_object(manifest, origin)], []
    if clusters is None and (root := repositories.checkout) and uses_clusters(manifest.get("spec")):
        clusters = scan(root, list_files(root)).found.clusters or None
    generated, failures = expand(manifest, helm_template, partial(open_tree, repositories), clusters)
    return [Application.from_object(each.application, origin) for each in generated], failures


def read_application(
    file: str, name: str | None, repositories: Repositories, clusters: Sequence[ArgoCluster] | None
) -> Application:
    """The one Application that a file (`-` is stdin) holds or generates, or the one of them that `name` picks."""
    origin = "stdin" if file == "-" else file
    manifests = read_argo_objects(read_stdin() if file == "-" else read_bytes(Path(file)), origin)
    results = [applications_of(manifest, origin, repositories, clusters) for manifest in manifests]
    found = [app for apps, _ in results for app in apps]
    failures = "".join(f". In its ApplicationSet, {reason}" for _, reasons in results for reason in reasons)
    if not found:
        raise StewardError(f"{origin} holds no Application, and generates none{failures}")
    chosen = [app for app in found if name is None or is_called(app, name)]
    if len(chosen) != 1:
        names = listing((app.ref.instance for app in found), _NAMES_TO_CHOOSE_FROM)
        raise StewardError(f"{origin} holds {names}. Choose one with --app NAME{failures}")
    return chosen[0]


def is_called(app: Application, name: str) -> bool:
    return AppRef.parse(name) in (AppRef(app.name), AppRef(app.name, app.namespace))
