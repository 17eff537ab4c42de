"""Lines up the branches of allOf, anyOf and oneOf, whose order means nothing, so that like is compared with like."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.findings import rule
from cmp.kube.fields import strings
from cmp.review.diff.keywords import unexplained_change, validation_loosened
from cmp.review.finding import FIX_OBJECTS, SchemaFinding, as_json, code, run
from cmp.review.schema import (
    INT_OR_STRING,
    INT_OR_STRING_BRANCHES,
    PRESERVE_UNKNOWN,
    Schema,
    SchemaPath,
    branches,
    map_values,
    properties,
    without_prose,
)

_STRUCTURE = frozenset({"properties", "items", "additionalProperties", "allOf"})

Numbered = list[tuple[int, Schema]]


class BranchPair(NamedTuple):
    label: str
    old: Schema
    new: Schema


def flatten_all_of(old: Schema, new: Schema) -> tuple[Schema, Schema, list[BranchPair]]:
    """Lift changed allOf branches into their schema, so that moving a constraint in or out of one is no change.

    Branches that cannot be lifted come back in pairs, with an empty schema for a missing side.
    """
    lost, gained = _unmatched(branches(old, "allOf"), branches(new, "allOf"))
    flat_old, flat_new = _lift(old, lost), _lift(new, gained)
    if flat_old is not None and flat_new is not None:
        return flat_old, flat_new, []
    pairs, lost, gained = _pair("allOf", lost, gained)
    pairs += [BranchPair(f"allOf[{index}]", branch, {}) for index, branch in lost]
    pairs += [BranchPair(f"allOf[{index}]", {}, branch) for index, branch in gained]
    return old, new, pairs


class Alternatives(NamedTuple):
    """How the branches of an anyOf or oneOf changed. `pairs` are those that were edited."""

    junctor: str
    before: list[Schema]
    after: list[Schema]
    pairs: list[BranchPair]
    lost: list[Schema]
    gained: list[Schema]


def match_alternatives(old: Schema, new: Schema, declared: Schema) -> Iterator[Alternatives]:
    """`declared` is the old field's own schema, as `old` and `new` may be branches of it."""
    for junctor in ("anyOf", "oneOf"):
        before, after = _alternatives(old, junctor, declared), _alternatives(new, junctor, declared)
        if before and after:
            pairs, lost, gained = _pair(junctor, *_unmatched(before, after))
            yield Alternatives(junctor, before, after, pairs, [one for _, one in lost], [one for _, one in gained])
        elif before or after:
            yield Alternatives(junctor, before, after, [], [], [])


def compare_alternatives(change: Alternatives, declared: Schema, path: SchemaPath) -> Iterator[SchemaFinding]:
    yield from run([alternatives_narrowed], change, path=path)
    if not change.after:
        yield SchemaFinding(validation_loosened, f"{change.junctor} {code(as_json(change.before))} removed", path)
    for branch in change.gained:
        # An old object that fits the added branch as well as its own no longer fits exactly one.
        is_safe = change.junctor == "anyOf" or _needs_new_field(branch, declared)
        detail = f"{change.junctor} gains {code(as_json(branch))}"
        yield SchemaFinding(validation_loosened if is_safe else unexplained_change, detail, path)


@rule("alternatives-narrowed", "error", "An anyOf or oneOf is introduced or loses an alternative.", FIX_OBJECTS)
def alternatives_narrowed(change: Alternatives) -> Iterator[str]:
    if not change.before:
        yield f"{change.junctor} {code(as_json(change.after))} added"
    yield from (f"{change.junctor} loses {code(as_json(branch))}" for branch in change.lost)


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


def _pair(junctor: str, lost: Numbered, gained: Numbered) -> tuple[list[BranchPair], Numbered, Numbered]:
    """BranchPair each old branch with the new one most like it. Returns the pairs, and what is left of each side."""
    pairs, unpaired, gained = [], [], list(gained)
    for number, branch in lost:
        scores = [_likeness(branch, candidate) for _, candidate in gained]
        if max(scores, default=0) == 0:
            unpaired.append((number, branch))
            continue
        index, match = gained.pop(scores.index(max(scores)))
        pairs.append(BranchPair(f"{junctor}[{index}]", branch, match))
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
