"""Checks requirements against a live cluster, and says why each that is missing is so."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from cmp.argocd.status import AppStatus
from cmp.argocd.tracking import AppRef, control_namespace
from cmp.clients.cluster import APPLICATIONS, ApiResource, Cluster, ForbiddenError
from cmp.dependencies.model import Requirement
from cmp.kube import admission
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import ResourceKey
from cmp.readiness.questions import (
    AdmissionWebhooks,
    Ask,
    ConversionWebhook,
    Fields,
    IsThere,
    NamespaceLabels,
    ServedKinds,
    ServiceFault,
    StoredVersions,
    Webhook,
)


class Missing(NamedTuple):
    """A requirement that is not met. `why` may name other projects' objects, so it is not for a tenant's eyes."""

    requirement: Requirement
    why: str
    # The object at fault, by which the app that ships it can be found.
    key: ResourceKey | None = None
    # If that is a webhook, what is wrong with it.
    webhook_fault: str = ""


class Readiness(NamedTuple):
    missing: list[Missing]
    # What the app's project, or our own rights, did not let us look at.
    unchecked: list[Requirement]


class _NotPermitted(Exception):
    """The requirement names a namespace outside the app's project."""


# Says what of a requirement is still coming: an app, or the webhook configurations that one will register.
Coming = Callable[[Requirement], Collection[ResourceKey]]


def check_now(cluster: Cluster, requirement: Requirement) -> Readiness:
    """Check one requirement, with no memory and no project."""

    def unsettled(needed: Requirement) -> list[ResourceKey]:
        ref = AppRef.parse(needed.name)
        if needed.type != "app":
            return []
        live = cluster.get(APPLICATIONS, ref.name, ref.namespace or control_namespace())
        return [] if live and AppStatus.from_object(live.data).is_settled else [needed.target]

    return Checker(lambda question: question.ask(cluster), lambda _: True, unsettled).check([requirement])


