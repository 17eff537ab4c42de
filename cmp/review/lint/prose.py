"""Finds constraints that a description states and the schema leaves unenforced. It reads English, so it may err."""

import re
from collections.abc import Iterator

from cmp.kube.paths import Every
from cmp.review.schema import JUNCTORS, Schema, cel_rules, children, type_of

_NUMBER = r"-?\d+(?:\.\d+)?\b"
_LIMITS = {
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
}
# Beside a string or a list, a bare number could be about anything.
_UNITS = {"string": r" (?:characters|chars|bytes)", "array": r" (?:items?|elements?|entries|entry)"}

_RANGE = rf"\b(?:between|(?:in the )?range(?: of| is| from)?:?) \[?{_NUMBER} ?(?:and|to|-|\.\.|,) ?{_NUMBER}"
_LOWER = (
    r"\b(?:at least|must be (?:greater|larger|more) than(?: or equal to)?|no (?:less|fewer) than"
    rf"|minimum(?: \w+)? (?:is|of)) {_NUMBER}"
)
_UPPER = (
    r"\b(?:at most|(?:cannot|not|no) (?:be )?(?:exceed|(?:more|longer|greater) than)"
    rf"|must be less than(?: or equal to)?|maximum(?: \w+)? (?:is|of)) {_NUMBER}"
)
_SIGN = r"\bmust (?:be (?:an? )?(?:positive|non-?negative|greater than zero)|not be negative)\b"
_NOT_EMPTY = r"\b(?:must not|cannot|can not|may not) be empty\b|\bmust be non-?empty\b"
_CHOICE = (
    r"\b(?:(?:must|can|may) (?:only )?be (?:one of|either)|(?:valid|allowed|supported|possible|accepted) "
    r"(?:values|options)(?: are| is|:)|one of:)"
)
_PATTERN = r"\bmust match (?:the )?(?:following )?(?:regex\w*|regular expression|pattern)"
_IMMUTABLE = r"\b(?:is immutable|immutable\.|cannot be (?:changed|updated|modified)(?: after| once|\.))"
_EXCLUSIVE = r"\bmutually exclusive\b|\b(?:only|exactly|at most) one of\b[^.]{0,80}\b(?:set|specified)\b"


def unenforced_constraints(field: Schema, parents: tuple[Schema, ...], name: str) -> Iterator[str]:
    """Quote what the description states and name what the schema lacks, unless a CEL rule may enforce it."""
    text = " ".join(str(field.get("description") or "").split())
    rules_above = [rule["rule"] for parent in parents for rule in cel_rules(parent)]
    if not text or cel_rules(field) or any(name in rule or "== oldSelf" in rule for rule in rules_above):
        return
    for phrase, keywords in _expectations(field, parents[-1]):
        if keywords and (match := re.search(phrase, text, re.IGNORECASE)):
            yield f'the description says "{match[0].rstrip(".:")}", and there is no {keywords}'
            return


def _expectations(field: Schema, parent: Schema) -> Iterator[tuple[str, str]]:
    """Phrases, each with what would enforce it where the schema has no such thing."""

    def lacks(*keywords: str) -> str:
        return " or ".join(keyword for keyword in keywords if keyword not in field)

    kind = type_of(field)
    is_constrained = any(field.get(keyword) for keyword in ("enum", "pattern", *JUNCTORS))
    if kind in _LIMITS and not is_constrained:
        low, high = _LIMITS[kind]
        unit = _UNITS.get(kind, "")
        yield _RANGE + unit, lacks(low, high)
        yield _UPPER + unit, lacks(high)
        yield _LOWER + unit, lacks(low)
        yield _NOT_EMPTY if unit else _SIGN, lacks(low)
    element = children(field).get(Every.ITEMS, field)
    if type_of(element) == "string" and not any(map(element.get, ("enum", "pattern", "format", *JUNCTORS))):
        yield _CHOICE, "" if cel_rules(element) else "enum"
        yield _PATTERN, "" if cel_rules(element) else "pattern"
    yield _IMMUTABLE, "CEL rule on oldSelf"
    if not any(schema.get(keyword) for schema in (field, parent) for keyword in ("maxProperties", "not", *JUNCTORS)):
        yield _EXCLUSIVE, "CEL rule or oneOf"
