"""The findings about CEL rules for which the API server refuses a whole CRD."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cmp.findings import Checks
from cmp.kube.fields import mappings, string
from cmp.kube.paths import Every
from cmp.review.cel import tokens
from cmp.review.finding import Detail, code
from cmp.review.lint.validations.estimate import estimate
from cmp.review.lint.validations.syntax import CompileError, parse
from cmp.review.lint.validations.values import MAX_REQUEST_BYTES, Value, as_resource, least_bytes, limit_of, value_of
from cmp.review.schema import LIST_TYPE, VALIDATIONS, Schema, SchemaPath, children

RULE_BUDGET = 10_000_000
SCHEMA_BUDGET = 100_000_000

_RESULTS = {"rule": "bool", "messageExpression": "string"}
_REASONS = ("FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate")
_PATH_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\.)*)'\]")


class _Place(NamedTuple):
    path: SchemaPath
    schema: Schema
    repeats: int | None = 1  # how often it can occur in one object; None below a list or map that has no limit
    has_old_value: bool = True


class Compiled(NamedTuple):
    """An expression, with why it is refused or else what it costs for one object."""

    path: SchemaPath
    expression: str
    refusal: str = ""
    cost: int = 0

    @property
    def title(self) -> str:
        return f"CEL rule {code(' '.join(self.expression.split()))}"


VALIDATION_CHECKS: Checks[[list[Compiled]], Detail] = Checks()


def compile_rules(root: Schema) -> list[Compiled]:
    return [
        compiled
        for place in _places(_Place((), as_resource(root)))
        for rule in mappings(place.schema, VALIDATIONS)
        for compiled in _compile(rule, place)
    ]


@VALIDATION_CHECKS.rule(
    "cel-invalid", "error", "A CEL rule does not compile, so the API server refuses the CRD.", "Correct the rule."
)
def cel_invalid(compiled: list[Compiled]) -> Iterator[Detail]:
    for each in compiled:
        if each.refusal:
            yield Detail(f"{each.title} does not compile: {each.refusal}", each.path)


@VALIDATION_CHECKS.rule(
    "cel-too-costly",
    "error",
    "The estimated cost of a CEL rule, or of a version's rules together, makes the API server refuse the CRD.",
    "Set maxItems, maxProperties and maxLength on what the rule reads, and on the lists and maps around it.",
)
def cel_too_costly(compiled: list[Compiled]) -> Iterator[Detail]:
    costly = [each for each in compiled if each.cost > RULE_BUDGET]
    for each in costly:
        yield Detail(f"{each.title} costs {_times(each.cost / RULE_BUDGET)} the budget", each.path)
    if (total := sum(each.cost for each in compiled)) > SCHEMA_BUDGET and not costly:
        yield Detail(f"the CEL rules together cost {_times(total / SCHEMA_BUDGET)} the budget", ())


def _times(factor: float) -> str:
    return "over 100 times" if factor > 100 else f"{factor:.2f} times" if factor < 1.5 else f"{factor:.1f} times"


def _places(place: _Place) -> Iterator[_Place]:
    yield place
    path, schema, repeats, has_old_value = place
    for step, child in children(schema).items():
        limit = 1 if isinstance(step, str) else limit_of(schema, "maxItems" if step is Every.ITEMS else "maxProperties")
        # Old and new items can be paired only by their keys.
        is_paired = schema.get(LIST_TYPE) == "map" or step is not Every.ITEMS
        times = None if repeats is None or limit is None else repeats * limit
        yield from _places(_Place((*path, step), child, times, has_old_value and is_paired))


def _compile(rule: dict[str, Any], place: _Place) -> Iterator[Compiled]:
    if refusal := _refusal_of_fields(rule, place):
        yield Compiled(place.path, string(rule, "rule"), refusal)
        return
    for key, wanted in _RESULTS.items():
        if expression := string(rule, key):
            try:
                cost = _cost(expression, wanted, place.schema, bool(rule.get("optionalOldSelf")))
            except CompileError as error:
                yield Compiled(place.path, expression, str(error))
            except RecursionError:
                continue  # too deeply nested to follow, which says nothing against it
            else:
                yield Compiled(place.path, expression, cost=cost * _repeats(place) if key == "rule" else cost)


def _cost(expression: str, wanted: str, schema: Schema, is_old_optional: bool) -> int:
    if (own := value_of(schema)) is None:
        raise CompileError("the field that it stands on has no type")
    value, cost = estimate(parse(expression), {"self": own, "oldSelf": Value() if is_old_optional else own})
    if value.type not in (wanted, "dyn"):
        raise CompileError(f"it gives {value.type}, not {wanted}")
    return cost


def _repeats(place: _Place) -> int:
    return MAX_REQUEST_BYTES // (least_bytes(place.schema) + 1) if place.repeats is None else place.repeats


def _refusal_of_fields(rule: dict[str, Any], place: _Place) -> str:
    expression, message = string(rule, "rule").strip(), string(rule, "message").strip()
    words = ["", *tokens(expression)]
    reads_old = any(word == "oldSelf" and words[at - 1] != "." for at, word in enumerate(words))
    refusals = {
        "it is empty": not expression,
        "its message has a line break": "\n" in message,
        "it has a line break, and so needs a message": "\n" in expression and not message,
        f"its reason is none of {', '.join(_REASONS)}": rule.get("reason") not in (None, *_REASONS),
        "its fieldPath leads to no field": not _leads_to_field(string(rule, "fieldPath"), place.schema),
        "there is no oldSelf in a list, unless its list type is map": reads_old and not place.has_old_value,
        "it sets optionalOldSelf and does not read oldSelf": rule.get("optionalOldSelf") is not None and not reads_old,
    }
    return next((text for text, holds in refusals.items() if holds), "")


def _leads_to_field(path: str, schema: Schema) -> bool:
    for plain, quoted in _PATH_STEP.findall(path):
        below = children(schema)
        child = below.get(plain or re.sub(r"\\(.)", r"\1", quoted), below.get(Every.VALUES))
        if child is None:
            return bool(schema.get("additionalProperties"))
        schema = child
    return not _PATH_STEP.sub("", path)
