"""Who should own a live object, as `--to` or the policy says, and how to recognise that owner among its holders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast, get_args

from cmp.argocd.plugin import PLUGIN_NAME
from cmp.argocd.tracking import AppRef
from cmp.commands.live.holders import Holder, defining_managers
from cmp.commands.live.releases import ReleaseName
from cmp.errors import StewardError, suggestion
from cmp.kube.fields import string
from cmp.kube.managed_fields import FieldManager
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule, Policy

LiveOwnerKind = Literal["app", "helm", "external", "operator"]

_NAME = re.compile(r"[a-z0-9]([-._a-z0-9]*[a-z0-9])?")
_BUNDLES = ("bundle", "crd-bundle")


@dataclass(frozen=True)
class LiveOwner:
    """One owner in one cluster. A policy's rule can stand for several, and for a Helm release."""

    kind: LiveOwnerKind
    name: str
    # The namespace of a Helm release.
    namespace: str = ""
    # The field manager that it applies with, if the user gave one.
    manager: str = ""
    # Whether a name with no namespace is known to mean the app in Argo CD's own, and so no tenant's of that name.
    is_exact: bool = False

    def __str__(self) -> str:
        if self.kind == "helm":
            return f"Helm release {self.release}"
        return {"app": "app {}", "operator": "the operator of {}", "external": "{}"}[self.kind].format(self.name)

    @property
    def release(self) -> ReleaseName | None:
        return ReleaseName(self.namespace, self.name) if self.kind == "helm" else None

    @property
    def ref(self) -> AppRef:
        """Its name, read as an app's."""
        return AppRef.parse(self.name)

    def is_app(self, app: AppRef | None) -> bool:
        if self.kind != "app" or app is None:
            return False
        return self.ref == app if self.is_exact and app.namespace else self.ref.may_be(app)

    def is_holder(self, holder: Holder, live: Resource) -> bool:
        """Whether this holder of the object is the owner."""
        if holder.kind == "helm":
            names = (holder.name, holder.name.partition("/")[2])
            return holder.name == str(self.release) or (self.kind == "external" and self.name in names)
        if holder.kind == "app":
            return self.is_app(holder.app)
        managers = defining_managers(live)
        if holder.kind == "kubectl":
            return all(self.is_manager(manager) for manager in managers if manager.tool == "kubectl")
        return self.kind == "operator" or any(each.name == holder.name and self.is_manager(each) for each in managers)

    def is_manager(self, manager: FieldManager) -> bool:
        """Whether the owner writes as this field manager. Helm's and Argo CD's serve every release or app, so never."""
        if manager.name == self.manager:
            return True
        if self.kind == "operator":
            return manager.is_controller
        if self.kind != "external":
            return False
        applies_bundles = manager.name in ("kubectl", *_BUNDLES) or manager.name.startswith(PLUGIN_NAME)
        has_its_name = manager.name.lower().startswith(self.name.lower())
        is_unshared = manager.is_controller or manager.tool == "kubectl"
        return (manager.applies and applies_bundles) or (is_unshared and has_its_name)


def parse_owner(text: str, policy: Policy) -> LiveOwner:
    """Read `KIND:NAME`, or a bare name. That is whatever the policy calls by the name, or else an app."""
    kind, colon, name = text.strip().partition(":")
    if not colon:
        return _named(kind, policy)
    if kind not in (kinds := get_args(LiveOwnerKind)):
        raise StewardError(f"--to {text}: '{kind}' is no kind of owner; {suggestion(kind, kinds)}")
    if kind == "helm":
        namespace, _, name = name.partition("/")
        if not (_NAME.fullmatch(namespace) and _NAME.fullmatch(name)):
            raise StewardError(f"--to {text}: name a Helm release as helm:NAMESPACE/RELEASE")
        return LiveOwner("helm", name, namespace)
    if not name or (kind != "external" and not _NAME.fullmatch(name)):
        raise StewardError(f"--to {text}: '{name}' is not the name of an app")
    return LiveOwner(cast(LiveOwnerKind, kind), name)


def rule_for(live: Resource, policy: Policy) -> OwnerRule | None:
    """The policy's rule for a CRD or a Namespace."""
    return policy.owner_of_crd(live.name) if live.is_crd else policy.owner_of_namespace(live.name)


def declared_owners(rule: OwnerRule, policy: Policy, apps: Iterable[AppRef]) -> list[LiveOwner]:
    """The owners that a rule may mean here. It can name another app in each cluster; `apps` are this one's."""
    if rule.kind == "external":
        text = rule.names[0]
        return [parse_owner(text, policy) if text.startswith("helm:") else LiveOwner("external", text)]
    seen = [app.instance for app in dict.fromkeys(apps) if rule.is_app(app)]
    names = seen or [name for name in rule.names if _NAME.fullmatch(name)]
    if rule.kind == "operator":
        return [LiveOwner("operator", name) for name in names or rule.names]
    is_exact = rule.from_administrator
    return [release_in_policy(name, policy) or LiveOwner("app", name, is_exact=is_exact) for name in names]


def release_in_policy(name: str, policy: Policy) -> LiveOwner | None:
    """The Helm release of this name under the policy's `releases`."""
    for release in policy.releases:
        if release.spec.get("name") == name:
            return LiveOwner("helm", name, string(release.spec, "namespace") or "default")
    return None


def _named(name: str, policy: Policy) -> LiveOwner:
    if not name:
        raise StewardError("--to needs the new owner's name")
    for rule in policy.owners:
        if name in rule.names and rule.kind != "app":
            return LiveOwner(rule.kind, name)
    is_app = _NAME.fullmatch(name) and (name not in _BUNDLES or any(name in rule.names for rule in policy.owners))
    return release_in_policy(name, policy) or LiveOwner("app" if is_app else "external", name)
