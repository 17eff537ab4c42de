"""Counts, lists and columns, so that every report words them alike."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[str], limit: int = 4, word: str = "and") -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return f" {word} ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def first_of(names: Sequence[str]) -> str:
    """`a`, or `a and 4 more`."""
    return "".join(names[:1]) + (f" and {len(names) - 1} more" if names[1:] else "")


def columns(rows: list[list[str]], indent: str = "") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
