"""Compares a live object with the one that is wanted, and knows how the API server rewrites what it is sent.

`cmp verify` and `cmp adopt` both find their differences here. Each then decides which of them matter to it.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from decimal import ROUND_UP, Decimal
from typing import Any, NamedTuple

from cmp.kube.fields import mapping, string
from cmp.kube.kinds import is_builtin
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.paths import FieldPath, ListItem, changed_paths
from cmp.kube.resource import GroupKind, Resource
from cmp.kube.secrets import HIDDEN, LAST_APPLIED, shown

# The fields of `metadata` that no client writes.
SET_BY_SERVER = frozenset(
    """
    creationTimestamp deletionGracePeriodSeconds deletionTimestamp generation managedFields resourceVersion selfLink uid
    """.split()  # noqa: SIM905
)
# The server counts the changes to a DaemonSet's template in this annotation.
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"

# Maps of the user's own keys and text. The server fills in nothing there, and keeps an empty value.
_TEXT_MAPS = frozenset({"annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector"})
_QUANTITY_MAPS = frozenset(
    """
    capacity default defaultRequest hard limits max maxLimitRequestRatio min overhead podFixed requests
    """.split()  # noqa: SIM905
)
_QUANTITY_FIELDS = frozenset({"averageValue", "capacity", "divisor", "maximumVolumeSize", "sizeLimit"})
# Go leaves false and 0 out of most fields of built-in kinds. In these they are kept, and absence means something else.
_KEEPS_ZERO = frozenset(
    """
    allowPrivilegeEscalation automountServiceAccountToken fsGroup hostUsers maxUnavailable minAvailable runAsGroup
    runAsNonRoot runAsUser tolerationSeconds ttlSecondsAfterFinished
    """.split()  # noqa: SIM905
)


class FieldDifference(NamedTuple):
    """One place where the two objects differ. None stands for a value that is absent or null."""

    path: FieldPath
    live: Any
    wanted: Any
    owners: FieldOwners
    # False if the wanted object does not mention the place at all, not even as null.
    is_written: bool = True


class Comparison(NamedTuple):
    """Finds the differences between two objects of one kind, each at its narrowest path.

    >>> live = {"limits": {"cpu": "500m", "memory": "8Gi"}}
    >>> wanted = {"limits": {"cpu": 0.5, "memory": "64Mi"}}
    >>> [each[:3] for each in Comparison(("", "Pod")).differences(live, wanted, FieldOwners())]
    [(('limits', 'memory'), '8Gi', '64Mi')]
    """

    kind: GroupKind
    # Whether to visit fields by name, rather than in the order of the wanted object.
    sorts_fields: bool = False

    @property
    def is_builtin(self) -> bool:
        return is_builtin(self.kind[0])

    def differences(
        self, live: Any, wanted: Any, owners: FieldOwners, path: FieldPath = (), is_written: bool = True
    ) -> Iterator[FieldDifference]:
        """`owners` are those of `path`. A list is one value, unless its items are objects that can be paired."""
        if self._is_same(path, live, wanted):
            return
        if isinstance(live, dict) and isinstance(wanted, dict):
            names = {**wanted, **live}
            for name in sorted(names) if self.sorts_fields else names:
                below = owners.field(name)
                yield from self.differences(live.get(name), wanted.get(name), below, (*path, name), name in wanted)
        elif _are_objects(live) and _are_objects(wanted) and owners.list_keys:
            yield from self._keyed_differences(live, wanted, owners, path)
        elif _are_objects(live) and _are_objects(wanted) and len(live) == len(wanted):
            for position, item in enumerate(live):
                yield from self.differences(item, wanted[position], owners.item(item), (*path, position))
        else:
            yield FieldDifference(path, live, wanted, owners, is_written)

    def is_unset(self, path: FieldPath, value: Any) -> bool:
        """Whether the server takes this value for no value, and so may fill in its default."""
        is_blank = value == "" or (value == 0 and str(path[-1]).endswith(("nodePort", "NodePort", "targetPort")))
        return value is None or value in ({}, []) or (is_blank and self.is_builtin and not in_text_map(path))

    def is_omitted(self, path: FieldPath, value: Any) -> bool:
        """Whether the server leaves this value out when it stores the object."""
        if self.is_unset(path, value):
            return True
        return self.is_builtin and value == 0 and not _keeps_zero(path) and not _holds_quantity(path)

    def value_text(self, path: FieldPath, value: Any, longest: int) -> str:
        """The value as a report shows it: as JSON, cut short, and hidden if it is a Secret's."""
        value = shown(self.kind, path, value)
        text = value if value == HIDDEN else json.dumps(value, ensure_ascii=False, default=str)
        return text if len(text) <= longest else f"{text[: longest - 3]}..."

    def _is_same(self, path: FieldPath, live: Any, wanted: Any) -> bool:
        if live == wanted:
            return next(changed_paths(live, wanted), None) is None  # Python takes 1 for true, and JSON does not.
        if live in (None, [], {}) and wanted in (None, []):
            return True
        # A custom resource is stored as it was written, so there another spelling is another value.
        return self.is_builtin and _holds_quantity(path) and _is_same_quantity(live, wanted)

    def _keyed_differences(
        self, live: list[Any], wanted: list[Any], owners: FieldOwners, path: FieldPath
    ) -> Iterator[FieldDifference]:
        keys = owners.list_keys
        matches = match_items(live, wanted, keys)

        def key(item: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
            return tuple((name, item[name]) for name in keys if name in item)

        for position, (item, match) in enumerate(zip(live, matches, strict=True)):
            place = (*path, ListItem(key(item), position))
            other = None if match is None else wanted[match]
            yield from self.differences(item, other, owners.item(item), place, match is not None)
        for position, item in enumerate(wanted):
            if position not in matches:
                yield FieldDifference((*path, ListItem(key(item), position)), None, item, FieldOwners())
        # A new order alone changes a pod template, and so restarts its pods.
        order = [match for match in matches if match is not None]
        if order != sorted(order):
            names = [",".join(str(value) for _, value in key(item)) for item in wanted]
            yield FieldDifference(path, [names[at] for at in order], [names[at] for at in sorted(order)], owners)


def match_items(items: Sequence[Any], others: Sequence[Any], keys: Sequence[str]) -> list[int | None]:
    """For each of `items`, the position of the one of `others` that has the same key, or None.

    One side may leave a part of the key to its default, such as a port's protocol. Whole keys are matched first.
    """
    matches: list[int | None] = [None] * len(items)
    free = [position for position, other in enumerate(others) if isinstance(other, dict)]
    for is_whole in (True, False):
        for position, item in enumerate(items):
            if matches[position] is None and isinstance(item, dict):
                match = next((at for at in free if _has_same_key(item, others[at], keys, is_whole)), None)
                if match is not None:
                    matches[position] = match
                    free.remove(match)
    return matches


def with_secret_data(data: dict[str, Any]) -> dict[str, Any]:
    """A Secret as the server stores it, with its `stringData` encoded into `data`. Other objects stay as they are."""
    if (data.get("apiVersion"), data.get("kind")) != ("v1", "Secret"):
        return data
    encoded = {name: "".join(str(value or "").split()) for name, value in mapping(data, "data").items()}
    for name, value in mapping(data, "stringData").items():
        encoded[name] = base64.b64encode(str(value or "").encode()).decode()
    rest = {name: value for name, value in data.items() if name != "stringData"}
    return {**rest, "data": encoded} if encoded else rest


def last_applied(live: Resource) -> dict[str, Any]:
    """The manifest that the last client-side apply sent, or nothing."""
    try:
        return mapping(json.loads(string(live.annotations, LAST_APPLIED) or "{}"))
    except ValueError:
        return {}


def in_text_map(path: FieldPath) -> bool:
    """Whether the path ends at a key that the user chose, such as a label's."""
    return len(path) > 1 and path[-2] in _TEXT_MAPS


def in_crd_schema(path: FieldPath) -> bool:
    return path[:2] == ("spec", "versions") and path[3:5] == ("schema", "openAPIV3Schema")


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _has_same_key(one: dict[str, Any], other: dict[str, Any], keys: Sequence[str], is_whole: bool) -> bool:
    shared = [key for key in keys if is_whole or (key in one and key in other)]
    return any(key in one for key in shared) and all(one.get(key) == other.get(key) for key in shared)


def _keeps_zero(path: FieldPath) -> bool:
    return path[-1] in _KEEPS_ZERO or (in_crd_schema(path) and str(path[-1]).startswith(("default", "min", "max")))


def _holds_quantity(path: FieldPath) -> bool:
    parent, name = ("", "", *path)[-2:]
    is_named = parent in _QUANTITY_MAPS or name in _QUANTITY_FIELDS or (parent, name) == ("target", "value")
    return is_named and not in_text_map(path) and not in_crd_schema(path)


def quantity(value: Any) -> Decimal:
    """The amount that a quantity such as `512Mi` stands for."""
    from kubernetes.utils import parse_quantity

    amount: Decimal = parse_quantity(str(value))
    return amount


def _is_same_quantity(one: Any, other: Any) -> bool:
    """Whether two values are one amount, such as `1000m` and `1`. The server rounds up to a thousandth."""

    def thousandths(value: Any) -> Decimal:
        return (quantity(value) * 1000).to_integral_value(ROUND_UP)

    try:
        return thousandths(one) == thousandths(other)
    except (ValueError, ArithmeticError):
        return False
