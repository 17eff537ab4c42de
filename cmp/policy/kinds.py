"""What is known about kinds: the table in `kinds.yaml`, with a policy's own `kinds` laid over it."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmp.kube.fields import string
from cmp.kube.resource import GroupKind, Resource
from cmp.policy.patterns import PatternIndex, matches
from cmp.yamltext import loader

TABLE_FILE = Path(__file__).with_name("kinds.yaml")

KindEntry = Mapping[str, Any]
# The keys whose field has another name.
_FIELDS = {
    "alsoOn": "also_on",
    "approvedBy": "approved_by",
    "degradedAtFirst": "degraded_at_first",
    "finalizedBy": "finalized_by",
    "holdsData": "holds_data",
    "waitsFor": "waits_for",
}


class KindFacts(NamedTuple):
    """All that the entries say of one kind. policy.schema.json explains each."""

    installs: tuple[str, ...] = ()
    defines: tuple[Mapping[str, str], ...] = ()
    secrets: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    finalized_by: tuple[str, ...] = ()
    holds_data: bool = False
    immutable: Mapping[str, Any] = {}
    refers: tuple[Mapping[str, Any], ...] = ()
    pods: str = ""
    injectors: tuple[Mapping[str, Any], ...] = ()
    scope: str = ""
    observes: bool = False
    health: bool = False
    degraded_at_first: bool = False
    waits_for: str = ""
    when: Mapping[str, Any] = {}
    approved_by: str = ""
    shared: bool = False
    stateless: bool = False
    platform: str = ""
    also_on: str = ""
    # The position of the entry that made it an installer.
    rank: int = 0


class KindTable:
    def __init__(self, entries: Sequence[KindEntry] = ()) -> None:
        self._own = entries
        self._facts: dict[GroupKind, KindFacts] = {}

    @staticmethod
    def shipped() -> list[KindEntry]:
        """All the entries of the file. A test checks it against the schema, so that a render need not."""
        return _shipped()

    def of(self, kind: GroupKind) -> KindFacts:
        """Lists add up, and an empty one clears. For any other value the later entry wins."""
        if kind not in self._facts:
            facts = KindFacts()
            for number, entry in self._entries(*kind):
                values = {_FIELDS.get(key, key): value for key, value in entry.items() if key not in ("group", "kinds")}
                if "waits_for" in values:
                    values.setdefault("when", {})
                for key, value in values.items():
                    if isinstance(value, list):
                        values[key] = (*getattr(facts, key), *value) if value else ()
                if values.get("immutable"):
                    values["immutable"] = {**facts.immutable, **values["immutable"]}
                facts = facts._replace(**values, rank=number if "installs" in values else facts.rank)
            self._facts[kind] = facts
        return self._facts[kind]

    def finalizers(self, kind: GroupKind) -> list[GroupKind]:
        """List the kinds whose objects must outlive those of a kind."""
        return [name.partition("/")[::2] for name in self.of(kind).finalized_by]

    def is_shared(self, group: str) -> bool:
        return self.of((group, "*")).shared

    def waits_for(self, resource: Resource) -> str:
        """What its health waits for that no wave provides, such as "an address"; or "".

        Such an object belongs in the last wave, which Argo CD does not wait for.
        """
        facts = self.of(resource.group_kind)
        holds = all(resource.get(*path.split(".")) == value for path, value in facts.when.items())
        return facts.waits_for if holds else ""

    def has_health_check(self, resource: Resource) -> bool:
        """Whether Argo CD waits for it. Its check passes a Service at once, unless that is a load balancer."""
        return bool(self.waits_for(resource)) or (self.of(resource.group_kind).health and resource.kind != "Service")

    def secrets(self, resource: Resource) -> list[str]:
        """The names of the Secrets that it makes."""
        return list(filter(None, (_filled(name, resource) for name in self.of(resource.group_kind).secrets)))

    def definitions(self, resource: Resource) -> Iterator[tuple[str, str, str]]:
        """The group, kind and plural of each CRD that is made from it. The plural may be unknown, and so empty."""
        for names in self.of(resource.group_kind).defines:
            group, kind, plural = (_filled(names.get(key, ""), resource) for key in ("group", "kind", "plural"))
            if group and kind:
                yield group, kind, plural

    def _entries(self, group: str, kind: str) -> list[tuple[int, KindEntry]]:
        own = enumerate(self._own, len(_shipped()))
        found = [each for _, each in _shipped_by_group().matching(group)]
        found += (each for each in own if matches(group, each[1]["group"]))
        return [each for each in found if any(matches(kind, pattern) for pattern in each[1]["kinds"])]


@functools.cache
def _shipped() -> list[KindEntry]:
    entries: list[KindEntry] = loader.load_one(TABLE_FILE.read_bytes(), TABLE_FILE.name)["kinds"]
    return entries


@functools.cache
def _shipped_by_group() -> PatternIndex[tuple[int, KindEntry]]:
    return PatternIndex((entry["group"], (number, entry)) for number, entry in enumerate(_shipped()))


def _filled(template: str, resource: Resource) -> str:
    """A template with its fields filled in, or "" if one is absent. Of `{a|b}`, the first that is present counts.

    >>> db = Resource.from_object({"metadata": {"name": "db"}})
    >>> _filled("{spec.name|metadata.name}-app", db), _filled("{spec.name}-app", db)
    ('db-app', '')
    """
    parts = re.split(r"\{([^{}]*)\}", template)
    for position in range(1, len(parts), 2):
        values = (string(resource.get(*path.split("."))) for path in parts[position].split("|"))
        parts[position] = next(filter(None, values), "")
    return "".join(parts) if all(parts[1::2]) else ""
