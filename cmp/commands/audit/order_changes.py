"""Finds the objects whose wave a change moves, and the waits that it adds or removes."""

from collections.abc import Iterator

from cmp.commands.audit.result import OrderChange
from cmp.output.wording import listing
from cmp.repository.model import App, Repository


def order_changes(base: Repository, head: Repository) -> Iterator[OrderChange]:
    before = {(app.cluster, app.name): app for app in base.apps}
    for app in head.apps:
        if old := before.get((app.cluster, app.name)):
            yield from (OrderChange(app.cluster, app.name, text) for text in (*_moves(old, app), *_waits(old, app)))


def _moves(old: App, new: App) -> Iterator[str]:
    moved: dict[tuple[int, int], list[str]] = {}
    for key, applied in new.contents.applied.items():
        if (was := old.contents.applied.get(key)) and was.wave != applied.wave:
            moved.setdefault((was.wave, applied.wave), []).append(f"{key.kind}/{key.name}")
    for (start, end), names in sorted(moved.items()):
        yield f"from wave {start} to wave {end}: {listing(sorted(names), 3)}"


def _waits(old: App, new: App) -> Iterator[str]:
    before, after = old.contents.sync.gates, new.contents.sync.gates
    for words, lines in (("now waits for", after.keys() - before), ("no longer waits for", before.keys() - after)):
        if lines:
            yield f"{words} {listing(sorted(line.subject.replace(' ()', '') for line in lines))}"
