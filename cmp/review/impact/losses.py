"""Finds the values that live objects surely lose under a new CRD. The guard and `cmp migrate-storage` refuse for these.

That is less than `cmp diff` reports. A status is written again, a default was nobody's choice, and only a conversion
webhook knows what it keeps.
"""

from collections.abc import Iterator
from typing import Any

from cmp.kube.paths import Every, FieldPath, value_at
from cmp.kube.resource import Resource
from cmp.review.definition import Crd
from cmp.review.impact.storage import as_stored, pruning_schemas
from cmp.review.schema import Schema, SchemaPath, children, has_default, properties, pruned_fields

_NOTHING: tuple[Any, ...] = (None, "", [], {})


def version_at_risk(live: Crd, new: Crd) -> str:
    """Name the version in which to read objects in order to see what they lose, or "" if none can lose anything."""
    version = live.version_to_read(new)
    if not version or not live.prunes:
        return ""
    schemas = pruning_schemas(new, version) if version in new.versions or not live.converts else []
    lost = (path for schema in schemas for path in pruned_fields(live.versions[version].schema, schema))
    return version if any(path[0] != "status" for path in lost) else ""


def lost_values(live: Crd, new: Crd, item: Resource) -> Iterator[tuple[SchemaPath, FieldPath]]:
    """Yield each field in which an object loses a value: as the schema names it, and as it stands in the object."""
    content = {key: value for key, value in item.data.items() if key != "status"}
    dropped = (at for schema in pruning_schemas(new, item.version) for at in as_stored(content, schema)[1])
    for at in dict.fromkeys(dropped):
        path, schema = _in_schema(at, live.versions[item.version].schema)
        value = value_at(content, at)
        if value not in _NOTHING and not (has_default(schema) and value == as_stored(schema["default"], schema)[0]):
            yield path, at


def _in_schema(at: FieldPath, schema: Schema) -> tuple[SchemaPath, Schema]:
    """Follow a place through a schema. The key of a map is a user's text, so the path leaves that out."""
    path: list[str | Every] = []
    for step in at:
        is_named = isinstance(step, str) and step in properties(schema)
        path.append(str(step) if is_named else Every.VALUES if isinstance(step, str) else Every.ITEMS)
        schema = children(schema).get(path[-1], {})
    return tuple(path), schema
