"""An object's rightful owner, from `--to` or the policy, and how to recognise it among the object's holders."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from cmp.argocd.tracking import AppRef
from cmp.commands.live.holders import Holder
from cmp.commands.live.marks import Manager, Marks, ReleaseName, same_app
from cmp.errors import StewardError, suggestion
from cmp.kube import fields
from cmp.policy.model import OwnerRule, Policy

Kind = Literal["app", "helm", "external", "operator"]
KINDS = ("app", "helm", "external", "operator")

_NAME = re.compile(r"[a-z0-9]([-._a-z0-9]*[a-z0-9])?")
_BUNDLES = ("bundle", "crd-bundle")


@dataclass(frozen=True)
class Owner:
    kind: Kind
    name: str
    namespace: str = ""
    """A Helm release's."""
    manager: str = ""
    """The field manager that an external owner applies with, where its name does not tell."""

    def __str__(self) -> str:
        if self.kind == "helm":
            return f"Helm release {self.release}"
        return {"app": "app {}", "operator": "the operator of {}", "external": "{}"}[self.kind].format(self.name)

    @property
    def release(self) -> ReleaseName | None:
        return ReleaseName(self.namespace, self.name) if self.kind == "helm" else None

    def is_holder(self, holder: Holder, marks: Marks) -> bool:
        if holder.kind == "helm":
            named = (holder.name, holder.name.partition("/")[2])
            return holder.name == str(self.release) or (self.kind == "external" and self.name in named)
        if holder.kind == "app":
            return self.kind == "app" and same_app(holder.name, self.name)
        if holder.kind == "kubectl":
            return all(self.is_manager(manager) for manager in marks.authors if manager.tool == "kubectl")
        return self.kind == "operator" or any(m.name == holder.name and self.is_manager(m) for m in marks.authors)

    def is_manager(self, manager: Manager) -> bool:
        """Whether the owner writes under this name. Helm's and Argo CD's names are shared by all that they manage."""
        if manager.name == self.manager:
            return True
        if self.kind == "operator":
            return manager.tool == "other"
        if self.kind != "external":
            return False
        bundle = manager.applies and (manager.name in ("kubectl", *_BUNDLES) or manager.name.startswith("crd-steward"))
        return bundle or (manager.tool in ("other", "kubectl") and manager.name.lower().startswith(self.name.lower()))


def parse_owner(text: str, policy: Policy) -> Owner:
    """`KIND:NAME`, or a bare name: what the policy calls so, or else an app."""
    kind, colon, name = text.strip().partition(":")
    if not colon:
        return _bare(kind, policy)
    if kind not in KINDS:
        raise StewardError(f"--to {text}: '{kind}' is no kind of owner; {suggestion(kind, KINDS)}")
    if kind == "helm":
        namespace, _, name = name.partition("/")
        if not (_NAME.fullmatch(namespace) and _NAME.fullmatch(name)):
            raise StewardError(f"--to {text}: name a Helm release as helm:NAMESPACE/RELEASE")
        return Owner("helm", name, namespace)
    if not name or (kind != "external" and not _NAME.fullmatch(name)):
        raise StewardError(f"--to {text}: '{name}' is not the name of an app")
    return Owner(cast(Kind, kind), name)


def rule_for(marks: Marks, policy: Policy) -> OwnerRule | None:
    name = marks.key.name
    return policy.owner_of_crd(name) if marks.is_crd else policy.owner_of_namespace(name)


def declared_owners(rule: OwnerRule, policy: Policy, apps: list[str]) -> list[Owner]:
    """Whom a rule may mean. Its globs and lists name one app per cluster, so `apps`, those seen here, narrow them."""
    if rule.kind == "external":
        text = rule.names[0]
        return [parse_owner(text, policy) if text.startswith("helm:") else Owner("external", text)]
    seen = [app for app in dict.fromkeys(apps) if app and rule.is_app(AppRef.parse(app.rpartition("_")[2]))]
    names = seen or [name for name in rule.names if _NAME.fullmatch(name)]
    if rule.kind == "operator":
        return [Owner("operator", name) for name in names or rule.names]
    return [_release(name, policy) or Owner("app", name) for name in names]


def _bare(name: str, policy: Policy) -> Owner:
    if not name:
        raise StewardError("--to needs the new owner's name")
    for rule in policy.owners:
        if name in rule.names and rule.kind != "app":
            return Owner(rule.kind, name)
    is_app = _NAME.fullmatch(name) and (name not in _BUNDLES or any(name in rule.names for rule in policy.owners))
    return _release(name, policy) or Owner("app" if is_app else "external", name)


def _release(name: str, policy: Policy) -> Owner | None:
    for release in policy.releases:
        if release.spec.get("name") == name:
            return Owner("helm", name, fields.string(release.spec, "namespace") or "default")
    return None
