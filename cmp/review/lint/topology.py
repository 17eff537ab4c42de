"""The API server's conditions on list types, map types and the keys of a list. It refuses a CRD that fails one."""

from collections.abc import Iterator

from cmp.findings import rule
from cmp.kube.fields import mapping, strings
from cmp.review.finding import Detail
from cmp.review.schema import LIST_MAP_KEYS, LIST_TYPE, MAP_TYPE, Schema, has_default, properties, walk

_ALLOWED = ((LIST_TYPE, "array", ("atomic", "set", "map")), (MAP_TYPE, "object", ("atomic", "granular")))


@rule(
    "list-type-invalid",
    "error",
    "A list type, a map type or a list's keys do not fit the schema, so the API server refuses the CRD.",
    "Make each key a scalar field that is required or has a default, or use the list type atomic.",
)
def list_type_invalid(root: Schema) -> Iterator[Detail]:
    for path, schema in walk(root):
        for problem in (*_keyword_problems(schema), *_item_problems(schema), *_key_problems(schema)):
            yield Detail(problem, path)


def _keyword_problems(schema: Schema) -> Iterator[str]:
    for keyword, needed, values in _ALLOWED:
        if schema.get(keyword) is not None and schema.get("type") != needed:
            yield f"has {keyword} and is no {needed}"
        if schema.get(keyword) not in (None, *values):
            yield f"has an {keyword} that is none of {', '.join(values)}"
    if bool(schema.get(LIST_MAP_KEYS)) != (schema.get(LIST_TYPE) == "map"):
        yield f"needs both the list type map and {LIST_MAP_KEYS}, or neither"


def _item_problems(schema: Schema) -> Iterator[str]:
    kind, items = schema.get(LIST_TYPE), mapping(schema, "items")
    if kind in ("set", "map") and items.get("nullable"):
        yield f"is a {kind} of nullable items"
    if kind == "map" and items.get("type") != "object":
        yield "has the list type map, and items that are no objects"
    is_granular = items.get("type") == "object" and items.get(MAP_TYPE) != "atomic"
    if kind == "set" and (is_granular or items.get(LIST_TYPE) not in (None, "atomic")):
        yield "is a set of items that are not atomic"


def _key_problems(schema: Schema) -> Iterator[str]:
    keys, items = strings(schema, LIST_MAP_KEYS), mapping(schema, "items")
    if len(set(keys)) < len(keys):
        yield "lists a key twice"
    for key in keys if schema.get(LIST_TYPE) == "map" and items.get("type") == "object" else ():
        field = properties(items).get(key)
        if field is None:
            yield f"has the key {key}, which is no field of its items"
        elif field.get("type") in ("array", "object"):
            yield f"has the key {key}, which is no scalar"
        elif field.get("nullable"):
            yield f"has the key {key}, which is nullable"
        elif key not in strings(items, "required") and not has_default(field):
            yield f"has the key {key}, which neither is required nor has a default"
