"""Checks that the policy gives the CRDs to the bundle, and edits it so, keeping its comments and layout."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cmp.argocd.tracking import AppRef
from cmp.commands.bundle.layout import owner_rule
from cmp.commands.bundle.record import BundleOptions, BundleRecord
from cmp.commands.bundle.selection import names_bundle
from cmp.errors import StewardError
from cmp.findings import Problem, rule
from cmp.kube.fields import mappings, strings
from cmp.policy.model import OwnerRule
from cmp.policy.reader import read_policy
from cmp.repository.model import Repository
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_one
from cmp.yamltext.spans import locate
from cmp.yamltext.splice import patch_text

_COMMENTS_ABOVE = re.compile(r"(?:^[ \t]*#[^\n]*\n)*\Z", re.MULTILINE)
_EMPTY_OWNERS = re.compile(r"^(owners:)[ \t]*(?:\[[ \t]*\]|null|~)?([ \t]+#.*)?$", re.MULTILINE)


@rule(
    "bundle-policy-pending",
    "warning",
    "The repository's policy does not give a bundled CRD to the bundle, so apps still apply it. Once the bundle is "
    "applied, run `cmp bundle --update-policy`.",
)
def policy_pending(repository: Repository, bundle: BundleRecord, updated_file: Path | None) -> Iterator[Problem]:
    owners = ((name, cluster.owner_of_crd(name)) for name in bundle.crds for cluster in repository.clusters)
    pending = {name: owner for name, owner in owners if not _is_bundle(owner, bundle)}
    if updated_file:
        # The repository was read before --update-policy ran, so only the rules in other files still stand.
        for name, owner in pending.items():
            if owner and updated_file.resolve() not in (
                Path(owner.file).resolve(),
                (repository.root / owner.file).resolve(),
            ):
                message = f"A rule in another file gives it to {owner.label}. Remove it from that rule."
                yield Problem(name, message, file=owner.file, line=owner.line)
    elif pending:
        yield Problem(
            bundle.name,
            f"The policy gives {len(bundle.crds) - len(pending)} of its {len(bundle.crds)} CRDs to the bundle, and "
            "apps still apply the rest. Once the bundle is applied, run `cmp bundle --update-policy`.",
        )


def _is_bundle(owner: OwnerRule | None, options: BundleOptions) -> bool:
    if owner is None or not options.deployed_by:
        return owner is not None and names_bundle(owner, options)
    return owner.kind == "app" and all(
        app in owner.names or owner.is_app(AppRef.parse(app)) for app in options.deployed_by
    )


def updated_policy(
    data: bytes, origin: str, options: BundleOptions, bundled: Sequence[str], shipped: Collection[str]
) -> bytes:
    """The policy with `bundled` given to the bundle and taken from other rules. `shipped` names every known CRD."""
    original = to_utf8(data, origin).decode()
    text = original.replace("\r\n", "\n").rstrip("\n") + "\n"
    if not load_one(text.encode(), origin):
        text = text.lstrip("\n") + "version: 1\n"
    owner = load_one("\n".join(owner_rule(options, bundled, "")).encode(), origin)[0]
    owners = mappings(load_one(text.encode(), origin), "owners")
    if owner not in owners:
        text = _append(text, origin, options, bundled)
    for index, other in reversed(list(enumerate(owners))):
        if other != owner:
            is_earlier_build = {**other, "crds": []} == {**owner, "crds": []}
            redundant = [
                place
                for place, pattern in enumerate(strings(other, "crds"))
                if is_earlier_build or _matches_only(pattern, bundled, shipped)
            ]
            text = _take_from(text, origin, index, other, redundant)
    if "strip" not in load_one(text.encode(), origin):
        text = _patch(text, origin, {"op": "add", "path": "/strip", "value": "skip"})

    result = text.replace("\n", "\r\n" if "\r\n" in original else "\n").encode()
    read_policy(result, origin)
    if owner not in mappings(load_one(result, origin), "owners"):
        raise StewardError(f"cannot add a rule to {origin} as it is laid out. Copy it from the bundle's policy.yaml")
    return result


def _matches_only(pattern: str, bundled: Sequence[str], shipped: Collection[str]) -> bool:
    matches = {name for name in (*bundled, *shipped) if fnmatchcase(name, pattern)}
    return bool(matches) and matches.issubset(bundled)


def _append(text: str, origin: str, options: BundleOptions, bundled: Sequence[str]) -> str:
    def lines(indent: str) -> str:
        return "\n".join([f"{indent}# Kept by `cmp bundle --update-policy`.", *owner_rule(options, bundled, indent)])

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
    owner = load_one(lines("").encode(), origin)
    if owners and owners.children:
        return _patch(text, origin, {"op": "add", "path": "/owners/-", "value": owner[0]})
    return _patch(text, origin, {"op": "add", "path": "/owners", "value": owner})


def _dash_column(text: str, item_start: int) -> int:
    dash = text.rfind("-", 0, item_start)
    return dash - text.rfind("\n", 0, dash) - 1


def _take_from(text: str, origin: str, index: int, owner: dict[str, Any], places: list[int]) -> str:
    if not places:
        return text
    if len(places) < len(owner["crds"]):
        return _patch(text, origin, *({"op": "remove", "path": f"/owners/{index}/crds/{at}"} for at in places[::-1]))
    if owner.get("namespaces"):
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
