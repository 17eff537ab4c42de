"""Compares copies of one CRD: what one lacks that another has, and which comes from the older release.

These are the questions behind every choice of an owner.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

from cmp.kube.resource import Resource
from cmp.output.wording import counted, listing
from cmp.review.definition import read_crd
from cmp.review.schema import field_name, pruned_fields

if TYPE_CHECKING:
    from semver import Version

_VERSION_KEY = re.compile(r".+/(bundle-)?version|helm\.sh/chart")
# This one is the version of the generator.
_NOT_A_RELEASE = "controller-gen.kubebuilder.io/version"
_RELEASE = re.compile(
    r"(?:(?P<chart>.+?)-)??v?(?P<numbers>[0-9]{1,9}(?:\.[0-9]{1,9}){1,2})(?:-(?P<pre>[\w.-]+))?(?:[+_].*)?"
)


class Loss(NamedTuple):
    versions: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """Each is a version and a path, such as `v1 spec.tls.ca`. What lies below a lost field is not listed."""

    def __bool__(self) -> bool:
        return bool(self.versions or self.fields)

    def describe(self) -> str:
        parts = []
        if self.versions:
            parts.append(f"version{'s' * (len(self.versions) > 1)} {', '.join(self.versions)}")
        if paths := dict.fromkeys(field.partition(" ")[2] for field in self.fields):
            parts.append(f"{counted(len(paths), 'field')} ({listing(paths)})")
        return " and ".join(parts) or "nothing"


def what_is_lost(current: Resource, replacement: Resource) -> Loss:
    """The versions and fields that a cluster would lose if `replacement` were applied over `current`."""
    if current.is_same_text(replacement):
        return Loss()
    old, new = read_crd(current), read_crd(replacement)
    versions: list[str] = []
    fields: list[str] = []
    for name, version in old.versions.items():
        is_stored = version.storage or name in (old.stored_versions or ())
        if (version.served and not new.serves(name)) or (is_stored and name not in new.versions):
            versions.append(name)
        elif (version.served or version.storage) and new.prunes:
            fields += [
                f"{name} {field_name(path)}" for path in pruned_fields(version.schema, new.versions[name].schema)
            ]
    return Loss(tuple(versions), tuple(sorted(fields, key=lambda field: (field.count("."), field))))


def same_definition(one: Resource, other: Resource) -> bool:
    """Whether two copies define one API. Metadata, status, printer columns and CA bundles don't count."""
    if one.is_same_text(other):
        return True
    return read_crd(one)._replace(stored_versions=None, resource=other) == read_crd(other)._replace(
        stored_versions=None
    )


def release_of(crd: Resource) -> str:
    """The release of its project that the CRD's labels or annotations name, or ""."""
    return next(iter(_release_labels(crd).values()), "")


def is_older(crd: Resource, other: Resource) -> bool:
    return step_back(other, crd) is not None


def step_back(old: Resource, new: Resource) -> tuple[str, str, str] | None:
    """The label or annotation by which `new` is the older release, with its old and new value; or None."""
    old_labels, new_labels = _release_labels(old), _release_labels(new)
    for key, value in old_labels.items():
        before, after = _RELEASE.fullmatch(value), _RELEASE.fullmatch(new_labels.get(key, ""))
        if not before or not after or before[0] == after[0] or before["chart"] != after["chart"]:
            continue
        if order := _version(after).compare(_version(before)):
            return (key, value, new_labels[key]) if order < 0 else None
    return None


def _release_labels(crd: Resource) -> dict[str, str]:
    """The labels and annotations that name a release: the project's own first, then its packager's."""
    found = {
        key: value
        for key, value in {**crd.labels, **crd.annotations}.items()
        if _VERSION_KEY.fullmatch(key) and key != _NOT_A_RELEASE
        if isinstance(value, str) and len(value) < 100 and _RELEASE.fullmatch(value)
    }
    return dict(sorted(found.items(), key=lambda item: (item[0].startswith(("app.kubernetes.io/", "helm.sh/")), item)))


def _version(release: re.Match[str]) -> "Version":
    from semver import Version  # most CRDs name no release

    major, minor, patch = [*map(int, release["numbers"].split(".")), 0][:3]
    # Split at each number, so that rc10 comes after rc9.
    return Version(major, minor, patch, ".".join(re.findall(r"\d+|[^\W\d]+", release["pre"] or "")) or None)
