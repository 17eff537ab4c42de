"""Compares a rendered object with its live copy, leaving out what the server does to every object.

Each rendered value must be live. A live value that was not rendered is judged by who wrote it.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from cmp.commands.plan.stored_form import DEFAULTED, Path, comparable, in_crd_schema, is_same_quantity, keeps_zero
from cmp.commands.plan.writers import Claim, Role, claims_on, claims_on_field, claims_on_item
from cmp.kube.fields import dig

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
LONGEST_VALUE = 60

# The server adds nothing to these maps, so in them an empty value counts, and so does an extra key.
_LITERAL_MAPS = frozenset({"annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector"})
_BOOKKEEPING = frozenset(
    {
        LAST_APPLIED,
        "app.kubernetes.io/instance",
        "app.kubernetes.io/managed-by",
        "argocd.argoproj.io/installation-id",
        "argocd.argoproj.io/instance",
        "argocd.argoproj.io/tracking-id",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
        "controller-uid",
        "deprecated.daemonset.template.generation",
        "job-name",
        "kubectl.kubernetes.io/restartedAt",
        "kubernetes.io/metadata.name",
        "meta.helm.sh/release-name",
        "meta.helm.sh/release-namespace",
    }
)
# Argo CD's label tracking, and Helm, overwrite these on what they deploy.
_OVERWRITTEN = {("metadata", "labels", name) for name in ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by")}


class Difference(NamedTuple):
    """`added_by` names a program that added the value to the live object, which may be by design."""

    path: Path
    text: str
    added_by: str = ""

    def __str__(self) -> str:
        return f"{show_path(self.path)}: {self.text}"


def differences(rendered: dict[str, Any], live: dict[str, Any], *, built_in: bool) -> list[Difference]:
    comparison = _Comparison(built_in, rendered.get("kind") == "Secret", _last_applied(live))
    return list(comparison.compare((), comparable(rendered), comparable(live), claims_on(live, rendered)))


def changed_paths(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    """Where two values differ at all, in value or in type."""
    if isinstance(one, dict) and isinstance(other, dict):
        for name in {**one, **other}:
            if name in one and name in other:
                yield from changed_paths(one[name], other[name], (*path, name))
            else:
                yield (*path, name)
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from changed_paths(pair[0], pair[1], (*path, index))
    elif not _is_equal(one, other):
        yield path


def show_path(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) or "." in step else f".{step}" for step in path)
    return "".join(steps).lstrip(".")


class _Comparison(NamedTuple):
    built_in: bool
    is_secret: bool
    last_applied: Any

    def compare(self, path: Path, rendered: Any, live: Any, claims: list[Claim]) -> Iterator[Difference]:
        if self._is_unset(path, rendered):
            yield from self._left_blank(path, live, claims)
        elif isinstance(rendered, dict) and isinstance(live, dict):
            for name in {**rendered, **live}:
                below = (*path, name)
                if name not in live:
                    yield from self._missing(below, rendered[name])
                elif name not in rendered:
                    yield from self._added(below, live[name], claims_on_field(claims, name))
                else:
                    yield from self.compare(below, rendered[name], live[name], claims_on_field(claims, name))
        elif isinstance(rendered, list) and isinstance(live, list):
            yield from self._compare_lists(path, rendered, live, claims)
        elif not self._is_same(path, rendered, live):
            yield Difference(path, f"rendered {self._show(rendered)}, live {self._show(live)}")

    def _compare_lists(
        self, path: Path, rendered: list[Any], live: list[Any], claims: list[Claim]
    ) -> Iterator[Difference]:
        places = _align(rendered, live)
        if places is None:
            yield Difference(path, f"{len(rendered)} items rendered, {len(live)} live")
            return
        for index, item in enumerate(live):
            held = claims_on_item(claims, item)
            if index in places:
                yield from self.compare((*path, places.index(index)), rendered[places.index(index)], item, held)
            else:
                yield from self._judge_addition((*path, index), item, held, can_be_default=False)

    def _left_blank(self, path: Path, live: Any, claims: list[Claim]) -> Iterator[Difference]:
        if isinstance(live, dict):
            yield from self._added(path, live, claims)
        elif not self._is_unset(path, live):
            # The deployer holds the blank field that it sent, and so whatever the server put there.
            can_be_default = path[-1] in DEFAULTED or not self.built_in
            held = [claim._replace(fields=None) for claim in claims]
            yield from self._judge_addition(path, live, held, can_be_default)

    def _missing(self, path: Path, rendered: Any) -> Iterator[Difference]:
        if isinstance(rendered, dict) and not in_crd_schema(path):
            for name, value in rendered.items():
                yield from self._missing((*path, name), value)
        elif not self._is_unset(path, rendered) and not (self.built_in and rendered == 0 and not keeps_zero(path)):
            yield Difference(path, f"rendered {self._show(rendered)}, absent live")

    def _added(self, path: Path, live: Any, claims: list[Claim]) -> Iterator[Difference]:
        if isinstance(live, dict) and not in_crd_schema(path):
            for name, value in live.items():
                yield from self._added((*path, name), value, claims_on_field(claims, name))
        elif not self._is_unset(path, live) and path[-1] not in _BOOKKEEPING:
            yield from self._judge_addition(path, live, claims, can_be_default=not self._is_literal(path))

    def _judge_addition(self, path: Path, live: Any, claims: list[Claim], can_be_default: bool) -> Iterator[Difference]:
        """A value that nobody holds came from the server or its admission chain."""
        for claim in claims:
            was_sent = (claim.role is Role.APPLIER and claim.fields is not None) or not can_be_default
            if claim.role in (Role.APPLIER, Role.UPDATER):
                is_foreign = was_sent or _holds(self.last_applied, path)
            else:
                is_foreign = claim.role is not Role.KUBERNETES
            if is_foreign:
                text = f"not rendered, live {self._show(live)}, set by {claim.manager}"
                yield Difference(path, text, claim.manager if claim.role is Role.PROGRAM else "")
                return

    def _is_literal(self, path: Path) -> bool:
        in_map = len(path) > 1 and path[-2] in _LITERAL_MAPS and (self.built_in or path[0] == "metadata")
        return in_map or (
            self.built_in and (in_crd_schema(path) or path[0] == "rules" or path[:-1] == ("spec", "selector"))
        )

    def _is_unset(self, path: Path, value: Any) -> bool:
        in_map = len(path) > 1 and path[-2] in _LITERAL_MAPS
        is_blank = value == "" or (value == 0 and str(path[-1]).endswith(("nodePort", "NodePort", "targetPort")))
        return value is None or value in ({}, []) or (is_blank and self.built_in and not in_map)

    def _is_same(self, path: Path, rendered: Any, live: Any) -> bool:
        if _is_equal(rendered, live) or path in _OVERWRITTEN:
            return True
        return self.built_in and is_same_quantity(path, rendered, live)

    def _show(self, value: Any) -> str:
        if self.is_secret:
            return "(hidden)"
        text = json.dumps(value, ensure_ascii=False, default=str)
        return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}..."


def _align(rendered: list[Any], live: list[Any]) -> list[int] | None:
    """The live position of each rendered item. Where the live list is longer, items are found by name or value."""
    if len(rendered) == len(live):
        return list(range(len(live)))
    identities = [item.get("name", item) if isinstance(item, dict) else item for item in live]
    places: list[int] = []
    for item in rendered:
        start = places[-1] + 1 if places else 0
        identity = item.get("name", item) if isinstance(item, dict) else item
        if identity not in identities[start:]:
            return None
        places.append(identities.index(identity, start))
    return places


def _is_equal(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _last_applied(live: dict[str, Any]) -> Any:
    try:
        return json.loads(dig(live, "metadata", "annotations", LAST_APPLIED) or "null")
    except ValueError:
        return None


def _holds(value: Any, path: Path) -> bool:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        else:
            value = value[step] if isinstance(value, list) and isinstance(step, int) and step < len(value) else None
    return bool(value)
