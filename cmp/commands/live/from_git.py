"""Picks the apps of a repository that deploy to a live cluster."""

from cmp.argocd.tracking import AppRef
from cmp.commands.live.live_crd import GitApp
from cmp.errors import StewardError, suggestion
from cmp.kube.resource import Resource
from cmp.repository.model import App, ClusterApps, Repository
from cmp.rewrite.draft import skip, to_patch


def choose_cluster(repository: Repository, wanted: str | None, server: str, context: str) -> ClusterApps | None:
    """The destination in Git that the live cluster is. It never guesses, as the wrong one would orphan every CRD."""
    names = [cluster.name for cluster in repository.clusters]
    if wanted is None and len(names) <= 1:
        return next(iter(repository.clusters), None)
    for cluster in repository.clusters:
        if wanted in (cluster.name, cluster.server) if wanted else server == cluster.server or context == cluster.name:
            return cluster
    if wanted:
        raise StewardError(f"--cluster {wanted} is no destination in this repository; {suggestion(wanted, names)}")
    raise StewardError(f"the repository deploys to {', '.join(names)}; say which of them {server} is with --cluster")


def git_apps(repository: Repository, cluster: ClusterApps | None) -> list[GitApp]:
    """The cluster's apps, and those that could not be rendered and may be its."""
    failed = [each for each in repository.failures if cluster is None or each.cluster in ("", cluster.name)]
    rendered = [_git_app(app, repository) for app in (cluster.apps if cluster else ())]
    return [*rendered, *(GitApp(AppRef.parse(each.app), None) for each in failed)]


def _git_app(app: App, repository: Repository) -> GitApp:
    shipped = [item for item in app.contents.shipped if item.is_crd or item.is_namespace]
    resources = [
        _skipped(repository.resource(item)) if item.action == "skipped" else repository.resource(item)
        for item in shipped
        if item.action != "stripped"
    ]
    needs = [item.name for item in app.crds if item.action != "kept"]
    return GitApp(app.ref, resources, needs, app.policy, is_release=app.mode == "release")


def _skipped(resource: Resource) -> Resource:
    return resource.patched(to_patch(skip(resource, ""), resource.metadata))
