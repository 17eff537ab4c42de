"""Compares what holds for a CRD as a whole: its scope, names, storage, conversion and release."""

from collections.abc import Iterator

from cmp.review import rules
from cmp.review.definition import Crd, age
from cmp.review.releases import step_back
from cmp.review.remark import Remark


def compare_identity(old: Crd, new: Crd) -> Iterator[Remark]:
    if old.scope != new.scope:
        yield Remark(rules.SCOPE_CHANGED, f"scope changed from {old.scope} to {new.scope}")
    if renames := list(_renames(old, new)):
        yield Remark(rules.NAMES_CHANGED, "; ".join(renames))
    if new.prunes and not old.prunes:
        yield Remark(rules.UNKNOWN_FIELDS_PRUNED, "spec.preserveUnknownFields changed from true to false")
    if old.conversion != new.conversion:
        yield Remark(rules.CONVERSION_CHANGED, f"conversion changed from {_conversion(old)} to {_conversion(new)}")
    if old.storage and old.storage.name in new.versions and not new.versions[old.storage.name].storage:
        detail = f"storage version changed from {old.storage.name} to {new.storage.name if new.storage else 'none'}"
        yield Remark(rules.STORAGE_VERSION_CHANGED, detail)
    if evidence := _downgrade(old, new):
        yield Remark(rules.DOWNGRADE, f"looks like a downgrade: {evidence}")


def _renames(old: Crd, new: Crd) -> Iterator[str]:
    if old.group != new.group:
        yield f"group changed from {old.group} to {new.group}"
    for key, before in old.names.items():
        after = new.names[key]
        if isinstance(before, list) and isinstance(after, list):
            if lost := [name for name in before if name not in after]:
                yield f"{key} loses {', '.join(lost)}"
        elif before != after:
            yield f"{key} changed from {before} to {after}"


def _conversion(crd: Crd) -> str:
    if not crd.converts:
        return "None"
    reviews = ", ".join(crd.conversion["conversionReviewVersions"])
    return f"Webhook at {crd.conversion['webhook']} (ConversionReview {reviews})"


def _downgrade(old: Crd, new: Crd) -> str:
    if mark := step_back(old.resource, new.resource):
        return "{} goes from {} to {}".format(*mark)
    newest = max(new.versions, key=age)
    if old.storage and age(newest) < age(old.storage.name):
        return f"{old.storage.name} was stored, and the newest version is now {newest}"
    return ""
