"""What goes along with a workload or an installer that moves, although nothing shows that it is needed.

No list of what an operator reads is complete, and one object left behind can hang the sync. So everything goes along
that cannot block a wave and does not itself wait for something.
"""

from collections.abc import Collection, Iterable, Iterator

from cmp.argocd import sync
from cmp.kube.kinds import ADMISSION, BUILTIN_NAMESPACES
from cmp.kube.rbac import CREATE, RBAC
from cmp.kube.resource import CRD, Resource
from cmp.rewrite.app import RenderedApp

# Argo CD applies these ahead of the webhook configurations of their wave, and a webhook's server may need any of them.
SETTINGS = frozenset(
    [("", kind) for kind in ("ConfigMap", "LimitRange", "PersistentVolume", "ResourceQuota", "Secret")]
    + [("", kind) for kind in ("Namespace", "Service", "ServiceAccount")]
    + [(RBAC, kind) for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")]
    + [CRD, ("networking.k8s.io", "NetworkPolicy"), ("policy", "PodSecurityPolicy"), ("storage.k8s.io", "StorageClass")]
)


def companions(candidates: Iterable[Resource], moved: Collection[Resource], app: RenderedApp) -> Iterator[Resource]:
    """The `candidates`, which wait for nothing in this render, that can safely join the first of `moved`."""
    groups, namespaces = {each.group for each in moved}, set(map(app.index.namespace_of, moved))
    for each in candidates:
        has_namespace = app.index.namespace_of(each) in namespaces or not may_lack_namespace(each, app)
        if each.is_crd or (has_namespace and _cannot_block(each, app) and _is_served(each, groups, app)):
            yield each


def _cannot_block(resource: Resource, app: RenderedApp) -> bool:
    """A webhook or an admission policy has no health check, but could refuse the very objects that moved.

    A custom resource that is a hook is there to run at its own time.
    """
    is_task = resource.group_kind in app.providers and sync.is_hook(resource)
    return resource.group != ADMISSION and not is_task and not app.kinds.has_health_check(resource)


def _is_served(resource: Resource, moved_groups: Collection[str], app: RenderedApp) -> bool:
    """Whether its kind exists from the start, and is no operator's own in this render.

    Argo CD's dry run proves that for a foreign kind, unless it is skipped. A moved resource vouches for its group.
    """
    provider = app.providers.get(resource.group_kind)
    if provider is None:
        return True
    is_proven = provider.source == "unknown" and not sync.has_sync_option(resource, sync.SKIP_DRY_RUN)
    is_served = is_proven or provider.source == "rendered" or provider.group in moved_groups
    return is_served and not app.controllers(provider.group)


def may_lack_namespace(resource: Resource, app: RenderedApp) -> bool:
    """Whether its namespace is neither rendered, nor the destination, nor one that every cluster has."""
    name = app.index.namespace_of(resource)
    is_there = name in ("", app.index.default_namespace, *BUILTIN_NAMESPACES)
    return not is_there and app.index.find("", "Namespace", "", name) is None


def namespace_creators(app: RenderedApp) -> list[Resource]:
    """The workloads that may create namespaces."""
    able = app.index.rbac.who_can(CREATE, "", "namespaces")
    return list(dict.fromkeys(workload.resource for workload, grant in able if not grant.namespace))
