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
from cmp.policy.editing import PolicyText
from cmp.policy.model import OwnerRule
from cmp.repository.model import Repository
from cmp.yamltext.loader import load_one
from cmp.yamltext.spans import locate

_COMMENTS_ABOVE = re.compile(r"(?:^[ \t]*#[^\n]*\n)*\Z", re.MULTILINE)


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
    policy = PolicyText(data, origin)
    lines = list(owner_rule(options, bundled, ""))
    owner, owners = load_one("\n".join(lines).encode(), origin)[0], mappings(policy.values, "owners")
    if owner not in owners:
        policy.append("owners", ["# Kept by `cmp bundle --update-policy`.", *lines])
    for index, other in reversed(list(enumerate(owners))):
        if other != owner:
            is_earlier_build = {**other, "crds": []} == {**owner, "crds": []}
            redundant = [
                place
                for place, pattern in enumerate(strings(other, "crds"))
                if is_earlier_build or _matches_only(pattern, bundled, shipped)
            ]
            _take_from(policy, index, other, redundant)

    result = policy.checked()
    if owner not in mappings(policy.values, "owners"):
        raise StewardError(f"cannot add a rule to {origin} as it is laid out. Copy it from the bundle's policy.yaml")
    return result


def _matches_only(pattern: str, bundled: Sequence[str], shipped: Collection[str]) -> bool:
    matches = {name for name in (*bundled, *shipped) if fnmatchcase(name, pattern)}
    return bool(matches) and matches.issubset(bundled)


def _take_from(policy: PolicyText, index: int, owner: dict[str, Any], places: list[int]) -> None:
    if len(places) < len(owner.get("crds", ())) or not places:
        policy.patch(*({"op": "remove", "path": f"/owners/{index}/crds/{at}"} for at in places[::-1]))
    elif owner.get("namespaces"):
        policy.patch({"op": "remove", "path": f"/owners/{index}/crds"})
    else:
        # The comments above a rule speak of that rule, and go with it.
        text, root = policy.text, locate(policy.text)
        owners = root.children[root.position("owners") or 0][1]
        if not owners.flow:
            start = text.rfind("\n", 0, owners.children[index][1].start) + 1
            above = _COMMENTS_ABOVE.sub("", text[:start], count=1)
            policy.text = (above.removesuffix("\n") if above.endswith("\n\n") else above) + text[start:]
        policy.patch({"op": "remove", "path": f"/owners/{index}"})
