"""What is known about kinds: the table in `kinds.yaml`, with a policy's own `kinds` laid over it."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from cmp.kube.fields import string
from cmp.kube.resource import GroupKind, Resource
from cmp.policy.patterns import is_literal
from cmp.yamltext import loader

TABLE_FILE = Path(__file__).with_name("kinds.yaml")

KindEntry = Mapping[str, Any]
_NumberedByGroup = dict[str, list[tuple[int, KindEntry]]]
# The keys whose field has another name.
_FIELDS = {"degradedAtFirst": "degraded_at_first", "waitsFor": "waits_for"}
# The number of a policy's first entry.
_AFTER_SHIPPED = 1_000_000


class KindFacts(NamedTuple):
    """All that the entries say of one kind. docs/kinds.md explains each."""

    installs: tuple[str, ...] = ()
    defines: tuple[Mapping[str, str], ...] = ()
    secrets: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    health: bool = False
    degraded_at_first: bool = False
    waits_for: str = ""
    when: Mapping[str, Any] = {}
    shared: bool = False
    stateless: bool = False
    # The position of the entry that made it an installer.
    rank: int = 0


class KindTable:
    """The file is read at the first question, which many renders never ask."""

    def __init__(self, entries: Sequence[KindEntry] = ()) -> None:
        self._own = entries
        self._facts: dict[GroupKind, KindFacts] = {}

    @staticmethod
    def shipped() -> list[KindEntry]:
        """The entries of the file. A test checks it against the schema, so that a render need not."""
        return list(loader.parse(TABLE_FILE.read_bytes(), TABLE_FILE.name)[0]["kinds"])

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
                facts = facts._replace(**values, rank=number if "installs" in values else facts.rank)
            self._facts[kind] = facts
        return self._facts[kind]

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
        literal, globs = _by_group()
        shipped = [*literal.get(group, ()), *(it for glob in globs if fnmatchcase(group, glob) for it in globs[glob])]
        own = (each for each in enumerate(self._own, _AFTER_SHIPPED) if fnmatchcase(group, each[1]["group"]))
        found = sorted([*shipped, *own], key=lambda each: each[0])
        return [each for each in found if any(_matches(kind, pattern) for pattern in each[1]["kinds"])]


@functools.cache
def _by_group() -> tuple[_NumberedByGroup, _NumberedByGroup]:
    """The shipped entries whose group is a name, and those whose group is a glob."""
    literal: _NumberedByGroup = {}
    globs: _NumberedByGroup = {}
    for number, entry in enumerate(KindTable.shipped()):
        (literal if is_literal(entry["group"]) else globs).setdefault(entry["group"], []).append((number, entry))
    return literal, globs


def _matches(name: str, pattern: str) -> bool:
    return name == pattern if is_literal(pattern) else fnmatchcase(name, pattern)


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
