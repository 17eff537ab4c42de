"""Finds the live objects that a handover is about, and the new owner of each."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from cmp.argocd.tracking import AppRef
from cmp.clients.cluster import CRDS, NAMESPACES, ApiResource, Cluster
from cmp.commands.live.applications import LiveArgo
from cmp.commands.live.metadata import annotated_owner
from cmp.commands.live.owners import LiveOwner, declared_owners, rule_for
from cmp.commands.live.queries import Unknown, ask, ask_each
from cmp.errors import StewardError, suggestion
from cmp.kube.resource import Resource
from cmp.output.progress import Progress
from cmp.policy.model import Policy
from cmp.policy.patterns import is_literal

_PREFIXES = {
    **dict.fromkeys(("namespace", "namespaces", "ns"), NAMESPACES),
    **dict.fromkeys(("customresourcedefinition", "customresourcedefinition.apiextensions.k8s.io", "crd", "crds"), CRDS),
}


def select_objects(cluster: Cluster, patterns: Sequence[str], policy: Policy, progress: Progress) -> list[Resource]:
    """The objects that the patterns name, or with none, all to which the policy gives an owner."""
    wanted = [found for pattern in patterns for found in _matching(cluster, pattern)] or _in_policy(cluster, policy)
    wanted = list(dict.fromkeys(wanted))
    answers = ask_each("Reading", wanted, lambda item: cluster.get(*item), progress)
    selected = []
    for (resource, name), live in zip(wanted, answers, strict=True):
        if isinstance(live, Unknown):
            raise StewardError(f"cannot read {resource.kind}/{name}: {live.reason}")
        if live is None:
            raise StewardError(f"the cluster has no {resource.kind} '{name}'{_hint(cluster, name)}")
        selected.append(live)
    return selected


def new_owner(live: Resource, given: LiveOwner | None, policy: Policy, argo: LiveArgo, manager: str) -> LiveOwner:
    candidates = [given] if given else _owners_in_policy(live, policy, argo)
    if len(candidates) != 1:
        problem = "allows several owners for" if rule_for(live, policy) else "gives no owner to"
        raise StewardError(f"the policy {problem} {live.subject}; name the new one with --to")
    [owner] = candidates
    return replace(owner, manager=manager, is_exact=owner.is_exact or argo.has(owner.ref))


def _owners_in_policy(live: Resource, policy: Policy, argo: LiveArgo) -> list[LiveOwner]:
    rule = rule_for(live, policy)
    seen = [app.ref for app in argo.apps_here] or [AppRef.parse(annotated_owner(live))]
    return declared_owners(rule, policy, seen) if rule else []


def policy_agrees(live: Resource, owner: LiveOwner, policy: Policy) -> bool:
    """Whether the policy gives the object to this owner, or to nobody."""
    rule = rule_for(live, policy)
    if rule is None:
        return True
    return any(
        (found.kind, found.name) == (owner.kind, owner.name) for found in declared_owners(rule, policy, [owner.ref])
    )


def _matching(cluster: Cluster, pattern: str) -> list[tuple[ApiResource, str]]:
    prefix, slash, name = pattern.rpartition("/")
    is_glob = not is_literal(name)
    # A CRD's name always has a dot, and a Namespace's never does.
    resource = _PREFIXES.get(prefix.lower()) if slash else CRDS if is_glob or "." in name else NAMESPACES
    if resource is None or not name:
        raise StewardError(f"'{pattern}' is neither a CRD's name nor Namespace/NAME; `cmp adopt` takes other kinds")
    if not is_glob:
        return [(resource, name)]
    found = [(resource, each) for each in _names(cluster, resource) if fnmatchcase(each, name)]
    if not found:
        raise StewardError(f"no {resource.kind} in the cluster matches '{name}'")
    return found


def _in_policy(cluster: Cluster, policy: Policy) -> list[tuple[ApiResource, str]]:
    if not policy.owners:
        raise StewardError("name the CRDs to hand over, or run where a .cmp.yaml names their owners (or give --policy)")
    found = []
    if any(rule.crds for rule in policy.owners):
        found += [(CRDS, name) for name in _names(cluster, CRDS) if policy.owner_of_crd(name)]
    if any(rule.namespaces for rule in policy.owners):
        found += [(NAMESPACES, name) for name in _names(cluster, NAMESPACES) if policy.owner_of_namespace(name)]
    return found


def _names(cluster: Cluster, resource: ApiResource) -> list[str]:
    return [item.name for item in cluster.items(resource, metadata_only=True)]


def _hint(cluster: Cluster, name: str) -> str:
    names = ask(lambda: _names(cluster, CRDS))
    if isinstance(names, Unknown):
        return ""
    hint = suggestion(name, [known for known in names if known.partition(".")[0] == name] or names)
    return f"; {hint}" if len(hint) < 120 and names else ""
