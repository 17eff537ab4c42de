"""A table that fits the terminal and never breaks a name."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from cmp.output.escape import one_line
from cmp.output.text import terminal_width, wrapped

_GAP = 2


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Cells wrap between words, and empty columns are left out. If that is still too wide, each row is a paragraph."""
    columns = [tuple(map(one_line, column)) for column in zip(header, *rows, strict=True) if any(column[1:])]
    titles, *cells = zip(*columns, strict=True)
    if (widths := _widths(columns)) is None:
        return [line for row in cells for line in _paragraph(titles, row)]
    rule = ["-" * width for width in widths]
    return [line for row in (titles, rule, *cells) for line in _row(row, widths)]


def _widths(columns: Sequence[Sequence[str]]) -> list[int] | None:
    """Start from each column's longest word, and share out the rest. The first column is never wrapped."""
    full = [max(map(len, column)) for column in columns]
    widths = [full[0], *(max(len(column[0]), *map(len, " ".join(column).split())) for column in columns[1:])]
    spare = terminal_width() - sum(widths) - _GAP * len(widths)
    if spare < 0:
        return None
    while spare and (short := [at for at, width in enumerate(widths) if width < full[at]]):
        widths[min(short, key=widths.__getitem__)] += 1
        spare -= 1
    return widths


def _row(cells: Sequence[str], widths: Sequence[int]) -> list[str]:
    folded = (textwrap.wrap(cell, width, break_on_hyphens=False) for cell, width in zip(cells, widths, strict=True))
    gap = " " * _GAP
    return [(gap + gap.join(map(str.ljust, line, widths))).rstrip() for line in zip_longest(*folded, fillvalue="")]


def _paragraph(titles: Sequence[str], row: Sequence[str]) -> list[str]:
    facts = "; ".join(f"{title.lower()}: {cell}" for title, cell in zip(titles[1:], row[1:], strict=True) if cell)
    return [f"  {row[0]}", f"      {wrapped(facts, 6)}"]