class Checker:
    """`permits` says which namespaces may be looked into."""

    def __init__(self, ask: Ask, permits: Callable[[str], bool], coming: Coming) -> None:
        self._ask, self._permits, self._coming = ask, permits, coming

    def check(self, requirements: Sequence[Requirement]) -> Readiness:
        readiness = Readiness([], [])
        for requirement in requirements:
            try:
                if missing := next(self._faults(requirement, requirements), None):
                    readiness.missing.append(missing)
            except (_NotPermitted, ForbiddenError):
                readiness.unchecked.append(requirement)
        return readiness

    def _faults(self, requirement: Requirement, others: Sequence[Requirement]) -> Iterator[Missing]:
        if requirement.type == "app":
            yield from (Missing(requirement, "it is not Synced and Healthy") for _ in self._coming(requirement))
            return
        if requirement.type == "migration":
            if requirement.version in self._ask(StoredVersions(requirement.name)):
                yield Missing(requirement, "that version is still stored")
            return
        if requirement.type in ("webhook", "injector"):
            yield from self._of_service(requirement, others)
            return
        if requirement.namespace and not self._permits(requirement.namespace):
            raise _NotPermitted
        resource = self._served(requirement)
        if resource is None:
            # Fields and webhooks matter only once the kind is there, which is a requirement of its own.
            if requirement.type in ("kind", "object"):
                yield Missing(requirement, "the kind is not served")
        elif requirement.type == "field":
            yield from self._of_field(requirement, resource)
        elif requirement.type == "webhooks":
            yield from self._of_webhooks(requirement, resource)
        elif requirement.type == "object":
            yield from self._of_object(requirement, resource)

    def _served(self, requirement: Requirement) -> ApiResource | None:
        served = self._ask(ServedKinds(requirement.group, requirement.version))
        is_plural_allowed = requirement.type == "object"
        for resource in served:
            if requirement.kind == resource.kind or (is_plural_allowed and requirement.kind == resource.plural):
                return resource
        return None

    def _of_field(self, requirement: Requirement, resource: ApiResource) -> Iterator[Missing]:
        fields = self._ask(Fields(_crd_name(resource), resource.version))
        for name in requirement.name.split("."):
            if fields is None:
                return
            if name not in fields:
                yield Missing(requirement, "the CRD lacks that field")
                return
            fields = fields[name]

    def _of_object(self, requirement: Requirement, resource: ApiResource) -> Iterator[Missing]:
        if resource.namespaced and not requirement.namespace:
            raise _NotPermitted
        namespace = requirement.namespace if resource.namespaced else ""
        if not self._ask(IsThere(resource, namespace, requirement.name, requirement.condition)):
            key = ResourceKey(resource.group, resource.kind, namespace, requirement.name)
            yield Missing(requirement, f"it is not {requirement.condition or 'there'}", key)

    def _of_webhooks(self, requirement: Requirement, resource: ApiResource) -> Iterator[Missing]:
        configurations = self._ask(AdmissionWebhooks())
        for key in self._coming(requirement):
            if key not in configurations:
                yield Missing(requirement, f"{key} is not registered yet", key)
        admitting = (webhook for webhooks in configurations.values() for webhook in webhooks)
        refusing = [webhook for webhook in admitting if self._would_refuse(webhook, resource, requirement.namespace)]
        yield from self._not_working(requirement, [*refusing, *self._conversion(resource)])

    def _of_service(self, requirement: Requirement, others: Sequence[Requirement]) -> Iterator[Missing]:
        webhooks = [webhook for found in self._ask(AdmissionWebhooks()).values() for webhook in found]
        if requirement.type == "webhook" and not any(webhook.is_named(requirement.name) for webhook in webhooks):
            kinds = filter(None, (self._served(other) for other in others if other.type in ("kind", "webhooks")))
            webhooks = [webhook for resource in kinds for webhook in self._conversion(resource)]
        named = [webhook for webhook in webhooks if webhook.is_named(requirement.name)]
        if requirement.type == "injector" and ":" not in requirement.name:
            # Several operators can use one name. Any that works will do, as of two revisions of a mesh.
            faults = [list(self._not_working(requirement, [webhook])) for webhook in named]
            yield from min(faults, key=len, default=[Missing(requirement, "no such webhook is registered")])
        elif named:
            # A validating webhook that fails open is harmless with no CA, and some are left so.
            needed = [
                one for one in named if one.owner.kind.startswith("Mutating") or not admission.fails_open(one.spec)
            ]
            yield from self._not_working(requirement, needed)
        else:
            yield Missing(requirement, "no webhook is registered for that Service")

    def _would_refuse(self, webhook: Webhook, resource: ApiResource, namespace: str) -> bool:
        """Whether the webhook refuses such an object while it is down. A gate holds no labels, so it has none."""
        rules = admission.rules_for(webhook.spec, resource.group, [resource.plural], "CREATE", "UPDATE")
        if not rules or admission.fails_open(webhook.spec):
            return False
        is_selective = resource.namespaced and namespace and webhook.spec.get("namespaceSelector")
        labels = self._ask(NamespaceLabels(namespace)) if is_selective else {}
        place = namespace if resource.namespaced else None
        return admission.sees(
            webhook.spec, admission.Request(resource.group, (resource.plural,), resource.version, {}, place, labels)
        )

    def _conversion(self, resource: ApiResource) -> list[Webhook]:
        webhook = None if is_builtin(resource.group) else self._ask(ConversionWebhook(_crd_name(resource)))
        return [webhook] if webhook else []

    def _not_working(self, requirement: Requirement, webhooks: Iterable[Webhook]) -> Iterator[Missing]:
        for webhook in webhooks:
            if not webhook.has_ca:
                yield Missing(requirement, f"{webhook.owner} has no CA", webhook.owner, "has no CA")
            elif fault := self._ask(ServiceFault(webhook.service)):
                yield Missing(requirement, f"the Service {webhook.service} {fault}", webhook.owner, fault)


def _crd_name(resource: ApiResource) -> str:
    return f"{resource.plural}.{resource.group}"
