"""Picks, from a survey of Git, the apps that are aimed at a live cluster."""

from cmp.commands.live.standing import GitApp
from cmp.errors import StewardError, suggestion
from cmp.kube.resource import Resource
from cmp.repository.model import App, ClusterApps, Repository
from cmp.rewrite.draft import skip, to_patch


def choose_cluster(survey: Repository, wanted: str | None, server: str, context: str) -> ClusterApps | None:
    """Comparing a cluster with another's apps would call every CRD orphaned, so a doubt is an error."""
    names = [cluster.name for cluster in survey.clusters]
    if wanted is None and len(names) <= 1:
        return next(iter(survey.clusters), None)
    for cluster in survey.clusters:
        if wanted in (cluster.name, cluster.server) if wanted else server == cluster.server or context == cluster.name:
            return cluster
    if wanted:
        raise StewardError(f"--cluster {wanted} is no destination in this repository; {suggestion(wanted, names)}")
    raise StewardError(f"the repository deploys to {', '.join(names)}; say which of them {server} is with --cluster")


def git_apps(survey: Repository, cluster: ClusterApps | None) -> list[GitApp]:
    here = ("", cluster.name) if cluster else ("",)
    missed = [GitApp(gap.app, None) for gap in survey.failures if gap.cluster in here or cluster is None]
    return [*(_git_app(app, survey) for app in (cluster.apps if cluster else ())), *missed]


def _git_app(app: App, survey: Repository) -> GitApp:
    shipped = [item for item in app.contents.shipped if item.is_crd or item.is_namespace]
    resources = [
        _skipped(survey.resource(item)) if item.action == "skipped" else survey.resource(item)
        for item in shipped
        if item.action != "stripped"
    ]
    needs = [item.name for item in app.crds if item.action != "kept"]
    return GitApp(app.instance, resources, needs, app.policy, is_release=app.mode == "release")


def _skipped(resource: Resource) -> Resource:
    return resource.patched(to_patch(skip(resource, ""), resource.metadata))
