"""Works out what a repository's policy must say because no render can know it. `cmp init` writes that.

That is little: another app's webhook on a built-in kind, an injector that is not in the table of kinds or that a
namespace asks for, and a place for the gate of an app that has no namespace of its own.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd.tracking import AppRef, control_namespace
from cmp.kube.resource import ResourceKey
from cmp.policy.waits import AwaitedObject, Wait
from cmp.repository.crds import ClusterCrds
from cmp.repository.model import App, Repository
from cmp.repository.needs import ClusterNeeds, Link, Need, comes_after

EVERY_APP = "*"
_DEFAULT = "default"


class WaitPlan(NamedTuple):
    waits: list[Wait]
    # By app, the `gate.namespace` that its policy lacks.
    gate_namespaces: Mapping[str, str]
    # The apps that either of those is for.
    apps: list[App]


def plan_waits(repository: Repository, clusters: Sequence[tuple[ClusterCrds, ClusterNeeds]]) -> WaitPlan:
    """Plan the waits of every cluster, and keep those of the policy that this cannot judge."""
    names, apps = policy_names(repository), dict[App, None]()
    everyone = all(_permits_a_gate(app, "", repository) for app in repository.apps)
    wanted: Counter[Wait] = Counter()
    namespaces: dict[str, set[str]] = {}
    for table, found in clusters:
        of_cluster = set()
        for need in found.needs:
            is_synced = need.consumer.manifest and need.provider.mode != "release"
            if is_synced and _permits_a_gate(need.consumer, "", repository):
                waits = set(_waits_for(need, table, names, everyone))
                of_cluster |= waits
                apps |= dict.fromkeys([need.consumer] if waits else [])
        wanted.update(of_cluster)
        for app, namespace in _gate_namespaces(table, found, repository).items():
            namespaces.setdefault(names[app], set()).add(namespace)
            apps[app] = None
    # A name has the same waits on every cluster, and an injector that one of them lacks would be awaited in vain.
    clusters_of = Counter(names.values())
    waits_everywhere = [wait for wait, count in wanted.items() if wait.kinds or count >= clusters_of[wait.apps[0]]]
    agreed = {
        name: places.pop() for name, places in sorted(namespaces.items()) if len(places) == 1 and "" not in places
    }
    return WaitPlan(join_waits([*waits_everywhere, *_kept(repository)]), agreed, list(apps))


def policy_name(app: App) -> str:
    return f"{app.ref.namespace}/{app.ref.name}".lstrip("/")


def policy_names(repository: Repository) -> dict[App, str]:
    """Name each app for a wait. A bare name means an app in any namespace, so one with a namesake gets its own."""
    elsewhere = {app.ref.name for app in repository.apps if app.ref.namespace}
    return {
        app: f"{app.ref.namespace or control_namespace()}/{app.ref.name}" if app.ref.name in elsewhere else app.ref.name
        for app in repository.apps
    }


def is_absent(name: str, repository: Repository) -> bool:
    """Whether no app has a name, whether or not it could be rendered."""
    refs = (*(app.ref for app in repository.apps), *(AppRef.parse(failure.app) for failure in repository.failures))
    return not any(ref.matches(name) for ref in refs)


def one_app_each(waits: Iterable[Wait]) -> set[Wait]:
    """Put waits in a form that can be compared, however their entries are split or sorted."""
    return {wait._replace(apps=(app,), kinds=tuple(sorted(wait.kinds))) for wait in waits for app in wait.apps}


def join_waits(waits: Iterable[Wait]) -> list[Wait]:
    """Make one entry for all the apps that wait in the same way. Each waits only for the kinds that it uses."""
    groups: dict[tuple[Wait, bool], list[Wait]] = {}
    for wait in waits:
        groups.setdefault((wait._replace(apps=(), kinds=()), bool(wait.kinds)), []).append(wait)
    joined = (
        key._replace(
            apps=tuple(sorted({app for wait in group for app in wait.apps})),
            kinds=tuple(sorted({kind for wait in group for kind in wait.kinds})),
        )
        for (key, _), group in groups.items()
    )
    return sorted(joined, key=str)


def _waits_for(need: Need, table: ClusterCrds, names: Mapping[App, str], for_everyone: bool) -> Iterator[Wait]:
    """A wait for a webhook on some kinds holds an app only while that is coming, so it can name every app."""
    consumer, provider = need.consumer, need.provider
    wait = Wait(names[provider], (names[consumer],))
    for link in need.links:
        requirement = link.needed.requirement
        if link.is_shown:
            continue
        if requirement.type == "webhook":
            apps = (EVERY_APP,) if for_everyone else wait.apps
            yield wait._replace(apps=apps, kinds=((requirement.group, requirement.kind),))
        elif comes_after(provider, consumer):
            continue  # the injector's app is not even created until this one is up
        elif requirement.type == "injector":
            yield wait._replace(injector=requirement.name, last=_provides_to(consumer, provider, table))
        else:
            plural = next(entry.plural for entry in table.crds if (entry.group, entry.kind) == requirement.target[:2])
            awaited = AwaitedObject(requirement.api_version, plural, requirement.name, requirement.namespace)
            yield wait._replace(objects=(awaited,), last=_provides_to(consumer, provider, table))


def _provides_to(app: App, other: App, table: ClusterCrds) -> bool:
    """Whether another app needs a kind that takes this one's pods: to install it, or to admit it."""
    used = {use[:2] for use in other.contents.uses}
    entries = (entry for entry in table.crds if (entry.group, entry.kind) in used and app in table.providers(entry))
    return any(app.contents.sync.webhooks or not entry.applied for entry in entries)


