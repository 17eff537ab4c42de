"""An adoption plan: each object with what the first sync does to it."""

from dataclasses import dataclass, field
from typing import Literal

from cmp.clients.cluster import ApiResource, Object
from cmp.commands.live.adopt.changes import Change
from cmp.commands.live.holders import Holder
from cmp.findings import Finding
from cmp.kube.resource import Resource, ResourceKey

Action = Literal["adopt", "add", "change", "unchanged", "leave", "hook", "unknown"]


@dataclass(frozen=True)
class Item:
    resource: Resource
    key: ResourceKey
    """With the namespace that it has in the cluster."""
    action: Action
    api: ApiResource | None = None
    live: Object | None = None
    changes: list[Change] = field(default_factory=list)
    ignorable: list[Change] = field(default_factory=list)
    """What would keep the app out of sync for ever, as somebody else keeps writing it."""
    rivals: list[Holder] = field(default_factory=list)
    is_refused: bool = False
    is_recreated: bool = False
    rejection: str = ""
    doubt: str = ""

    @property
    def is_generated(self) -> bool:
        return bool(self.live and self.live["metadata"].get("ownerReferences"))


@dataclass(frozen=True)
class Stage:
    name: str
    items: list[Item]
    selectors: list[str]
    """This stage alone."""
    so_far: list[str]
    """This stage and all before it, which is what the plugin's `only` needs."""


@dataclass
class Adoption:
    app: str
    items: list[Item]
    stages: list[Stage]
    only: list[str]
    destroyed: list[ResourceKey]
    findings: list[Finding]
    is_destroy_known: bool = True
    marked: list[ResourceKey] | None = None
    """What `--apply` wrote to; None without it."""
    failed: bool = False

    def count(self, action: Action) -> int:
        return sum(item.action == action for item in self.items)

    @property
    def summary(self) -> dict[str, int]:
        counts = {"adopt": self.count("adopt"), "add": self.count("add"), "change": self.count("change")}
        return {**counts, "destroy": len(self.destroyed)}

    @property
    def is_certain(self) -> bool:
        """Whether the server itself judged every selected object."""
        return not any(item.doubt for item in self.items)
