"""The apps that could not be rendered, with each cause and its cure given once."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from cmp.output.text import wrapped
from cmp.output.wording import counted, listing

# What differs between two apps that fail in the same way: paths, URLs, versions and names of objects.
_PARTICULAR = re.compile(r"\S*[/\d]\S*")
_MOST_NAMED = 6


class Failure(Protocol):
    @property
    def app(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def cause(self) -> str: ...


class FailureGroup(NamedTuple):
    apps: list[str]
    cause: str
    # The first app's own reason, where that says more.
    example: str

    @property
    def text(self) -> str:
        return f"{self.cause} {self.example}".strip()


def failure_groups(failures: Iterable[Failure]) -> list[FailureGroup]:
    """Group failures by their cause, the commonest first."""
    groups: dict[str, list[Failure]] = {}
    for failure in failures:
        key = failure.cause or _PARTICULAR.sub("", failure.reason).replace(f" {failure.app} ", "  ")
        groups.setdefault(key, []).append(failure)
    return [_group(alike) for alike in sorted(groups.values(), key=lambda alike: -len(alike))]


def failures_text(failures: Iterable[Failure]) -> str:
    lines = []
    for apps, cause, example in failure_groups(failures):
        count = f"{counted(len(apps), 'app')}: " if apps[1:] else ""
        lines.append(f"  {wrapped(count + listing(apps, _MOST_NAMED), 2)}")
        lines += [f"    {wrapped(text, 4)}" for text in (cause, example) if text]
    return "\n".join(lines)


def _group(alike: list[Failure]) -> FailureGroup:
    apps, first = list(dict.fromkeys(failure.app for failure in alike)), alike[0]
    if not first.cause and len({failure.reason for failure in alike}) == 1:
        return FailureGroup(apps, first.reason, "")
    if first.cause == first.reason:
        return FailureGroup(apps, first.cause, "")
    return FailureGroup(apps, first.cause, f"For {first.app}: {first.reason}")
