"""Puts a live CRD beside what Git says of it. This is all that the live audit's checks look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.commands.live.holders import ClusterRecords, Holder, holders_of
from cmp.commands.live.owners import LiveOwner, declared_owners, release_in_policy, rule_for
from cmp.commands.live.queries import Unknown
from cmp.commands.live.usage import WebhookStatus
from cmp.kube.fields import strings
from cmp.kube.resource import Resource, ResourceKey
from cmp.policy.model import OwnerRule, Policy


class GitApp(NamedTuple):
    """An app, or a Helm release from the policy, that Git deploys to the cluster."""

    ref: AppRef
    # Its CRDs and Namespaces as they are synced, Skip objects included. None when it could not be rendered.
    resources: Sequence[Resource] | None
    # The names of the CRDs that it strips or requires.
    needs: Sequence[str] = ()
    policy: Policy | None = None
    is_release: bool = False


class GitApps:
    """All that Git deploys to the cluster, with the repository's policy."""

    def __init__(self, apps: Sequence[GitApp], policy: Policy) -> None:
        self.apps = apps
        self.policy = policy
        self.unrendered = [app.ref.instance for app in apps if app.resources is None]
        # Each CRD and Namespace, as each app renders it.
        self.copies: dict[ResourceKey, list[tuple[GitApp, Resource]]] = {}
        for app in apps:
            for resource in app.resources or ():
                self.copies.setdefault(resource.key._replace(namespace=""), []).append((app, resource))

    def find(self, ref: AppRef, *, is_release: bool = False) -> GitApp | None:
        return next((app for app in self.apps if app.is_release == is_release and app.ref.may_be(ref)), None)

    def renders(self, ref: AppRef, key: ResourceKey, *, is_release: bool = False) -> bool | None:
        """Whether an app renders the object. None if Git has no such app, or it could not be rendered."""
        app = self.find(ref, is_release=is_release)
        if app is None or app.resources is None:
            return None
        return any(other is app for other, _ in self.copies.get(key, []))


@dataclass(frozen=True)
class LiveCrd:
    """A live CRD. A Namespace can have an owner too, so it is checked as one of these, with its objects uncounted."""

    resource: Resource
    git: GitApps
    records: ClusterRecords
    objects: int | Unknown
    conversion: WebhookStatus | None = None

    @property
    def subject(self) -> str:
        return self.resource.subject

    @property
    def stored_versions(self) -> list[str]:
        return strings(self.resource.data, "status", "storedVersions")

    @property
    def copies(self) -> list[tuple[GitApp, Resource]]:
        return self.git.copies.get(self.resource.key, [])

    @cached_property
    def applied_copies(self) -> list[tuple[GitApp, Resource]]:
        return [(app, copy) for app, copy in self.copies if sync.is_applied(copy)]

    @cached_property
    def owners_copy(self) -> tuple[GitApp, Resource] | None:
        """The copy in Git that the live object should equal, if there is just one."""
        copies = [(app, copy) for app, copy in self.applied_copies if self.rule is None or self.rule.is_app(app.ref)]
        return copies[0] if len(copies) == 1 else None

    @cached_property
    def policy(self) -> Policy:
        """The repository's policy if it has a rule for the object; else that of an app which renders or needs it."""
        involved = [app for app, _ in self.copies] + [app for app in self.git.apps if self.resource.name in app.needs]
        policies = [self.git.policy, *(app.policy for app in involved if app.policy)]
        return next((policy for policy in policies if rule_for(self.resource, policy)), self.git.policy)

    @cached_property
    def rule(self) -> OwnerRule | None:
        return rule_for(self.resource, self.policy)

    @cached_property
    def holders(self) -> list[Holder]:
        return holders_of(self.resource, self.records)

    @cached_property
    def owners(self) -> list[LiveOwner]:
        """Who may hold it: those that its rule names, or with no rule, those that apply it."""
        if self.rule is None:
            return [self._as_owner(app) for app, _ in self.applied_copies]
        seen = [app.ref for app in self.git.apps] + [app.ref for app in self.records.argo.apps_here]
        seen += [holder.app for holder in self.holders if holder.app]
        return declared_owners(self.rule, self.policy, seen) or [LiveOwner("app", self.rule.label)]

    @cached_property
    def other_holders(self) -> list[Holder]:
        """The holders that are not its owner, in any state. There are none if it has no owner."""
        holders = self.holders if self.owners else []
        return [each for each in holders if not any(owner.is_holder(each, self.resource) for owner in self.owners)]

    @cached_property
    def tracked_to(self) -> list[AppRef]:
        """The apps that Argo CD may take it to belong to."""
        return list(self.records.argo.tracking.apps_of(self.resource))

    def _as_owner(self, app: GitApp) -> LiveOwner:
        name = app.ref.instance
        if app.is_release:
            return release_in_policy(name, self.git.policy) or LiveOwner("external", name)
        return LiveOwner("app", name)
