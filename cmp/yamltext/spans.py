"""Where each value of a YAML text is written, for edits that leave the rest of the text alone."""

from typing import Any

import yaml

from cmp.yamltext import loader, scalars


class Span:
    """A value's place, in characters. `children` pairs each key, or None in a list, with its value."""

    __slots__ = ("_positions", "children", "column", "end", "flow", "is_mapping", "line", "name", "start")

    def __init__(self, event: Any) -> None:
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        self.line: int = event.start_mark.line
        self.column: int = event.start_mark.column
        self.is_mapping = isinstance(event, yaml.MappingStartEvent)
        self.flow = bool(getattr(event, "flow_style", False))
        self.name = scalars.as_key(loader.scalar_value(event)) if isinstance(event, yaml.ScalarEvent) else ""
        self.children: list[tuple[Span | None, Span]] = []
        self._positions: dict[str, int] | None = None

    def position(self, step: str) -> int | None:
        """Which child a step of a JSON pointer names. Of keys that repeat, the last is the one that counts."""
        if not self.is_mapping:
            return int(step) if step.isdigit() and int(step) < len(self.children) else None
        if self._positions is None:
            self._positions = {key.name: index for index, (key, _) in enumerate(self.children) if key}
        return self._positions.get(step)


def locate(text: str) -> Span:
    """`text` has been parsed before, so it is well formed and within the limits."""
    stack: list[tuple[Span, list[Span]]] = []
    roots: list[Span] = []
    members = roots
    for event in iter(loader.Parser(text).get_event, None):
        if isinstance(event, yaml.NodeEvent):
            span = Span(event)
            members.append(span)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((span, members))
                members = []
        elif isinstance(event, yaml.CollectionEndEvent):
            span, outer = stack.pop()
            # A block collection has no closing mark: its event points at whatever follows it.
            span.end = Span(event).end if span.flow else members[-1].end
            if span.is_mapping:
                span.children = list(zip(members[::2], members[1::2], strict=True))
            else:
                span.children = [(None, member) for member in members]
            members = outer
    return roots[0]
