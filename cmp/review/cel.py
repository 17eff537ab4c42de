"""Reads CEL rules without evaluating them: their tokens, and the parts of the schema that they touch."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cmp.kube.paths import Every
from cmp.review.schema import Schema, SchemaPath, children

STRING = "|".join(
    (
        r"""[bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*'|"[^"]*")""",
        r"""[bB]?(?:'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")""",
    )
)
_TOKEN = re.compile(rf"//[^\n]*|(?P<token>{STRING}|\w+|[=!<>]=|&&|\|\||\.\?|\S)", re.DOTALL)
_MACROS = frozenset({"all", "exists", "exists_one", "existsOne", "filter", "map", "sortBy", "transformList"})
_ESCAPES = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}

_Value = tuple[SchemaPath, Schema]


def tokens(rule: str) -> list[str]:
    """Split a rule into tokens. Two with the same tokens differ only in spacing, comments and the choice of quotes."""
    found = (match["token"] for match in _TOKEN.finditer(rule) if match["token"])
    return [f"'{token[1:-1]}'" if re.fullmatch(r'"[^\'"]*"', token) else token for token in found]


def compares_with_empty_string(rule: str) -> bool:
    return any("''" in pair and ("==" in pair or "!=" in pair) for pair in pairwise(tokens(rule)))


def values_used(rule: str, schema: Schema, path: SchemaPath) -> Iterator[_Value]:
    """The values that a rule on this schema reads. `has(self.a)` reads none."""
    words = [*tokens(rule), "", "", "", ""]
    variables: dict[str, _Value] = {"self": (path, schema), "oldSelf": (path, schema)}
    for start, word in enumerate(words):
        if word not in variables or words[start - 1] in (".", ".?") or _is_declaration(words, start):
            continue
        places, end = _follow(words, start + 1, variables[word])
        yield from places[:-1] if words[max(start - 2, 0) : start] == ["has", "("] else places
        if words[end] == "." and words[end + 1] in _MACROS and words[end + 2] == "(":
            variables.pop(words[end + 3], None)
            if element := _child(places[-1], Every.ITEMS):
                variables[words[end + 3]] = element


def _is_declaration(words: list[str], index: int) -> bool:
    return words[index - 1] == "(" and words[index - 2] in _MACROS and words[index + 1] == ","


def _follow(words: list[str], index: int, start: _Value) -> tuple[list[_Value], int]:
    """Follow `.field` and `[index]` as far as the schema goes. Returns the places passed, and the next token."""
    places = [start]
    while True:
        if words[index] in (".", ".?") and words[index + 2] != "(":
            place = _child(places[-1], property_name(words[index + 1])) or _child(places[-1], Every.VALUES)
            after = index + 2
        elif words[index] == "[" and "]" in words[index:]:
            place = _child(places[-1], Every.ITEMS) or _child(places[-1], Every.VALUES)
            after = words.index("]", index) + 1
        else:
            place = None
        if place is None:
            return places, index
        places.append(place)
        index = after


def _child(place: _Value, step: str | Every) -> _Value | None:
    child = children(place[1]).get(step)
    return None if child is None else ((*place[0], step), child)


def property_name(identifier: str) -> str:
    """Undo Kubernetes' escapes: `a__dash__b` is the field `a-b`, and `__namespace__` is `namespace`."""
    return re.sub(r"__([a-z]+)__", lambda match: _ESCAPES.get(match[1], match[1]), identifier)
