"""Lists and counts as they read in a sentence."""

from collections.abc import Iterable

from cmp.policy.model import OwnerRule


def listing(items: Iterable[str], limit: int = 5) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def owner_of(rule: OwnerRule) -> str:
    names = ", ".join(rule.names)
    return names if rule.kind == "app" else f"{names} ({rule.kind})"
