"""Compares two copies of a CRD as wholes: scope, names and conversion, and which versions are served and stored."""

from collections.abc import Iterator
from itertools import pairwise
from shlex import quote

from cmp.findings import Checks, rule
from cmp.output.wording import counted, listing
from cmp.review.copies import step_back
from cmp.review.definition import Crd, Version, age
from cmp.review.diff.fields import compare_schemas, field_added, field_removed, unknown_fields_pruned
from cmp.review.diff.keywords import enum_value_added, unexplained_change, validation_loosened
from cmp.review.finding import SchemaFinding, as_json, code, merge_versions, run
from cmp.review.schema import SchemaPath, field_name, pruned_fields

CRD_CHECKS: Checks[[Crd, Crd], str] = Checks()
# These are asked of each version, by its name, that the old CRD had or stored, and of each that the new one has.
OLD_VERSION_CHECKS: Checks[[Crd, Crd, str], str] = Checks()
NEW_VERSION_CHECKS: Checks[[Crd, Crd, str], str] = Checks()
SUBRESOURCE_CHECKS: Checks[[Version, Version, str], str] = Checks()


def compare_definitions(old: Crd, new: Crd) -> list[SchemaFinding]:
    found = run(CRD_CHECKS, old, new)
    if new.prunes and not old.prunes:
        found.append(SchemaFinding(unknown_fields_pruned, "spec.preserveUnknownFields changed from true to false"))
    for name in dict.fromkeys([*old.versions, *_stored(old)]):
        found += run(OLD_VERSION_CHECKS, old, new, name)
    for name in new.versions:
        found += run(NEW_VERSION_CHECKS, old, new, name)
    in_schemas = list(_compare_shared_versions(old, new))
    found += in_schemas
    if not new.converts:
        reported = {each.path for each in in_schemas if each.rule not in _COMPATIBLE_IN_SCHEMAS}
        if old.storage and old.storage.name in new.versions:
            lost = [path for path in _lost_in_storage(old, new) if path not in reported]
            detail = "field is not in the new storage version, and no webhook converts it"
            found += (SchemaFinding(field_removed, detail, path, (old.storage.name,)) for path in lost)
            reported.update(lost)
        found += run([versions_disagree], old, new, reported)
    return merge_versions(found)


_COMPATIBLE_IN_SCHEMAS = (field_added, enum_value_added, validation_loosened)


@CRD_CHECKS.rule(
    "scope-changed",
    "error",
    "Namespaced and Cluster are swapped, which the API server refuses on a live CRD.",
    "Keep the scope, or publish a new kind.",
)
def scope_changed(old: Crd, new: Crd) -> Iterator[str]:
    if old.scope != new.scope:
        yield f"scope changed from {old.scope} to {new.scope}"


@CRD_CHECKS.rule(
    "names-changed",
    "error",
    "The kind, plural, singular or list kind changed, or a short name or category is gone.",
    "Keep the old names: manifests, RBAC and scripts use them.",
)
def names_changed(old: Crd, new: Crd) -> Iterator[str]:
    changes = [f"group changed from {old.group} to {new.group}"] if old.group != new.group else []
    for key, before in old.names.items():
        after = new.names[key]
        if isinstance(before, list) and isinstance(after, list):
            if lost := [name for name in before if name not in after]:
                changes.append(f"{key} loses {', '.join(lost)}")
        elif before != after:
            changes.append(f"{key} changed from {before} to {after}")
    if changes:
        yield "; ".join(changes)


@CRD_CHECKS.rule(
    "conversion-changed",
    "warning",
    "The conversion strategy or its webhook changed.",
    "Check that every version can still be read: a webhook must be running before the CRD names it.",
)
def conversion_changed(old: Crd, new: Crd) -> Iterator[str]:
    if old.conversion != new.conversion:
        yield f"conversion changed from {_conversion(old)} to {_conversion(new)}"


