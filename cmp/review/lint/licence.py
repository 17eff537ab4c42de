"""Checks that a file opens with the required licence header."""

import re
from itertools import takewhile

# A year or a range of years. It goes on changing, so in the required text any one stands for any other.
_YEARS = re.compile(r"\b(?:(?:19|20)\d\d|YEAR)(?: ?[-,] ?(?:19|20)\d\d)*\b")


def has_header(text: str, required: str) -> bool:
    """Whether the comments before the first content hold the required words, however they are wrapped."""
    opening = takewhile(lambda line: line.strip() in ("", "---") or line.lstrip().startswith("#"), text.splitlines())
    return _words(required.splitlines()) in _words(list(opening))


def _words(lines: list[str]) -> str:
    return _YEARS.sub("YEAR", " ".join(word for line in lines for word in line.lstrip("# \t").split()))
