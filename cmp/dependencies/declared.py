"""Turns the policy's `waits` into dependencies. They add what no manifest shows."""

from collections.abc import Callable, Collection, Iterator

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import named_after
from cmp.dependencies.model import OUTSIDE, Dependency, Effect, Evidence, Requirement
from cmp.dependencies.provided import essential, provided
from cmp.dependencies.secrets import Producers
from cmp.kube.crd import plurals
from cmp.kube.resource import Resource
from cmp.policy.waits import AwaitedObject, Wait

# Gives some objects, and all that they need in turn.
WithNeeds = Callable[[Collection[Resource]], set[Resource]]


def declared(app: AppObjects, producers: Producers, with_needs: WithNeeds) -> Iterator[Dependency]:
    """Yield the dependencies of each wait. The pod network never waits, nor with `last` what the app provides."""
    if not app.waits:
        return
    network, all_provided = with_needs(essential(app)), with_needs(provided(app))
    for wait in app.waits:
        yield from _for_kinds(wait, all_provided, app)
        spared = all_provided if wait.last else network
        if wait.is_for_the_app:
            yield from _for_an_app(wait, spared, app)
        if wait.injector:
            needed = Requirement("injector", name=wait.injector, provider=wait.provider)
            yield from _holding(app.pod_templates, spared, Effect.SILENT, needed)
        if wait.webhook and not wait.kinds:
            needed = Requirement("webhook", name=wait.webhook, provider=wait.provider)
            yield from _holding(_running(app), spared, Effect.REFUSED, needed)
        for item in wait.objects:
            yield from _for_an_object(item, wait, spared, app, producers, with_needs)


def _for_kinds(wait: Wait, spared: Collection[Resource], app: AppObjects) -> Iterator[Dependency]:
    """Hold back the objects that meet a webhook, and the workloads that may watch a stripped CRD.

    A foreign kind itself needs no word here, since `resources.foreign_kinds` waits for it anyway.
    """
    for kind in wait.kinds:
        objects = app.index.by_kind.get(kind, [])
        if wait.webhook:
            needed = Requirement("webhook", name=wait.webhook, provider=wait.provider)
            is_foreign = kind in app.providers and not app.providers[kind].is_this_app
            yield from _holding(objects, () if is_foreign else spared, Effect.REFUSED, needed)
        elif kind not in app.providers or app.providers[kind].source == "rendered":
            yield from _holding(objects, spared, Effect.REFUSED, Requirement("webhooks", provider=wait.provider))
        if not objects and kind in app.crds.left_out:
            needed = Requirement("kind", kind[0], kind=kind[1], provider=wait.provider)
            yield from _holding([found.resource for found in app.index.long_running], spared, Effect.SILENT, needed)


def _for_an_app(wait: Wait, spared: Collection[Resource], app: AppObjects) -> Iterator[Dependency]:
    """Hold back all but CRDs and Namespaces. A parent that waits for its own child creates that first."""
    needed, name = Requirement("app", name=wait.provider), AppRef.parse(wait.provider).name
    children = tuple(child for child in app.index.of_kind(*sync.CHILD_APPS[0]) if child.name == name)
    candidates = [found for found in app.index.resources if not found.is_crd and not found.is_namespace]
    if children:
        candidates = [found for found in _running(app) if sync.step(found) >= sync.step(children[0])]
    for dependency in _holding(candidates, spared, Effect.REFUSED, needed):
        yield dependency._replace(providers=children, reason="is what the policy has this app wait for")


def _for_an_object(
    item: AwaitedObject,
    wait: Wait,
    spared: Collection[Resource],
    app: AppObjects,
    producers: Producers,
    with_needs: WithNeeds,
) -> Iterator[Dependency]:
    """Hold back what runs, and the PreSync hooks that read the object. Whatever makes it in this app comes first."""
    namespace = app.index.default_namespace if item.namespace == "" else item.namespace or ""
    group, _, version = item.api_version.rpartition("/")
    place = (group, version, item.plural, namespace, item.name)
    needed = Requirement("object", *place, item.condition, provider=wait.provider or OUTSIDE)
    is_secret = (group, item.plural) == ("", "secrets")
    own = [found for found in app.index.named(item.name) if found.group == group and item.plural in plurals(found.kind)]
    own += producers.certain("Secret", namespace, item.name) if is_secret else ()
    if is_secret and not own:  # the gate must not hold back what may make it. A database that spells it out reads it
        databases = [found for found in named_after([item.name], app) if app.kinds.of(found.group_kind).holds_data]
        own += [found for found in producers.by_their_fields(namespace, item.name) if "Secret" in found.kind]
        own += [] if own else [found for found in databases if item.name not in str(found.get("spec"))]
    hooks = [
        resource
        for resource, workload in app.pod_templates.items()
        if sync.step(resource).phase == sync.PRE_SYNC
        if wait.injector or (is_secret and any(found[:2] == ("Secret", item.name) for found in workload.references))
    ]
    for dependency in _holding([*hooks, *_running(app)], {*spared, *with_needs(own)}, Effect.REFUSED, needed):
        yield dependency._replace(providers=tuple(own), reason=f"makes {item.name}, for which the policy waits")


def _running(app: AppObjects) -> list[Resource]:
    """List the workloads, claims and custom resources, from the Sync phase on."""
    claims = app.index.of_kind("", "PersistentVolumeClaim")
    found = (*app.pod_templates, *claims, *(resource for kind in app.providers for resource in app.index.by_kind[kind]))
    return [resource for resource in dict.fromkeys(found) if sync.step(resource).phase != sync.PRE_SYNC]


def _holding(
    candidates: Collection[Resource], spared: Collection[Resource], effect: Effect, needed: Requirement
) -> Iterator[Dependency]:
    if dependents := tuple(resource for resource in candidates if resource not in spared):
        yield Dependency(dependents, (), effect, Evidence.DECLARED, "", needed)