def _gate_namespaces(table: ClusterCrds, found: ClusterNeeds, repository: Repository) -> dict[App, str]:
    """Find a namespace, or "", for each app whose gate has none, or would go in one that another app creates."""
    wanted: dict[App, str] = {}
    for app in table.cluster.apps:
        if app.contents.sync.own_namespace is None and any(crd.action == "kept" for crd in app.crds):
            # For the guard of its CRDs.
            wanted[app] = app.namespace if app.creates_namespace(app.namespace) else _default_namespace(app, repository)
    for need in found.needs:
        app = need.consumer
        if need.provider.mode == "release":
            continue
        own = app.contents.sync.own_namespace
        if own is None and app.creates_namespace(app.namespace) and need.links:
            wanted[app] = app.namespace
        elif any(_takes_a_place(link, own) for link in need.links) and not need.is_ordered:
            wanted[app] = _default_namespace(app, repository)
    return {
        app: namespace
        for app, namespace in wanted.items()
        if app.manifest and not (app.contents.gate_namespace or repository.policy.settings_for(app.ref).gate.namespace)
    }


def _default_namespace(app: App, repository: Repository) -> str:
    is_known = app.project in (*repository.projects, _DEFAULT)
    return _DEFAULT if is_known and _permits_a_gate(app, _DEFAULT, repository) else ""


def _takes_a_place(link: Link, own_namespace: str | None) -> bool:
    """Whether only `gate.namespace` lets an app wait for something. With no other gate, so it is for any namespace."""
    requirement, app = link.needed.requirement, link.consumer
    if requirement.is_namespace:
        return requirement.name in (own_namespace, app.namespace) or not app.contents.uses
    return own_namespace is None and link.can_fail


def _permits_a_gate(app: App, namespace: str, repository: Repository) -> bool:
    project = repository.projects.get(app.project)
    return project is None or not project.change_to_permit(ResourceKey("", "ConfigMap", namespace, ""), app.namespace)


def _kept(repository: Repository) -> Iterator[Wait]:
    """Yield the policy's waits for a whole app, which only a person writes, and those of apps that were not seen."""
    may_hide_apps = repository.is_partial or any(not failure.cluster for failure in repository.failures)
    unrendered = [AppRef.parse(failure.app) for failure in repository.failures]
    for wait in one_app_each(repository.policy.waits or ()):
        names = [name for name in (*wait.apps, wait.provider) if name and name != EVERY_APP]
        if any(is_absent(name, repository) for name in names):
            is_kept = may_hide_apps
        else:
            is_kept = wait.is_for_the_app or any(ref.matches(name) for ref in unrendered for name in names)
        if is_kept:
            yield wait
