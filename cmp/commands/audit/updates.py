"""Pairs each live object with what a change applies over it, and says how Argo CD and the API server take that."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.ignore_differences import respected_differences
from cmp.commands.audit.revisions import Revisions
from cmp.kube.immutable import refused_changes
from cmp.kube.resource import ResourceKey
from cmp.repository.model import App, AppliedObject


class Update(NamedTuple):
    """A live object as an app of the base applied it, and as an app of the head applies it."""

    key: ResourceKey
    was: App
    before: AppliedObject
    app: App
    after: AppliedObject

    def refused_fields(self) -> list[str]:
        """List the fields whose change is refused, other than those that the sync takes from the live object."""
        changes = list(refused_changes(self.key[:2], self.before.immutable, self.after.immutable))
        ignored = respected_differences(self.app.manifest, self.key) if changes else []
        names = ((field, tuple(step for step in path if isinstance(step, str))) for field, path in changes)
        return list(dict.fromkeys(field for field, at in names if not any(at[: len(one)] == one for one in ignored)))

    @property
    def is_forced(self) -> bool:
        """Whether Argo CD makes the object anew if an apply is refused. From 3.3 on, the live options count too.

        It ignores an Application's own `Force`, and server-side apply cannot be forced.
        """
        own = () if self.app.mode == "release" else (*self.after.sync_options, *self.before.sync_options)
        is_server_side = sync.option("ServerSideApply", self.after.sync_options, self.app.sync_options) == "true"
        return "Force=true" in own and (not is_server_side or "Replace=true" in (*own, *self.app.sync_options))

    @property
    def recreates(self) -> bool:
        """Whether it is the change that has Argo CD delete the object and make it anew."""
        starts = _is_always_recreated(self.after, self.app) and not _is_always_recreated(self.before, self.was)
        return self.is_forced and (starts or bool(self.refused_fields()))


def updates(revisions: Revisions) -> Iterator[Update]:
    """Yield each object that is in the cluster when the head applies it, whichever app put it there."""
    fates = dict(revisions.apps())
    origins = {new: old for old, new in fates.items()}
    live = {
        (old.cluster, key): (old, item)
        for old in revisions.base.apps
        for key, item in old.contents.applied.items()
        if _stays(key, item, old, fates.get(old, old))
    }
    for app in revisions.head.apps:
        was = origins.get(app)
        for key, after in app.contents.applied.items():
            if was and key in was.contents.applied:
                yield Update(key, was, was.contents.applied[key], app, after)
            elif found := live.get((app.cluster, key)):
                yield Update(key, *found, app, after)


def _stays(key: ResourceKey, item: AppliedObject, old: App, new: App | None) -> bool:
    if new is None:
        return not old.would_delete(item)
    return key in new.contents.applied or not (new.prunes_by_itself and new.would_prune(item))


def _is_always_recreated(item: AppliedObject, app: App) -> bool:
    return "Force=true" in item.sync_options and "Replace=true" in (*item.sync_options, *app.sync_options)
