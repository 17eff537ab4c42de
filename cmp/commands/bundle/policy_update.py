"""Merges the bundle's rule into a policy that people wrote, keeping their comments and layout."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from cmp.commands.bundle.layout import owner_rule
from cmp.commands.bundle.record import Settings
from cmp.errors import StewardError
from cmp.kube.fields import mappings, strings
from cmp.policy.reader import read_policy
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_one
from cmp.yamltext.spans import locate
from cmp.yamltext.splice import patch_text

_COMMENTS_ABOVE = re.compile(r"(?:^[ \t]*#[^\n]*\n)*\Z", re.MULTILINE)
_EMPTY_OWNERS = re.compile(r"^(owners:)[ \t]*(?:\[[ \t]*\]|null|~)?([ \t]+#.*)?$", re.MULTILINE)


def updated_policy(
    data: bytes, origin: str, settings: Settings, bundled: Sequence[str], shipped: Collection[str]
) -> bytes:
    """The policy with `bundled` given to the bundle and taken from other rules. `shipped` names every known CRD."""
    original = to_utf8(data, origin).decode()
    text = original.replace("\r\n", "\n").rstrip("\n") + "\n"
    if not load_one(text.encode(), origin):
        text = text.lstrip("\n") + "version: 1\n"
    rule = load_one("\n".join(owner_rule(settings, bundled, "")).encode(), origin)[0]
    owners = mappings(load_one(text.encode(), origin), "owners")
    if rule not in owners:
        text = _append(text, origin, settings, bundled)
    for index, other in reversed(list(enumerate(owners))):
        if other != rule:
            is_earlier_build = {**other, "crds": []} == {**rule, "crds": []}
            idle = [
                place
                for place, pattern in enumerate(strings(other, "crds"))
                if is_earlier_build or _matches_only(pattern, bundled, shipped)
            ]
            text = _take_from(text, origin, index, other, idle)
    if "strip" not in load_one(text.encode(), origin):
        text = _patch(text, origin, {"op": "add", "path": "/strip", "value": "skip"})

    result = text.replace("\n", "\r\n" if "\r\n" in original else "\n").encode()
    read_policy(result, origin)
    if rule not in mappings(load_one(result, origin), "owners"):
        raise StewardError(f"cannot add a rule to {origin} as it is laid out. Copy it from the bundle's policy.yaml")
    return result


def _matches_only(pattern: str, bundled: Sequence[str], shipped: Collection[str]) -> bool:
    matches = {name for name in (*bundled, *shipped) if fnmatchcase(name, pattern)}
    return bool(matches) and matches.issubset(bundled)


def _append(text: str, origin: str, settings: Settings, bundled: Sequence[str]) -> str:
    def lines(indent: str) -> str:
        return "\n".join([f"{indent}# Kept by `cmp bundle --update-policy`.", *owner_rule(settings, bundled, indent)])

    root = locate(text)
    position = root.position("owners")
    owners = None if position is None else root.children[position][1]
    if owners and owners.children and not owners.flow:
        end = text.find("\n", owners.end - 1)
        return f"{text[:end]}\n{lines(' ' * _dash_column(text, owners.children[0][1].start))}{text[end:]}"
    if owners is None and not root.flow and root.column == 0:
        end = text.find("\n", root.end - 1)
        return f"{text[:end]}\nowners:\n{lines('  ')}{text[end:]}"
    if owners and not owners.children and _EMPTY_OWNERS.search(text):
        return _EMPTY_OWNERS.sub(lambda found: f"{found[1]}{found[2] or ''}\n{lines('  ')}", text, count=1)
    rule = load_one(lines("").encode(), origin)
    if owners and owners.children:
        return _patch(text, origin, {"op": "add", "path": "/owners/-", "value": rule[0]})
    return _patch(text, origin, {"op": "add", "path": "/owners", "value": rule})


def _dash_column(text: str, item_start: int) -> int:
    dash = text.rfind("-", 0, item_start)
    return dash - text.rfind("\n", 0, dash) - 1


def _take_from(text: str, origin: str, index: int, rule: dict[str, Any], places: list[int]) -> str:
    if not places:
        return text
    if len(places) < len(rule["crds"]):
        return _patch(text, origin, *({"op": "remove", "path": f"/owners/{index}/crds/{at}"} for at in places[::-1]))
    if rule.get("namespaces"):
        return _patch(text, origin, {"op": "remove", "path": f"/owners/{index}/crds"})
    # The comments above a rule speak of that rule, and go with it.
    root = locate(text)
    owners = root.children[root.position("owners") or 0][1]
    if not owners.flow:
        start = text.rfind("\n", 0, owners.children[index][1].start) + 1
        above = _COMMENTS_ABOVE.sub("", text[:start], count=1)
        text = above.removesuffix("\n") + text[start:] if above.endswith("\n\n") else above + text[start:]
    return _patch(text, origin, {"op": "remove", "path": f"/owners/{index}"})


def _patch(text: str, origin: str, *operations: dict[str, Any]) -> str:
    return patch_text(text.encode(), operations, origin, fast=False).decode()
