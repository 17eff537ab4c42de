"""Values as they appear in review messages."""

import json
from typing import Any


def shown(value: Any) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def code(text: Any) -> str:
    """A pattern or an expression, unescaped so that it can be searched for."""
    return f"`{text}`"
