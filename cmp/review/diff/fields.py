"""Walks two schemas side by side, and reports the fields that came, went, changed type or became required.

The walk stops at such a field, so one cause gives one finding however much lies below it. It skips equal subtrees,
which is nearly all of a real upgrade.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.findings import Checks, rule
from cmp.kube.fields import mapping, strings
from cmp.kube.paths import Every
from cmp.review.diff.junctors import compare_alternatives, flatten_all_of, match_alternatives
from cmp.review.diff.keywords import compare_keywords, default_changed, unexplained_change, validation_loosened
from cmp.review.finding import SchemaFinding, as_json, merge_details, run
from cmp.review.schema import (
    PRESERVE_UNKNOWN,
    RESOURCE_FIELDS,
    Schema,
    SchemaPath,
    children,
    has_default,
    is_resource,
    map_values,
    properties,
    type_of,
)


class _Position(NamedTuple):
    """A field, with what each schema declares for it. `branch` is set inside an allOf, anyOf or oneOf of the field."""

    path: SchemaPath
    old: Schema
    new: Schema
    branch: str = ""

    def down(self, step: str | Every) -> "_Position":
        old, new = (children(side).get(step, map_values(side) or {}) for side in (self.old, self.new))
        return _Position((*self.path, step), old, new, self.branch)


class _OneSided(NamedTuple):
    """A field that only one of the schemas declares, with the schemas of the object that holds it."""

    old: Schema | None
    new: Schema | None
    old_parent: Schema
    new_parent: Schema


ONE_SIDED_CHECKS: Checks[[_OneSided], str] = Checks()


def compare_schemas(old: Schema, new: Schema) -> list[SchemaFinding]:
    return merge_details(_compare(old, new, _Position((), old, new)))


@rule(
    "type-changed",
    "error",
    "A field has another type.",
    "Convert objects and clients before upgrading, or add a new field instead.",
)
def type_changed(old: Schema, new: Schema) -> Iterator[str]:
    if type_of(old) != type_of(new):
        yield f"type changed from {type_of(old)} to {type_of(new)}"


@rule(
    "required-added",
    "error",
    "A field of an existing object is now required, and no default fills it.",
    "Set it in every object before upgrading, or give it a default.",
)
def required_added(old_field: Schema | None, new_field: Schema, was_required: bool) -> Iterator[str]:
    """Asked of each field that the new schema requires."""
    if has_default(new_field):
        return
    if not was_required:
        yield "new field is required" if old_field is None else "was optional, now required"
    elif old_field and has_default(old_field) and new_field:
        yield f"is required, and its default {as_json(old_field['default'])} is removed"


@ONE_SIDED_CHECKS.rule(
    "field-removed",
    "error",
    "A field is gone, and the API server drops its value from every object.",
    "Move the values elsewhere before upgrading, or keep the field.",
)
def field_removed(field: _OneSided) -> Iterator[str]:
    if field.new is None and not field.new_parent.get(PRESERVE_UNKNOWN):
        yield f"{type_of(field.old or {})} field removed"


@ONE_SIDED_CHECKS.rule(
    "unknown-field-declared",
    "warning",
    "A field is declared where any value was kept before.",
    "Check objects that already use this name.",
)
def unknown_field_declared(field: _OneSided) -> Iterator[str]:
    if field.new is not None and field.old_parent.get(PRESERVE_UNKNOWN):
        yield f"any value was kept, now it must be {type_of(field.new)}"


@ONE_SIDED_CHECKS.rule("field-added", "info", "An optional field is new.")
def field_added(field: _OneSided) -> Iterator[str]:
    if field.new is not None and not field.old_parent.get(PRESERVE_UNKNOWN):
        yield f"{type_of(field.new)} field added"


@rule(
    "unknown-fields-pruned",
    "error",
    "Fields that the schema does not name were kept, and are now dropped.",
    "Declare the fields in use, or keep preserving unknown ones.",
)
def unknown_fields_pruned(old: Schema, new: Schema) -> Iterator[str]:
    if new.get(PRESERVE_UNKNOWN) or map_values(new) is not None:
        return
    if old.get(PRESERVE_UNKNOWN):
        yield f"{PRESERVE_UNKNOWN} changed from true to false"
    elif (values := map_values(old)) is not None:
        yield f"was a map of {type_of(values)} with any keys, and now keeps only the fields that it names"


def _compare(old: Schema, new: Schema, at: _Position) -> Iterator[SchemaFinding]:
    if old == new:
        return
    if not at.branch and (retyped := run([type_changed], old, new, path=at.path)):
        yield from retyped
        return
    old, new, pairs = flatten_all_of(old, new)
    own = compare_keywords(old, new, at.path)
    for alternatives in match_alternatives(old, new, at.old):
        own += compare_alternatives(alternatives, at.old, at.path)
        pairs += alternatives.pairs
    yield from (_within(at, each) for each in own)
    for pair in pairs:
        yield from _compare(pair.old, pair.new, at._replace(branch=f"{at.branch}.{pair.label}".lstrip(".")))
    required = [_within(at, each) for each in _required(old, new, at)]
    yield from required
    # A field that became required is not also reported as new, or as having lost its default.
    explained = {each.path for each in required if each.rule is required_added}
    for each in _validated_children(old, new, at) if at.branch else _declared_children(old, new, at):
        if each.path not in explained or each.rule not in (field_added, default_changed):
            yield each


def _declared_children(old: Schema, new: Schema, at: _Position) -> Iterator[SchemaFinding]:
    before, after = properties(old), properties(new)
    old_values, new_values = map_values(old), map_values(new)
    for name in {**before, **after}:
        old_field, new_field = before.get(name, old_values), after.get(name, new_values)
        path = (*at.path, name)
        if name in RESOURCE_FIELDS and is_resource(new, at.path):
            yield from _resource_field(old_field or {}, new_field or {}, path)
        elif old_field is not None and new_field is not None:
            yield from _compare(old_field, new_field, _Position(path, old_field, new_field))
        else:
            yield from run(ONE_SIDED_CHECKS, _OneSided(old_field, new_field, old, new), path=path) or [
                SchemaFinding(validation_loosened, "no longer declared, but kept as an unknown field", path)
            ]
    if "items" in old or "items" in new:
        yield from _compare(mapping(old, "items"), mapping(new, "items"), at.down(Every.ITEMS))
    yield from _other_keys(old, new, at)


def _other_keys(old: Schema, new: Schema, at: _Position) -> Iterator[SchemaFinding]:
    """Compare what becomes of the keys that `properties` does not name."""
    old_values, new_values = map_values(old), map_values(new)
    if old_values is not None and new_values is not None:
        yield from _compare(old_values, new_values, at.down(Every.VALUES))
    elif old.get(PRESERVE_UNKNOWN) and new_values is not None:
        yield from _compare({PRESERVE_UNKNOWN: True}, new_values, at.down(Every.VALUES))
    elif not old.get(PRESERVE_UNKNOWN) and (new.get(PRESERVE_UNKNOWN) or new_values is not None):
        yield SchemaFinding(validation_loosened, "keys that the schema does not name are now kept", at.path)
    yield from run([unknown_fields_pruned], old, new, path=at.path)
    if new.get("additionalProperties") is False and old.get("additionalProperties") is None:
        yield SchemaFinding(unexplained_change, "additionalProperties false added", at.path)


def _validated_children(old: Schema, new: Schema, at: _Position) -> Iterator[SchemaFinding]:
    """Compare the fields of two branches. One that a branch leaves out still exists, free of that validation."""
    before, after = children(old), children(new)
    for step in {**before, **after}:
        below = at.down(step)
        if below.old and below.new:
            yield from _compare(before.get(step, {}), after.get(step, {}), below)


def _resource_field(old: Schema, new: Schema, path: SchemaPath) -> Iterator[SchemaFinding]:
    """Compare apiVersion, kind or metadata. They exist whether declared or not, so only their validation counts."""
    yield from compare_keywords(old, new, path)
    before, after = properties(old), properties(new)
    for name in {**before, **after}:
        yield from _resource_field(before.get(name, {}), after.get(name, {}), (*path, name))


def _required(old: Schema, new: Schema, at: _Position) -> Iterator[SchemaFinding]:
    before, after = strings(old, "required"), strings(new, "required")
    if not before and not after:
        return
    old_fields, new_fields = properties(at.old), properties(at.new)
    for name in dict.fromkeys(before + after):
        path, old_field, new_field = (*at.path, name), old_fields.get(name), new_fields.get(name, {})
        if name in RESOURCE_FIELDS and not at.path:
            continue
        if name in after:
            yield from run([required_added], old_field, new_field, name in before, path=path)
        elif new_field or not old_field:
            yield SchemaFinding(validation_loosened, "was required, now optional", path)


def _within(at: _Position, finding: SchemaFinding) -> SchemaFinding:
    return finding._replace(detail=f"{finding.detail} (in {at.branch})") if at.branch else finding