@CRD_CHECKS.rule(
    "storage-version-changed",
    "warning",
    "Objects are written in another version, and a CRD without that version can no longer be applied.",
    "Rewrite the stored objects before a later release drops the old version.",
)
def storage_version_changed(old: Crd, new: Crd) -> Iterator[str]:
    if old.storage and old.storage.name in new.versions and not new.versions[old.storage.name].storage:
        yield f"storage version changed from {old.storage.name} to {new.storage.name if new.storage else 'none'}"


@CRD_CHECKS.rule(
    "downgrade",
    "warning",
    "The new CRD appears to come from an older release.",
    "Check the pinned version, and the order of OLD and NEW.",
)
def downgrade(old: Crd, new: Crd) -> Iterator[str]:
    newest = max(new.versions, key=age)
    if label := step_back(old.resource, new.resource):
        yield "looks like a downgrade: {} goes from {} to {}".format(*label)
    elif old.storage and age(newest) < age(old.storage.name):
        yield f"looks like a downgrade: {old.storage.name} was stored, and the newest version is now {newest}"


@OLD_VERSION_CHECKS.rule(
    "stored-version-dropped",
    "error",
    "A version in which objects are stored is gone, so the API server refuses the upgrade. "
    "Run `cmp migrate-storage` first.",
)
def stored_version_dropped(old: Crd, new: Crd, name: str) -> Iterator[str]:
    if name not in dropped_stored_versions(old, new):
        return
    evidence = "is in the cluster's status.storedVersions" if old.stored_versions else "was the storage version"
    target = new.storage.name if new.storage else "the new version"
    lost = [] if new.converts else [code(field_name(path)) for path in _lost_in_storage(old, new)]
    caveat = f". Save {listing(lost)} first: {target} has no such fields, and no webhook converts them" if lost else ""
    cure = f"First run `{migration_command(old, new)}`{caveat}"
    yield f"{name} {evidence} and is removed, which the API server refuses. {cure}"


@OLD_VERSION_CHECKS.rule(
    "version-removed",
    "error",
    "A served version is removed or no longer served.",
    "Move manifests and clients to a served version before upgrading.",
)
def version_removed(old: Crd, new: Crd, name: str) -> Iterator[str]:
    if not old.serves(name) or new.serves(name) or name in dropped_stored_versions(old, new):
        return
    served = ", ".join(filter(new.serves, new.versions)) or "none"
    if name in new.versions:
        yield f"{name} is no longer served (served now: {served})"
    else:
        unknown = "; whether it is still stored is unknown without `--live`" if old.stored_versions is None else ""
        yield f"{name} was served and is removed (served now: {served}){unknown}"


@OLD_VERSION_CHECKS.rule(
    "stored-version-unknown",
    "warning",
    "A version that was no longer served is removed, and only a cluster knows whether it is still stored.",
    "Run again with `--live` to read the cluster's storedVersions.",
)
def stored_version_unknown(old: Crd, new: Crd, name: str) -> Iterator[str]:
    if name not in new.versions and old.stored_versions is None and not old.serves(name) and name not in _stored(old):
        yield f"{name} was not served and is removed, but may still be stored"


@NEW_VERSION_CHECKS.rule("version-added", "info", "A version is newly served.")
def version_added(old: Crd, new: Crd, name: str) -> Iterator[str]:
    if new.serves(name) and not old.serves(name):
        yield f"{name} is now served"


@NEW_VERSION_CHECKS.rule("version-deprecated", "info", "A version is newly marked as deprecated.")
def version_deprecated(old: Crd, new: Crd, name: str) -> Iterator[str]:
    if new.serves(name) and old.serves(name) and new.versions[name].deprecated and not old.versions[name].deprecated:
        yield f"{name} is now deprecated"


@SUBRESOURCE_CHECKS.rule(
    "subresource-removed",
    "error",
    "The status or scale subresource is dropped.",
    "Keep it while controllers or autoscalers write through it.",
)
def subresource_removed(old: Version, new: Version, name: str) -> Iterator[str]:
    if name not in new.subresources:
        yield f"{name} subresource removed"


