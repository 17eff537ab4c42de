"""Fills the strings of a structure from rows of parameters, in either of Argo CD's two dialects.

A dialect takes every string and every row at once, because the Go one pays for a process per call.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cmp.argocd.appset.parameters import Row

# For each row, the filled form of each text.
Dialect = Callable[[Sequence[str], Sequence[Row]], list[list[str]]]

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


def fasttemplate(texts: Sequence[str], rows: Sequence[Row]) -> list[list[str]]:
    """The default dialect: `{{key}}` over flat strings. An unknown tag stays as written."""

    def fill_one(text: str, row: Row) -> str:
        return _TAG.sub(lambda tag: value if isinstance(value := row.get(tag[1].strip()), str) else tag[0], text)

    return [[fill_one(text, row) for text in texts] for row in rows]


def fill(template: Any, rows: Sequence[Row], dialect: Dialect) -> list[Any]:
    """One copy of `template` for each row, with its keys and values filled in."""
    texts = sorted({text for text in _strings(template) if "{{" in text})
    if not texts or not rows:
        return [template] * len(rows)
    return [_replace(template, dict(zip(texts, filled, strict=True))) for filled in dialect(texts, rows)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


def _replace(value: Any, filled: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {_replace(key, filled): _replace(item, filled) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, filled) for item in value]
    return filled.get(value, value) if isinstance(value, str) else value
