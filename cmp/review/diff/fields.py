"""Walks two schemas side by side.

The walk stops where a field is removed, added or given another type, so one cause gives one remark however much lies
below it. It skips equal subtrees, which is nearly all of a real upgrade.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.kube.fields import mapping, strings
from cmp.review import rules
from cmp.review.diff.junctors import flatten_all_of, pair_alternatives
from cmp.review.diff.keywords import compare_keywords
from cmp.review.remark import Remark, merge_details
from cmp.review.schema import (
    PRESERVE_UNKNOWN,
    RESOURCE_FIELDS,
    FieldPath,
    Schema,
    Step,
    children,
    has_default,
    is_resource,
    map_values,
    properties,
    type_of,
)
from cmp.review.wording import shown


class _Position(NamedTuple):
    path: FieldPath
    old: Schema
    new: Schema
    """What the two schemas declare at this path. A branch of allOf, anyOf or oneOf only adds validation to that."""
    branch: str = ""

    def down(self, step: str | Step) -> "_Position":
        old, new = (children(side).get(step, map_values(side) or {}) for side in (self.old, self.new))
        return _Position((*self.path, step), old, new, self.branch)


def compare_schemas(old: Schema, new: Schema) -> list[Remark]:
    return merge_details(_compare(old, new, _Position((), old, new)))


def _compare(old: Schema, new: Schema, at: _Position) -> Iterator[Remark]:
    if old == new:
        return
    if type_of(old) != type_of(new) and not at.branch:
        yield Remark(rules.TYPE_CHANGED, f"type changed from {type_of(old)} to {type_of(new)}", at.path)
        return
    old, new, pairs = flatten_all_of(old, new)
    alternatives, verdicts = pair_alternatives(old, new, at.old)
    for rule, detail in (*compare_keywords(old, new), *verdicts):
        yield Remark(rule, _within(at, detail), at.path)
    for pair in (*pairs, *alternatives):
        yield from _compare(pair.old, pair.new, at._replace(branch=f"{at.branch}.{pair.label}".lstrip(".")))
    required = list(_required(old, new, at))
    yield from required
    below = _validated_children(old, new, at) if at.branch else _declared_children(old, new, at)
    # A field that became required is not also reported as new, or as having lost its default.
    explained = {remark.path for remark in required if remark.rule is rules.REQUIRED_ADDED}
    for remark in below:
        if remark.path not in explained or remark.rule not in (rules.FIELD_ADDED, rules.DEFAULT_CHANGED):
            yield remark


def _declared_children(old: Schema, new: Schema, at: _Position) -> Iterator[Remark]:
    before, after = properties(old), properties(new)
    old_values, new_values = map_values(old), map_values(new)
    for name in {**before, **after}:
        old_field, new_field = before.get(name, old_values), after.get(name, new_values)
        path = (*at.path, name)
        if name in RESOURCE_FIELDS and is_resource(new, at.path):
            yield from _resource_field(old_field or {}, new_field or {}, path)
        elif old_field is not None and new_field is not None:
            yield from _compare(old_field, new_field, _Position(path, old_field, new_field))
        elif new_field is not None and old.get(PRESERVE_UNKNOWN):
            yield Remark(rules.UNKNOWN_FIELD_DECLARED, f"any value was kept, now it must be {type_of(new_field)}", path)
        elif new_field is not None:
            yield Remark(rules.FIELD_ADDED, f"{type_of(new_field)} field added", path)
        elif new.get(PRESERVE_UNKNOWN):
            yield Remark(rules.VALIDATION_LOOSENED, "no longer declared, but kept as an unknown field", path)
        else:
            yield Remark(rules.FIELD_REMOVED, f"{type_of(old_field or {})} field removed", path)
    if "items" in old or "items" in new:
        yield from _compare(mapping(old, "items"), mapping(new, "items"), at.down(Step.ITEMS))
    yield from _other_keys(old, new, at)


def _other_keys(old: Schema, new: Schema, at: _Position) -> Iterator[Remark]:
    """What becomes of the keys that `properties` does not name."""
    old_values, new_values = map_values(old), map_values(new)
    if old_values is not None and new_values is not None:
        yield from _compare(old_values, new_values, at.down(Step.VALUES))
    if new.get(PRESERVE_UNKNOWN) or new_values is not None:
        if old.get(PRESERVE_UNKNOWN) and old_values is None and new_values is not None:
            yield from _compare({PRESERVE_UNKNOWN: True}, new_values, at.down(Step.VALUES))
        elif not old.get(PRESERVE_UNKNOWN) and (old_values is None or new_values is None):
            yield Remark(rules.VALIDATION_LOOSENED, "keys that the schema does not name are now kept", at.path)
    elif old.get(PRESERVE_UNKNOWN):
        yield Remark(rules.UNKNOWN_FIELDS_PRUNED, f"{PRESERVE_UNKNOWN} changed from true to false", at.path)
    elif old_values is not None:
        detail = f"was a map of {type_of(old_values)} with any keys, and now keeps only the fields that it names"
        yield Remark(rules.UNKNOWN_FIELDS_PRUNED, detail, at.path)
    if new.get("additionalProperties") is False and old.get("additionalProperties") is None:
        yield Remark(rules.UNEXPLAINED_CHANGE, "additionalProperties false added", at.path)


def _validated_children(old: Schema, new: Schema, at: _Position) -> Iterator[Remark]:
    """In a branch, a field that is left out is free of that branch's validation, and exists as before."""
    before, after = children(old), children(new)
    for step in {**before, **after}:
        below = at.down(step)
        if below.old and below.new:
            yield from _compare(before.get(step, {}), after.get(step, {}), below)


def _resource_field(old: Schema, new: Schema, path: FieldPath) -> Iterator[Remark]:
    """apiVersion, kind and metadata exist whether declared or not, so declaring them only adds validation."""
    for rule, detail in compare_keywords(old, new):
        yield Remark(rule, detail, path)
    before, after = properties(old), properties(new)
    for name in {**before, **after}:
        yield from _resource_field(before.get(name, {}), after.get(name, {}), (*path, name))


def _required(old: Schema, new: Schema, at: _Position) -> Iterator[Remark]:
    before, after = strings(old, "required"), strings(new, "required")
    if not before and not after:
        return
    old_fields, new_fields = properties(at.old), properties(at.new)
    for name in dict.fromkeys(before + after):
        path, old_field, new_field = (*at.path, name), old_fields.get(name, {}), new_fields.get(name, {})
        if name in RESOURCE_FIELDS and not at.path:
            continue
        if name not in after:
            if new_field or not old_field:
                yield Remark(rules.VALIDATION_LOOSENED, _within(at, "was required, now optional"), path)
        elif has_default(new_field):
            continue
        elif name not in before:
            detail = "was optional, now required" if name in old_fields else "new field is required"
            yield Remark(rules.REQUIRED_ADDED, _within(at, detail), path)
        elif has_default(old_field) and new_field:
            detail = f"is required, and its default {shown(old_field['default'])} is removed"
            yield Remark(rules.REQUIRED_ADDED, _within(at, detail), path)


def _within(at: _Position, detail: str) -> str:
    return f"{detail} (in {at.branch})" if at.branch else detail