@SUBRESOURCE_CHECKS.rule(
    "subresource-changed",
    "warning",
    "The status subresource is added, or the scale subresource reads other fields.",
    "Check the controllers and autoscalers that write these fields.",
)
def subresource_changed(old: Version, new: Version, name: str) -> Iterator[str]:
    before, after = old.subresources.get(name), new.subresources.get(name)
    if before is None and name == "status":
        yield "status subresource added, so a status written with the rest of the object is now ignored"
    elif before is not None and after is not None and before != after:
        yield f"{name} subresource changed from {code(as_json(before))} to {code(as_json(after))}"


@rule(
    "versions-disagree",
    "warning",
    "Two served versions have come to differ, and no webhook converts between them.",
    "Give both versions one schema, or add a conversion webhook.",
)
def versions_disagree(old: Crd, new: Crd, reported: set[SchemaPath | None]) -> Iterator[str]:
    """What breaks on moving from one served version to the next, unless it broke in the old CRD or is `reported`."""
    for earlier, later in pairwise(sorted(filter(new.serves, new.versions), key=age)):
        found = _breaks(new, earlier, later)
        if found and not old.converts and earlier in old.versions and later in old.versions:
            known = set(_breaks(old, earlier, later))
            found = [each for each in found if each not in known]
        fresh = [f"`{field_name(each.path or ())}`: {each.detail}" for each in found if each.path not in reported]
        if fresh:
            yield f"{counted(len(fresh), 'breaking difference')} from {earlier} to {later} ({listing(fresh, 2)})"


def migration_command(old: Crd, new: Crd, new_copy: str = "PATH") -> str:
    """Spell the command after which `new` can be applied. `new_copy` is where that finds `new`, if it needs to."""
    target = new.storage.name if new.storage else ""
    is_stored = old.storage is not None and old.storage.name == target
    option = "" if is_stored else f" --to {quote(target)}" if old.serves(target) else f" --new-copy {new_copy}"
    return f"cmp migrate-storage {quote(old.name)}{option} --apply"


def dropped_stored_versions(old: Crd, new: Crd) -> list[str]:
    return [name for name in _stored(old) if name not in new.versions]


def _compare_shared_versions(old: Crd, new: Crd) -> Iterator[SchemaFinding]:
    """Compare each version that both CRDs serve or store."""
    for name, before in old.versions.items():
        after = new.versions.get(name)
        if not after or not all(side.served or side.storage for side in (before, after)):
            continue
        subresources = {**before.subresources, **after.subresources}
        found = [each for subresource in subresources for each in run(SUBRESOURCE_CHECKS, before, after, subresource)]
        found += (
            SchemaFinding(unexplained_change, f"{code(field)} can no longer be used in a field selector")
            for field in before.selectable_fields
            if field not in after.selectable_fields
        )
        for each in (*found, *compare_schemas(before.schema, after.schema)):
            if new.prunes or each.rule not in (field_removed, unknown_fields_pruned):
                yield each._replace(versions=(name,))


def _stored(crd: Crd) -> tuple[str, ...]:
    """The versions that objects may be stored in: what the cluster reports, or else the storage version."""
    return crd.stored_versions or tuple(name for name, version in crd.versions.items() if version.storage)


def _lost_in_storage(old: Crd, new: Crd) -> list[SchemaPath]:
    """The fields that a new storage version lacks. With no webhook, its schema prunes objects of every version."""
    if old.storage and new.storage and old.storage.name != new.storage.name and new.prunes:
        return list(pruned_fields(old.storage.schema, new.storage.schema))
    return []


def _breaks(crd: Crd, earlier: str, later: str) -> list[SchemaFinding]:
    found = compare_schemas(crd.versions[earlier].schema, crd.versions[later].schema)
    return [each for each in found if each.rule.severity == "error"]


def _conversion(crd: Crd) -> str:
    if not crd.converts:
        return "None"
    reviews = ", ".join(crd.conversion["conversionReviewVersions"])
    return f"Webhook at {crd.conversion['webhook']} (ConversionReview {reviews})"
