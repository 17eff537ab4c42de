"""Values and lists as they appear in review messages."""

import json
from collections.abc import Iterable
from typing import Any


def shown(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def code(text: Any) -> str:
    """A pattern or an expression, unescaped so that it can be searched for."""
    return f"`{text}`"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[str], limit: int = 3) -> str:
    """For example `a, b, c and 9 more`."""
    items = list(items)
    if len(items) <= limit + 1:
        return ", ".join(items)
    return f"{', '.join(items[:limit])} and {len(items) - limit} more"
