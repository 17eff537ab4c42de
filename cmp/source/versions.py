"""Semantic version ranges, for a Git `targetRevision` such as `v1.*`. Helm resolves a chart's range itself."""

import re
from collections.abc import Iterable

Version = tuple[int, ...]

TERM = re.compile(r"(!=|>=|<=|=>|=<|~>|[=<>~^]|)\s*v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})(-[\w.-]+)?(?:[\s,]+|$)")
TAG = re.compile(r"v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(-[\w.-]+)?(\+[\w.-]+)?")


def newest(tags: Iterable[str], constraint: str) -> str | None:
    """The highest tag within `constraint`. Pre-releases count only where the constraint names one."""
    if TAG.fullmatch(constraint):
        return None  # A version on its own names a tag. It is no range.
    text = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", constraint)
    alternatives = [part.strip() for part in text.split("||")]
    if not all(part and not TERM.sub("", part) for part in alternatives):
        return None
    fitting = []
    for tag in tags:
        if match := TAG.fullmatch(tag):
            version = tuple(int(number or 0) for number in match.groups()[:3])
            if any(_fits(version, bool(match[4]), TERM.findall(part)) for part in alternatives):
                fitting.append((version, _release_order(match[4]), tag))
    return max(fitting)[2] if fitting else None


def _fits(version: Version, is_pre_release: bool, terms: list[tuple[str, str, str]]) -> bool:
    if is_pre_release and not any(pre_release for _, _, pre_release in terms):
        return False
    return all(_holds(version, operator, numbers) for operator, numbers, _ in terms)


def _holds(version: Version, operator: str, numbers: str) -> bool:
    bound = tuple(map(int, re.findall(r"\d+", re.split(r"[xX*]", numbers)[0])))
    head = version[: len(bound)]
    if operator in ("^", "~", "~>"):
        first_nonzero = next((index for index, number in enumerate(bound) if number), len(bound) - 1)
        fixed = first_nonzero + 1 if operator == "^" else min(len(bound), 2)
        return head >= bound and version[:fixed] == bound[:fixed]
    return {
        **dict.fromkeys(("", "="), head == bound),
        **dict.fromkeys((">=", "=>"), head >= bound),
        **dict.fromkeys(("<=", "=<"), head <= bound),
        "!=": head != bound,
        ">": head > bound,
        "<": head < bound,
    }[operator]


def _release_order(pre_release: str | None) -> list[tuple[int, int, str]]:
    if not pre_release:
        return [(2, 0, "")]
    return [(0, int(part), "") if part.isdecimal() else (1, 0, part) for part in pre_release[1:].split(".")]
