"""One live CRD or Namespace beside what Git says of it: all that the audit's checks may look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.commands.live.evidence import Unknown
from cmp.commands.live.holders import Holder, Records, holders_of
from cmp.commands.live.marks import Marks, same_app
from cmp.commands.live.owners import Owner, declared_owners, rule_for
from cmp.commands.live.stakes import Conversion
from cmp.kube import fields
from cmp.kube.resource import Resource, ResourceKey
from cmp.policy.model import OwnerRule, Policy


class GitApp(NamedTuple):
    """An app, or a Helm release from the policy, that Git aims at the cluster."""

    name: str
    resources: Sequence[Resource] | None
    """Its CRDs and Namespaces as they are applied, Skip objects included. None when it could not be rendered."""
    needs: Sequence[str] = ()
    """The CRDs that it strips or requires."""
    policy: Policy | None = None
    is_release: bool = False


class Git:
    def __init__(self, apps: Sequence[GitApp], policy: Policy) -> None:
        self.apps = apps
        self.policy = policy
        self.missed = [app.name for app in apps if app.resources is None]
        self.copies: dict[ResourceKey, list[tuple[GitApp, Resource]]] = {}
        for app in apps:
            for resource in app.resources or ():
                if resource.is_crd or resource.is_namespace:
                    self.copies.setdefault(resource.key._replace(namespace=""), []).append((app, resource))

    def app(self, name: str, *, is_release: bool = False) -> GitApp | None:
        return next((app for app in self.apps if app.is_release == is_release and same_app(app.name, name)), None)

    def copy_in(self, app: GitApp, key: ResourceKey) -> Resource | None:
        return next((resource for shipper, resource in self.copies.get(key, []) if shipper is app), None)


@dataclass(frozen=True)
class Standing:
    marks: Marks
    git: Git
    records: Records
    objects: int | Unknown
    conversion: Conversion | None = None

    @cached_property
    def holders(self) -> list[Holder]:
        return holders_of(self.marks, self.records)

    @cached_property
    def shipped(self) -> list[tuple[GitApp, Resource]]:
        """The copies in Git that get applied."""
        return [(app, copy) for app, copy in self.git.copies.get(self.marks.key, []) if sync.is_applied(copy)]

    @cached_property
    def policy(self) -> Policy:
        """The repository's, unless only the policy beside some app that deals with the object has a rule for it."""
        involved = [app for app, _ in self.git.copies.get(self.marks.key, [])]
        involved += [app for app in self.git.apps if self.marks.key.name in app.needs]
        policies = [self.git.policy, *(app.policy for app in involved if app.policy)]
        return next((policy for policy in policies if rule_for(self.marks, policy)), self.git.policy)

    @cached_property
    def rule(self) -> OwnerRule | None:
        return rule_for(self.marks, self.policy)

    @cached_property
    def owners(self) -> list[Owner]:
        """Who may hold it: those that the rule names, or without one, those that ship it."""
        if self.rule is None:
            return [self._as_owner(app) for app, _ in self.shipped]
        seen = [app.name for app in self.git.apps] + [app.name for app in self.records.argo.apps if app.aims_here]
        seen += [holder.name for holder in self.holders if holder.kind == "app" and not holder.is_anonymous]
        return declared_owners(self.rule, self.policy, seen) or [Owner("app", self.rule.label)]

    @cached_property
    def rivals(self) -> list[Holder]:
        """The holders that are not its owner, whatever their state."""
        if not self.owners:
            return []
        return [
            holder for holder in self.holders if not any(owner.is_holder(holder, self.marks) for owner in self.owners)
        ]

    @cached_property
    def owners_copy(self) -> tuple[GitApp, Resource] | None:
        copies = [
            (app, copy) for app, copy in self.shipped if self.rule is None or self.rule.is_app(AppRef.parse(app.name))
        ]
        return copies[0] if len(copies) == 1 else None

    @cached_property
    def tracked_to(self) -> dict[str, bool]:
        """The apps that could prune it, and for each whether that is certain or depends on the tracking method."""
        tracking = self.records.argo.tracking
        apps = dict.fromkeys(tracking.labels_on(self.marks).values(), tracking.method == "label")
        if self.marks.tracked_by and tracking.method != "label":
            apps[self.marks.tracked_by] = True
        return apps

    @property
    def stored_versions(self) -> list[str]:
        return fields.strings(self.marks.live, "status", "storedVersions")

    def _as_owner(self, app: GitApp) -> Owner:
        if not app.is_release:
            return Owner("app", app.name)
        named = declared_owners(OwnerRule("app", (app.name,)), self.git.policy, [app.name])
        return next((owner for owner in named if owner.kind == "helm"), Owner("external", app.name))
