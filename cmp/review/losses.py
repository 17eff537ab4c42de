"""What is lost when one copy of a CRD replaces another: the question behind every choice of an owner."""

from typing import NamedTuple

from cmp.kube.resource import Resource
from cmp.output.wording import counted, listing
from cmp.review.definition import read_crd
from cmp.review.schema import field_name, pruned_fields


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
