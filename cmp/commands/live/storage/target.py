"""Decides in which version a CRD's objects are to be stored, and how its versions must change for that."""

from typing import Any, NamedTuple

from cmp.errors import StewardError
from cmp.kube.fields import mappings
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.review.definition import Crd, read_crd


class Target(NamedTuple):
    version: str
    # The CRD as it must be while the objects are rewritten. It has every version of the live one.
    between: Crd
    # Its `spec.versions`, or None if the live CRD will do as it is.
    versions: list[dict[str, Any]] | None


def choose_target(live: Crd, to: str, new_copy: Resource | None) -> Target:
    """The version is `to`, or else the one that a new release stores, or else the live storage version."""
    stored = (read_crd(new_copy) if new_copy else live).storage
    version = to or (stored.name if stored else "")
    entries = mappings(live.resource.data, "spec", "versions")
    if version not in live.versions:
        entries = [*entries, _new_version(live, version, new_copy)]
    wanted = [
        entry | ({"storage": True, "served": True} if entry["name"] == version else {"storage": False})
        for entry in entries
    ]
    data = live.resource.data
    between = read_crd(Resource.from_object(data | {"spec": data["spec"] | {"versions": wanted}}))
    return Target(version, between, None if wanted == mappings(data, "spec", "versions") else wanted)


def _new_version(live: Crd, version: str, new_copy: Resource | None) -> dict[str, Any]:
    entries = mappings(new_copy.data, "spec", "versions") if new_copy else []
    entry = next((entry for entry in entries if entry["name"] == version), None)
    if entry is None:
        raise StewardError(
            f"{live.name} has no version {version}, only {listing(live.versions)}. "
            "Give the release that has it, with --new-copy"
        )
    if live.converts:
        raise StewardError(
            f"{live.name} is converted by a webhook that does not know {version} yet. Upgrade first to a release that "
            f"serves both {version} and {listing(live.stored_versions or ())}, and run this again"
        )
    return entry
