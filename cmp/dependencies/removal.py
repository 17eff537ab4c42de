"""Finds which of a parent's children must be deleted after which, going by the keys of their objects alone.

That is all that live Applications show. It proves no finalizer, but an order that is not needed costs nothing.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from cmp.argocd import sync
from cmp.graphs import components
from cmp.kube.crd import group_of
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import CRD, ResourceKey
from cmp.policy.kinds import KindTable

Child = TypeVar("Child", bound=Hashable)

_RUNNING = (("apps", "Deployment"), ("apps", "StatefulSet"))
_CLUSTER_RIGHTS = ("rbac.authorization.k8s.io", "ClusterRoleBinding")
# Stands for every operator, where nothing shows which one acts on a kind.
_OPERATOR = ("operator",)
# Stands for the agents that every pod needs, such as the network plugin's.
_NODE_AGENT = ("node agent",)


def outlivers(children: Mapping[Child, Collection[ResourceKey]], kinds: KindTable) -> dict[Child, set[Child]]:
    """Map each child, given with all the objects below it on one cluster, to the others that must outlive it."""
    offering: dict[tuple[str, ...], set[Child]] = {}
    for child, keys in children.items():
        for offer in _offers(keys, kinds):
            offering.setdefault(offer, set()).add(child)
    found = {}
    for child, keys in children.items():
        providers = set[Child]()
        for need in set(_needs(keys, kinds)):
            is_unclaimed = need[0] == "group" and need not in offering and child not in offering.get(_OPERATOR, ())
            candidates = offering.get(_OPERATOR if is_unclaimed else need, set())
            providers |= set() if child in candidates else candidates
        found[child] = providers
    return found


def lowered(
    outliving: Mapping[Child, Iterable[Child]], waves: Mapping[Child, int], movable: Collection[Child]
) -> dict[Child, int]:
    """Lower each movable child below all that it must outlive. Children that need each other are left as they are.

    >>> lowered({"shop": ["operator"], "operator": ["network"], "network": []}, {}, ["operator", "network"])
    {'operator': -1, 'network': -2}
    """
    new: dict[Child, int] = {}
    for group in reversed(list(components(outliving))):
        wave = min(new.get(child, waves.get(child, 0)) for child in group)
        for provider in (provider for child in group for provider in outliving[child] if provider not in group):
            if provider in movable and new.get(provider, waves.get(provider, 0)) >= wave:
                new[provider] = wave - 1
    return new


def _offers(keys: Collection[ResourceKey], kinds: KindTable) -> Iterator[tuple[str, ...]]:
    present = {key[:2] for key in keys}
    yield from (("kind", *kind) for kind in present)
    yield from (("namespace", key.name) for key in keys if key[:2] == ("", "Namespace"))
    is_running = not present.isdisjoint(_RUNNING)
    if is_running:
        yield from (("group", group_of(key.name)) for key in keys if key[:2] == CRD)
    if (is_running and _CLUSTER_RIGHTS in present) or any(kinds.of(kind).installs for kind in present):
        yield _OPERATOR
    if any(key[:3] == ("apps", "DaemonSet", "kube-system") for key in keys):
        yield _NODE_AGENT


def _needs(keys: Collection[ResourceKey], kinds: KindTable) -> Iterator[tuple[str, ...]]:
    yield from (("namespace", key.namespace) for key in keys)
    for kind in {key[:2] for key in keys}:
        yield from (("kind", *finalizer) for finalizer in kinds.finalizers(kind))
        if kind in _RUNNING:
            yield _NODE_AGENT
        elif not is_builtin(kind[0]) and kind not in sync.OWN_KINDS and not kinds.of(kind).observes:
            yield "group", kind[0]
