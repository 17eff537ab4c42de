"""Lines up the branches of allOf, anyOf and oneOf, whose order means nothing, so that like is compared with like."""

from typing import NamedTuple

from cmp.kube.fields import strings
from cmp.review import rules
from cmp.review.schema import (
    INT_OR_STRING,
    INT_OR_STRING_BRANCHES,
    PRESERVE_UNKNOWN,
    Schema,
    branches,
    map_values,
    properties,
    without_prose,
)
from cmp.review.wording import code, shown
from cmp.rule_tables import Rule

_STRUCTURE = frozenset({"properties", "items", "additionalProperties", "allOf"})

Numbered = list[tuple[int, Schema]]


class Pair(NamedTuple):
    label: str
    old: Schema
    new: Schema


def flatten_all_of(old: Schema, new: Schema) -> tuple[Schema, Schema, list[Pair]]:
    """Lift changed allOf branches into their schema, so that moving a constraint in or out of one is no change.

    Branches that cannot be lifted come back in pairs, with an empty schema for a missing side.
    """
    lost, gained = _unmatched(branches(old, "allOf"), branches(new, "allOf"))
    flat_old, flat_new = _lift(old, lost), _lift(new, gained)
    if flat_old is not None and flat_new is not None:
        return flat_old, flat_new, []
    pairs, lost, gained = _pair("allOf", lost, gained)
    pairs += [Pair(f"allOf[{index}]", branch, {}) for index, branch in lost]
    pairs += [Pair(f"allOf[{index}]", {}, branch) for index, branch in gained]
    return old, new, pairs


def pair_alternatives(old: Schema, new: Schema, declared: Schema) -> tuple[list[Pair], list[tuple[Rule, str]]]:
    """The anyOf and oneOf branches to compare, and a verdict on those that came or went."""
    pairs: list[Pair] = []
    verdicts: list[tuple[Rule, str]] = []
    for junctor in ("anyOf", "oneOf"):
        before, after = _alternatives(old, junctor, declared), _alternatives(new, junctor, declared)
        if after and not before:
            verdicts.append((rules.ALTERNATIVES_NARROWED, f"{junctor} {code(shown(after))} added"))
        elif before and not after:
            verdicts.append((rules.VALIDATION_LOOSENED, f"{junctor} {code(shown(before))} removed"))
        else:
            paired, lost, gained = _pair(junctor, *_unmatched(before, after))
            pairs += paired
            verdicts += [(rules.ALTERNATIVES_NARROWED, f"{junctor} loses {code(shown(one))}") for _, one in lost]
            for _, branch in gained:
                # An old object that fits the added branch as well as its own no longer fits exactly one.
                is_safe = junctor == "anyOf" or _needs_new_field(branch, declared)
                rule = rules.VALIDATION_LOOSENED if is_safe else rules.UNEXPLAINED_CHANGE
                verdicts.append((rule, f"{junctor} gains {code(shown(branch))}"))
    return pairs, verdicts


def _alternatives(schema: Schema, junctor: str, declared: Schema) -> list[Schema]:
    found = [without_prose(branch) for branch in branches(schema, junctor)]
    return [] if declared.get(INT_OR_STRING) and found == INT_OR_STRING_BRANCHES else found


def _needs_new_field(branch: Schema, declared: Schema) -> bool:
    is_closed = not declared.get(PRESERVE_UNKNOWN) and map_values(declared) is None
    return is_closed and any(name not in properties(declared) for name in strings(branch, "required"))


def _unmatched(before: list[Schema], after: list[Schema]) -> tuple[Numbered, Numbered]:
    before, after = ([without_prose(branch) for branch in side] for side in (before, after))
    return (
        [(index, branch) for index, branch in enumerate(before) if branch not in after],
        [(index, branch) for index, branch in enumerate(after) if branch not in before],
    )


def _pair(junctor: str, lost: Numbered, gained: Numbered) -> tuple[list[Pair], Numbered, Numbered]:
    """Pair each old branch with the new one most like it. Returns the pairs, and what is left of each side."""
    pairs, unpaired, gained = [], [], list(gained)
    for number, branch in lost:
        scores = [_likeness(branch, candidate) for _, candidate in gained]
        if max(scores, default=0) == 0:
            unpaired.append((number, branch))
            continue
        index, match = gained.pop(scores.index(max(scores)))
        pairs.append(Pair(f"{junctor}[{index}]", branch, match))
    return pairs, unpaired, gained


def _likeness(one: Schema, other: Schema) -> int:
    shared = one.keys() & other.keys()
    shared_fields = properties(one).keys() & properties(other).keys()
    shared_required = set(strings(one, "required")) & set(strings(other, "required"))
    return len(shared) + sum(one[key] == other[key] for key in shared) + len(shared_fields) + len(shared_required)


def _lift(schema: Schema, numbered: Numbered) -> Schema | None:
    """The schema with these branches merged into it, or None where they clash."""
    flat = dict(schema)
    for _, branch in numbered:
        for keyword, value in branch.items():
            if keyword == "required":
                flat[keyword] = [*strings(flat, keyword), *strings(value)]
            elif keyword in _STRUCTURE or flat.setdefault(keyword, value) != value:
                return None
    return flat
