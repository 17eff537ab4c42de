"""Compares the versions of two CRDs: which are served and stored, and what each offers."""

from collections.abc import Iterator
from itertools import pairwise

from cmp.output.wording import counted, listing
from cmp.review import rules
from cmp.review.definition import Crd, Version, age
from cmp.review.diff.fields import compare_schemas
from cmp.review.remark import Remark
from cmp.review.schema import FieldPath, path_text, pruned_fields
from cmp.review.wording import code, shown


def compare_versions(old: Crd, new: Crd) -> Iterator[Remark]:
    yield from _availability(old, new)
    remarks = [
        remark._replace(versions=(name,))
        for name, before in old.versions.items()
        if (after := new.versions.get(name)) and _in_use(before) and _in_use(after)
        for remark in (*_features(before, after), *compare_schemas(before.schema, after.schema))
        if new.prunes or remark.rule not in (rules.FIELD_REMOVED, rules.UNKNOWN_FIELDS_PRUNED)
    ]
    yield from remarks
    if not new.converts:
        reported = {remark.path for remark in remarks if remark.rule not in rules.COMPATIBLE}
        if old.storage and old.storage.name in new.versions:
            for path in _lost_in_storage(old, new):
                if path not in reported:
                    reported.add(path)
                    detail = "field is not in the new storage version, and no webhook converts it"
                    yield Remark(rules.FIELD_REMOVED, detail, path, (old.storage.name,))
        yield from _disagreements(old, new, reported)


def _in_use(version: Version) -> bool:
    return version.served or version.storage


def _availability(old: Crd, new: Crd) -> Iterator[Remark]:
    stored = old.stored_versions or [name for name, version in old.versions.items() if version.storage]
    for name in dict.fromkeys([*old.versions, *stored]):
        if name in stored and name not in new.versions:
            yield Remark(rules.STORED_VERSION_DROPPED, _migration(name, old, new))
        elif old.serves(name) and not new.serves(name):
            yield Remark(rules.VERSION_REMOVED, _withdrawal(name, old, new))
        elif name not in new.versions and old.stored_versions is None:
            yield Remark(rules.STORED_VERSION_UNKNOWN, f"{name} was not served and is removed, but may still be stored")
    for name, version in new.versions.items():
        if version.served and not old.serves(name):
            yield Remark(rules.VERSION_ADDED, f"{name} is now served")
        elif version.served and version.deprecated and not old.versions[name].deprecated:
            yield Remark(rules.VERSION_DEPRECATED, f"{name} is now deprecated")


def _withdrawal(name: str, old: Crd, new: Crd) -> str:
    served = ", ".join(filter(new.serves, new.versions)) or "none"
    if name in new.versions:
        return f"{name} is no longer served (served now: {served})"
    unknown = "; whether it is still stored is unknown without `--live`" if old.stored_versions is None else ""
    return f"{name} was served and is removed (served now: {served}){unknown}"


def _migration(name: str, old: Crd, new: Crd) -> str:
    evidence = "is in the cluster's status.storedVersions" if old.stored_versions else "was the storage version"
    target = new.storage.name if new.storage else "the new version"
    steps = [
        f"rewrite every object with `kubectl get {old.name} -A -o json | kubectl replace -f -`",
        f"run `kubectl patch crd {old.name} --subresource=status --type=merge "
        f'-p \'{{"status":{{"storedVersions":["{target}"]}}}}\'`',
        "upgrade",
    ]
    if not (old.storage and old.storage.name == target):
        steps.insert(0, f"apply a CRD that has both {name} and {target}, and stores {target}")
    listed = "; ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))
    lost = [] if new.converts else [code(path_text(path)) for path in _lost_in_storage(old, new)]
    caveat = f". Save {listing(lost)} first: {target} has no such fields, and no webhook converts them" if lost else ""
    return f"{name} {evidence} and is removed, which the API server refuses. To migrate: {listed}{caveat}"


def _features(old: Version, new: Version) -> Iterator[Remark]:
    for name in {**old.subresources, **new.subresources}:
        before, after = old.subresources.get(name), new.subresources.get(name)
        if after is None:
            yield Remark(rules.SUBRESOURCE_REMOVED, f"{name} subresource removed")
        elif before is None and name == "status":
            detail = "status subresource added, so a status written with the rest of the object is now ignored"
            yield Remark(rules.SUBRESOURCE_CHANGED, detail)
        elif before is not None and before != after:
            detail = f"{name} subresource changed from {code(shown(before))} to {code(shown(after))}"
            yield Remark(rules.SUBRESOURCE_CHANGED, detail)
    for field in old.selectable_fields:
        if field not in new.selectable_fields:
            yield Remark(rules.UNEXPLAINED_CHANGE, f"{code(field)} can no longer be used in a field selector")


def _lost_in_storage(old: Crd, new: Crd) -> list[FieldPath]:
    """With no webhook, an object is pruned by the storage version's schema whichever version it was sent in."""
    if old.storage and new.storage and old.storage.name != new.storage.name and new.prunes:
        return list(pruned_fields(old.storage.schema, new.storage.schema))
    return []


def _disagreements(old: Crd, new: Crd, reported: set[FieldPath | None]) -> Iterator[Remark]:
    """What breaks on moving from one served version to the next, unless it broke in the old CRD too."""
    for earlier, later in pairwise(sorted(filter(new.serves, new.versions), key=age)):
        found = _breaks(new, earlier, later)
        if found and not old.converts and earlier in old.versions and later in old.versions:
            known = set(_breaks(old, earlier, later))
            found = [remark for remark in found if remark not in known]
        fresh = [f"`{path_text(one.path or ())}`: {one.detail}" for one in found if one.path not in reported]
        if fresh:
            detail = f"{counted(len(fresh), 'breaking difference')} from {earlier} to {later} ({listing(fresh, 2)})"
            yield Remark(rules.VERSIONS_DISAGREE, detail)


def _breaks(crd: Crd, earlier: str, later: str) -> list[Remark]:
    remarks = compare_schemas(crd.versions[earlier].schema, crd.versions[later].schema)
    return [remark for remark in remarks if remark.rule.severity == "error"]
