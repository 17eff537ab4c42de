"""What an app waits for from another app, and how a policy spells that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cmp.kube.resource import GroupKind


class AwaitedObject(NamedTuple):
    """An object that must exist. Its `namespace` is None if it is cluster-scoped, and "" for the app's own."""

    api_version: str
    plural: str
    name: str
    namespace: str | None = None
    condition: str = ""


class Wait(NamedTuple):
    """One entry of `waits`. policy.schema.json explains each field. A Service is `NAME.NAMESPACE.svc:PORT`."""

    provider: str = ""
    apps: tuple[str, ...] = ()
    kinds: tuple[GroupKind, ...] = ()
    webhook: str = ""
    injector: str = ""
    objects: tuple[AwaitedObject, ...] = ()
    last: bool = False
    namespace: str = ""

    @property
    def is_for_the_app(self) -> bool:
        """Whether it names only an app, and so lasts until that is Synced and Healthy."""
        return not (self.kinds or self.webhook or self.injector or self.objects)

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Wait":
        objects = []
        if "secret" in entry:
            objects.append(AwaitedObject("v1", "secrets", entry["secret"], ""))
        if "storageClass" in entry:
            objects.append(AwaitedObject("storage.k8s.io/v1", "storageclasses", entry["storageClass"]))
        if item := entry.get("resource"):
            place = (item["apiVersion"], item["plural"], item["name"], item.get("namespace"))
            objects.append(AwaitedObject(*place, item.get("condition", "")))
        return cls(
            entry.get("for", ""),
            tuple(entry.get("apps", ())),
            tuple((each["group"], each["kind"]) for each in entry.get("kinds", ())),
            entry.get("webhook", ""),
            entry.get("injector", ""),
            tuple(objects),
            entry.get("last", False),
            entry.get("namespace", ""),
        )

    def to_entry(self) -> dict[str, Any]:
        """Spell it as a top-level entry, which awaits one object at most."""
        kinds = [{"group": group, "kind": kind} for group, kind in self.kinds]
        entry = {"for": self.provider, "apps": list(self.apps), "kinds": kinds}
        options: dict[str, Any] = {
            "webhook": self.webhook,
            "injector": self.injector,
            "last": self.last,
            "namespace": self.namespace,
        }
        for item in self.objects:
            place = {"apiVersion": item.api_version, "plural": item.plural, "namespace": item.namespace}
            named = place | {"name": item.name, "condition": item.condition}
            options["resource"] = {key: value for key, value in named.items() if value}
        return {key: value for key, value in (entry | options).items() if value}
