"""Compares the validation of one field. Each check reads its own keywords, and what none reads is unexplained."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from cmp.kube.fields import strings
from cmp.output.wording import listing
from cmp.review import cel, rules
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
    cel_rules,
    is_number,
    sequence,
    without_prose,
)
from cmp.review.wording import code, shown
from cmp.rule_tables import Rule

Verdicts = Iterator[tuple[Rule, str]]

# Each has its direction: +1 where a higher limit accepts more.
_BOUNDS = {
    **dict.fromkeys(("maximum", "maxLength", "maxItems", "maxProperties"), 1),
    **dict.fromkeys(("minimum", "minLength", "minItems", "minProperties"), -1),
}
_EXCLUSIVE = {"maximum": "exclusiveMaximum", "minimum": "exclusiveMinimum"}
_WIDER_FORMATS = {("int32", "int64"), ("float", "double"), (None, "int64"), (None, "double")}


class _Bound(NamedTuple):
    room: tuple[float, bool]
    """Larger where the bound accepts more: how far it reaches, and whether it includes that point."""
    text: str


def compare_keywords(old: Schema, new: Schema) -> Verdicts:
    for check in _CHECKS:
        yield from check(old, new)


def _enum(old: Schema, new: Schema) -> Verdicts:
    before, after = ({shown(value): None for value in sequence(side.get("enum"))} for side in (old, new))
    lost, gained = [value for value in before if value not in after], [value for value in after if value not in before]
    if after and not before:
        yield rules.ENUM_NARROWED, f"enum introduced: any value was allowed, now only {listing(after, 12)}"
    elif before and not after:
        yield rules.VALIDATION_LOOSENED, f"enum {listing(before, 12)} removed"
    elif lost:
        yield rules.ENUM_NARROWED, f"enum loses {listing(lost, 12)} and now allows {listing(after, 12)}"
    elif gained:
        yield rules.ENUM_VALUE_ADDED, f"enum gains {listing(gained, 12)}"


def _bounds(old: Schema, new: Schema) -> Verdicts:
    for keyword in _BOUNDS:
        if keyword not in old and keyword not in new:
            continue
        before, after = _bound(old, keyword), _bound(new, keyword)
        if before is None or after is None:
            yield from _other(keyword, old.get(keyword), new.get(keyword))
        elif after.room > before.room:
            yield rules.VALIDATION_LOOSENED, f"{keyword} loosened from {before.text} to {after.text}"
        elif after.room < before.room and not _enum_fits(old, keyword, after):
            change = f"tightened from {before.text} to" if keyword in old else "introduced at"
            yield rules.BOUND_TIGHTENED, f"{keyword} {change} {after.text}"


def _bound(schema: Schema, keyword: str) -> _Bound | None:
    """None where the value is no number."""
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


def _multiple_of(old: Schema, new: Schema) -> Verdicts:
    before, after = old.get("multipleOf"), new.get("multipleOf")
    if before != after:
        loosened = after is None or _divides(after, before)
        rule = rules.VALIDATION_LOOSENED if loosened else rules.BOUND_TIGHTENED
        yield rule, _transition("multipleOf", before, after)


def _divides(divisor: Any, number: Any) -> bool:
    try:
        return Fraction(str(number)) % Fraction(str(divisor)) == 0
    except (ValueError, ZeroDivisionError):
        return False


def _pattern(old: Schema, new: Schema) -> Verdicts:
    before, after = old.get("pattern") or None, new.get("pattern") or None
    if before != after:
        rule = rules.PATTERN_CHANGED if after else rules.VALIDATION_LOOSENED
        yield rule, _transition("pattern", before, after, code)


def _format(old: Schema, new: Schema) -> Verdicts:
    before, after = (str(side["format"]) if side.get("format") else None for side in (old, new))
    if before != after:
        loosened = after is None or (before, after) in _WIDER_FORMATS
        yield rules.VALIDATION_LOOSENED if loosened else rules.FORMAT_CHANGED, _transition("format", before, after, str)


def _cel(old: Schema, new: Schema) -> Verdicts:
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
        message = f" ({shown(rule['message'])})" if rule.get("message") else ""
        yield rules.CEL_RULE_CHANGED, _transition("CEL rule", earlier, rule, _cel_text) + message
    for rule in lost:
        yield rules.VALIDATION_LOOSENED, _transition("CEL rule", rule, None, _cel_text)


def _meaning(rule: dict[str, Any]) -> tuple[Any, ...]:
    return bool(rule.get("optionalOldSelf")), *cel.tokens(rule["rule"])


def _cel_text(rule: dict[str, Any]) -> str:
    return code(" ".join(rule["rule"].split())) + " with optionalOldSelf" * bool(rule.get("optionalOldSelf"))


def _nullable(old: Schema, new: Schema) -> Verdicts:
    if old.get("nullable") and not new.get("nullable"):
        yield rules.NULLABLE_REMOVED, "nullable changed from true to false"
    elif new.get("nullable") and not old.get("nullable"):
        yield rules.VALIDATION_LOOSENED, "nullable changed from false to true"


def _list_type(old: Schema, new: Schema) -> Verdicts:
    before, after = _list_semantics(old), _list_semantics(new)
    if before != after:
        yield rules.LIST_TYPE_CHANGED, _transition("list type", before, after, str)


def _list_semantics(schema: Schema) -> str:
    keys = ", ".join(sorted(strings(schema, LIST_MAP_KEYS)))
    return f"{schema.get(LIST_TYPE) or 'atomic'}" + (f" keyed by {keys}" if keys else "")


def _map_type(old: Schema, new: Schema) -> Verdicts:
    before, after = (side.get(MAP_TYPE) or "granular" for side in (old, new))
    if before != after:
        yield rules.MAP_TYPE_CHANGED, _transition("map type", before, after, str)


def _default(old: Schema, new: Schema) -> Verdicts:
    if old.get("default") != new.get("default"):
        yield rules.DEFAULT_CHANGED, _transition("default", old.get("default"), new.get("default"), _literal)


def _unexplained(old: Schema, new: Schema) -> Verdicts:
    for keyword in sorted((old.keys() | new.keys()) - _EXPLAINED, key=str):
        before, after = (without_prose({keyword: side.get(keyword)})[keyword] for side in (old, new))
        if keyword == "not" and before is not None and after is None:
            yield rules.VALIDATION_LOOSENED, _transition(keyword, before, after)
        else:
            # The API server does not store a keyword that is false.
            yield from _other(keyword, *(None if value is False else value for value in (before, after)))


def _other(keyword: str, before: Any, after: Any) -> Verdicts:
    if shown(before) != shown(after) and before != after:
        yield rules.UNEXPLAINED_CHANGE, _transition(keyword, before, after, _literal)


def _literal(value: Any) -> str:
    return code(shown(value)) if isinstance(value, dict | list) else shown(value)


def _transition(what: str, before: Any, after: Any, show: Callable[[Any], str] = shown) -> str:
    if before is None:
        return f"{what} {show(after)} added"
    if after is None:
        return f"{what} {show(before)} removed"
    return f"{what} changed from {show(before)} to {show(after)}"


_CHECKS = (
    _enum,
    _bounds,
    _multiple_of,
    _pattern,
    _format,
    _cel,
    _nullable,
    _list_type,
    _map_type,
    _default,
    _unexplained,
)
_EXPLAINED = {
    *("enum", "multipleOf", "pattern", "format", "nullable", "default", *_BOUNDS, *_EXCLUSIVE.values()),
    *(VALIDATIONS, LIST_TYPE, LIST_MAP_KEYS, MAP_TYPE, *PROSE),
    # These give the schema its structure, and are compared on the way down.
    *("type", "properties", "required", "items", "additionalProperties", INT_OR_STRING, PRESERVE_UNKNOWN, *JUNCTORS),
}
