"""Compares the validation keywords of one field: its enum, limits, pattern, CEL rules and so on."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from cmp.findings import Checks
from cmp.kube.fields import strings
from cmp.output.wording import listing
from cmp.review import cel
from cmp.review.finding import FIX_OBJECTS, TRY_DRY_RUN, SchemaFinding, as_json, code, run
from cmp.review.schema import (
    INT_OR_STRING,
    JUNCTORS,
    LIST_MAP_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE_UNKNOWN,
    PROSE,
    VALIDATIONS,
    Schema,
    SchemaPath,
    cel_rules,
    is_number,
    sequence,
    without_prose,
)

# Each has its direction: +1 where a higher limit accepts more.
_BOUNDS = {
    **dict.fromkeys(("maximum", "maxLength", "maxItems", "maxProperties"), 1),
    **dict.fromkeys(("minimum", "minLength", "minItems", "minProperties"), -1),
}
_EXCLUSIVE = {"maximum": "exclusiveMaximum", "minimum": "exclusiveMinimum"}
_WIDER_FORMATS = {("int32", "int64"), ("float", "double"), (None, "int64"), (None, "double")}


_NOT_VALIDATION = frozenset({*PROSE, "properties", "required", "items", "additionalProperties"})
_EXPLAINED = {
    *("enum", "multipleOf", "pattern", "format", "nullable", "default", *_BOUNDS, *_EXCLUSIVE.values()),
    *(VALIDATIONS, LIST_TYPE, LIST_MAP_KEYS, MAP_TYPE),
    # These give the schema its structure, which `fields` compares.
    *("type", INT_OR_STRING, PRESERVE_UNKNOWN, *JUNCTORS, *_NOT_VALIDATION),
}

KEYWORD_CHECKS: Checks[[Schema, Schema], str] = Checks()


def compare_keywords(old: Schema, new: Schema, path: SchemaPath) -> list[SchemaFinding]:
    if all(old.get(keyword) == new.get(keyword) for keyword in (old.keys() | new.keys()) - _NOT_VALIDATION):
        return []
    return run(KEYWORD_CHECKS, old, new, path=path)


@KEYWORD_CHECKS.rule("enum-narrowed", "error", "An enum is introduced or loses a value.", FIX_OBJECTS)
def enum_narrowed(old: Schema, new: Schema) -> Iterator[str]:
    before, after = _enum(old), _enum(new)
    if after and not before:
        yield f"enum introduced: any value was allowed, now only {listing(after, 12)}"
    elif after and (lost := [value for value in before if value not in after]):
        yield f"enum loses {listing(lost, 12)} and now allows {listing(after, 12)}"


@KEYWORD_CHECKS.rule(
    "bound-tightened", "error", "A limit on a number, length or count is introduced or tightened.", FIX_OBJECTS
)
def bound_tightened(old: Schema, new: Schema) -> Iterator[str]:
    for keyword, before, after in _bounds(old, new):
        if before and after and after.room < before.room and not _enum_fits(old, keyword, after):
            change = f"tightened from {before.text} to" if keyword in old else "introduced at"
            yield f"{keyword} {change} {after.text}"
    if old.get("multipleOf") != new.get("multipleOf") and not _allows_more_multiples(old, new):
        yield _transition("multipleOf", old.get("multipleOf"), new.get("multipleOf"))


@KEYWORD_CHECKS.rule("pattern-changed", "error", "A pattern is added or changed.", FIX_OBJECTS)
def pattern_changed(old: Schema, new: Schema) -> Iterator[str]:
    if new.get("pattern") and old.get("pattern") != new["pattern"]:
        yield _transition("pattern", old.get("pattern") or None, new["pattern"], code)


@KEYWORD_CHECKS.rule("format-changed", "error", "A format is added or changed.", FIX_OBJECTS)
def format_changed(old: Schema, new: Schema) -> Iterator[str]:
    before, after = _format(old), _format(new)
    if after and before != after and (before, after) not in _WIDER_FORMATS:
        yield _transition("format", before, after, str)


@KEYWORD_CHECKS.rule("cel-rule-changed", "error", "A CEL rule is added or changed.", TRY_DRY_RUN)
def cel_rule_changed(old: Schema, new: Schema) -> Iterator[str]:
    for before, after in _cel_changes(old, new):
        if after:
            message = f" ({as_json(after['message'])})" if after.get("message") else ""
            yield _transition("CEL rule", before, after, _cel_text) + message


@KEYWORD_CHECKS.rule(
    "nullable-removed", "error", "A field may no longer be null, so null is dropped or refused.", FIX_OBJECTS
)
def nullable_removed(old: Schema, new: Schema) -> Iterator[str]:
    if old.get("nullable") and not new.get("nullable"):
        yield "nullable changed from true to false"


@KEYWORD_CHECKS.rule(
    "list-type-changed",
    "error",
    "A list's type or keys changed, and with them which items count as duplicates and how applies merge.",
    "Remove duplicate items, and check lists that several managers write.",
)
def list_type_changed(old: Schema, new: Schema) -> Iterator[str]:
    before, after = _list_type(old), _list_type(new)
    if before != after:
        yield _transition("list type", before, after, str)


@KEYWORD_CHECKS.rule(
    "map-type-changed",
    "error",
    "An object is switched between atomic and granular, which changes how applies merge.",
    "Check objects in which several managers write this field.",
)
def map_type_changed(old: Schema, new: Schema) -> Iterator[str]:
    before, after = (side.get(MAP_TYPE) or "granular" for side in (old, new))
    if before != after:
        yield _transition("map type", before, after, str)


@KEYWORD_CHECKS.rule(
    "default-changed",
    "warning",
    "A default is added, changed or removed.",
    "Set the field in objects that must keep their behaviour.",
)
def default_changed(old: Schema, new: Schema) -> Iterator[str]:
    if old.get("default") != new.get("default"):
        yield _transition("default", old.get("default"), new.get("default"), _literal)


@KEYWORD_CHECKS.rule(
    "unexplained-change", "warning", "The CRDs differ in a way that no other rule explains.", "Review it by hand."
)
def unexplained_change(old: Schema, new: Schema) -> Iterator[str]:
    """Limits that are no numbers, and the keywords that no other rule reads. Other comparisons fall back on it too."""
    malformed = [keyword for keyword, before, after in _bounds(old, new) if not (before and after)]
    for keyword in (*malformed, *sorted((old.keys() | new.keys()) - _EXPLAINED, key=str)):
        before, after = _stored(old, keyword), _stored(new, keyword)
        if as_json(before) != as_json(after) and before != after and not (keyword == "not" and after is None):
            yield _transition(keyword, before, after, _literal)


@KEYWORD_CHECKS.rule("enum-value-added", "info", "An enum has a new value.")
def enum_value_added(old: Schema, new: Schema) -> Iterator[str]:
    if (gained := new_enum_values(old, new)) and _enum(old).keys() < _enum(new).keys():
        yield f"enum gains {listing(dict.fromkeys(map(as_json, gained)), 12)}"


def new_enum_values(old: Schema, new: Schema) -> list[Any]:
    """List the values that the new enum names and the old one refuses."""
    before = _enum(old)
    return [value for value in sequence(new.get("enum")) if before and as_json(value) not in before]


@KEYWORD_CHECKS.rule("validation-loosened", "info", "The schema accepts more than it did.")
def validation_loosened(old: Schema, new: Schema) -> Iterator[str]:
    """The harmless direction of each keyword above. The comparisons of fields and branches report theirs here too."""
    if _enum(old) and not _enum(new):
        yield f"enum {listing(_enum(old), 12)} removed"
    for keyword, before, after in _bounds(old, new):
        if before and after and after.room > before.room:
            yield f"{keyword} loosened from {before.text} to {after.text}"
    if old.get("multipleOf") != new.get("multipleOf") and _allows_more_multiples(old, new):
        yield _transition("multipleOf", old.get("multipleOf"), new.get("multipleOf"))
    if old.get("pattern") and not new.get("pattern"):
        yield _transition("pattern", old["pattern"], None, code)
    if (_format(old) and not _format(new)) or (_format(old), _format(new)) in _WIDER_FORMATS:
        yield _transition("format", _format(old), _format(new), str)
    yield from (_transition("CEL rule", was, None, _cel_text) for was, now in _cel_changes(old, new) if not now)
    if new.get("nullable") and not old.get("nullable"):
        yield "nullable changed from false to true"
    if _stored(old, "not") is not None and _stored(new, "not") is None:
        yield _transition("not", _stored(old, "not"), None)


class _Bound(NamedTuple):
    room: tuple[float, bool]
    """Larger where the bound accepts more: how far it reaches, and whether it includes that point."""
    text: str


def _bounds(old: Schema, new: Schema) -> Iterator[tuple[str, _Bound | None, _Bound | None]]:
    for keyword in _BOUNDS:
        if keyword in old or keyword in new:
            yield keyword, _bound(old, keyword), _bound(new, keyword)


def _bound(schema: Schema, keyword: str) -> _Bound | None:
    """The limit that a keyword sets, or None if its value is no number."""
    value = schema.get(keyword)
    if value is None:
        is_least_size = _BOUNDS[keyword] < 0 and keyword != "minimum"
        return _Bound((0 if is_least_size else math.inf, True), "none")
    if not is_number(value) or not abs(value) < math.inf:
        return None
    reach, inclusive = value * _BOUNDS[keyword], not schema.get(_EXCLUSIVE.get(keyword, ""))
    text = f"{value}" if inclusive else f"{value} (exclusive)"
    if schema.get("type") == "integer":
        return _Bound((math.floor(reach) if inclusive else math.ceil(reach) - 1, True), text)
    return _Bound((reach, inclusive), text)


def _enum_fits(old: Schema, keyword: str, bound: _Bound) -> bool:
    """Whether the old enum already kept every value within the bound."""
    sizes = [len(value) if isinstance(value, str) else value for value in sequence(old.get("enum"))]
    return bool(sizes) and all(is_number(size) and (size * _BOUNDS[keyword], True) <= bound.room for size in sizes)


def _enum(schema: Schema) -> dict[str, None]:
    return dict.fromkeys(map(as_json, sequence(schema.get("enum"))))


def _allows_more_multiples(old: Schema, new: Schema) -> bool:
    """Whether `multipleOf` is gone, or divides the old one."""
    try:
        return (
            new.get("multipleOf") is None
            or Fraction(str(old.get("multipleOf"))) % Fraction(str(new["multipleOf"])) == 0
        )
    except (ValueError, ZeroDivisionError):
        return False


def _format(schema: Schema) -> str | None:
    return str(schema["format"]) if schema.get("format") else None


def _cel_changes(old: Schema, new: Schema) -> Iterator[tuple[Schema | None, Schema | None]]:
    """Each CEL rule that differs, as it was and as it is. An edited rule is known by its message, or by being alone."""
    if old.get(VALIDATIONS) == new.get(VALIDATIONS):
        return
    before, after = ({_meaning(rule): rule for rule in cel_rules(side)} for side in (old, new))
    lost = [rule for meaning, rule in before.items() if meaning not in after]
    gained = [rule for meaning, rule in after.items() if meaning not in before]
    for rule in gained:
        is_only_edit = len(lost) == len(gained) == 1
        same_message = (other for other in lost if rule.get("message") and other.get("message") == rule["message"])
        earlier = lost[0] if is_only_edit else next(same_message, None)
        if earlier:
            lost.remove(earlier)
        yield earlier, rule
    yield from ((rule, None) for rule in lost)


def _meaning(rule: dict[str, Any]) -> tuple[Any, ...]:
    return bool(rule.get("optionalOldSelf")), *cel.tokens(rule["rule"])


def _cel_text(rule: dict[str, Any]) -> str:
    return code(" ".join(rule["rule"].split())) + " with optionalOldSelf" * bool(rule.get("optionalOldSelf"))


def _list_type(schema: Schema) -> str:
    keys = ", ".join(sorted(strings(schema, LIST_MAP_KEYS)))
    return f"{schema.get(LIST_TYPE) or 'atomic'}" + (f" keyed by {keys}" if keys else "")


def _stored(schema: Schema, keyword: str) -> Any:
    """A keyword's value without prose. The API server does not store one that is false."""
    value = without_prose({keyword: schema.get(keyword)})[keyword]
    return None if value is False else value


def _literal(value: Any) -> str:
    return code(as_json(value)) if isinstance(value, dict | list) else as_json(value)


def _transition(what: str, before: Any, after: Any, show: Callable[[Any], str] = as_json) -> str:
    if before is None:
        return f"{what} {show(after)} added"
    if after is None:
        return f"{what} {show(before)} removed"
    return f"{what} changed from {show(before)} to {show(after)}"
