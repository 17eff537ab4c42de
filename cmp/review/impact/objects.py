"""Finds the custom resources that an upgrade breaks: each is written under both CRDs, and only new faults count."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cmp.findings import Checks, Finding, Problem, rule
from cmp.kube.paths import FieldPath
from cmp.output.wording import counted, listing
from cmp.review.definition import Crd
from cmp.review.finding import TRY_DRY_RUN, code
from cmp.review.impact.resource import CustomResource, objects_unchecked
from cmp.review.impact.storage import as_stored, pruning_schemas
from cmp.review.impact.validation import Invalid, Validator
from cmp.review.schema import cel_rules, field_name, walk


class _Written(NamedTuple):
    """What the API server makes of an object."""

    dropped: list[FieldPath]
    invalid: list[Invalid]


class _Trial(NamedTuple):
    """An object under the upgrade. `before` and `after` are None if it cannot be written under the new CRD at all."""

    item: CustomResource
    old: Crd
    new: Crd | None
    before: _Written | None = None
    after: _Written | None = None


class _Server:
    """One CRD as an API server applies it."""

    def __init__(self, crd: Crd) -> None:
        self.crd = crd
        self._validators: dict[str, Validator] = {}

    def write(self, item: CustomResource, version: str) -> _Written:
        served = self.crd.versions[version]
        data = item.resource.data
        if "status" in served.subresources and not item.is_live:
            data = {name: value for name, value in data.items() if name != "status"}
        stored, dropped = as_stored(data, served.schema, prunes=self.crd.prunes)
        for schema in pruning_schemas(self.crd, version)[1:]:
            dropped += as_stored(data, schema, prunes=self.crd.prunes)[1]
        if version not in self._validators:
            self._validators[version] = Validator(served.schema)
        return _Written(list(dict.fromkeys(dropped)), self._validators[version].violations(stored))


OBJECT_CHECKS: Checks[[_Trial], str] = Checks()


def check_resources(old: Crd, new: Crd | None, items: Iterable[CustomResource]) -> Iterator[Finding]:
    """Try the objects of one CRD against its successor, which is None if the CRD is removed."""
    before, after = _Server(old), _Server(new) if new else None
    unconverted, with_cel = [], []
    versions_with_cel = _versions_with_cel(new) if new else set()
    for item in items:
        resource, trial = item.resource, _Trial(item, old, new)
        if not old.serves(resource.version):
            continue
        if after and not _why_unserved(trial):
            if version := _version_after(resource.version, after.crd):
                trial = trial._replace(before=before.write(item, resource.version), after=after.write(item, version))
                with_cel += [resource.subject] * (version in versions_with_cel)
            else:
                unconverted.append(resource.subject)
        where, place = ("cluster", ("", 0)) if item.is_live else ("repository", (resource.origin, resource.line))
        for each in OBJECT_CHECKS:
            for fault in each.check(trial):
                yield each.finding(Problem(resource.subject, f"In the {where}, {fault}. {each.advice}", (), *place))
    yield from cel_not_evaluated(old, with_cel)
    if unconverted:
        message = f"Only the new conversion webhook can convert {_listed(unconverted)}. Try the upgrade on a copy."
        yield from objects_unchecked(old.name, message)


@OBJECT_CHECKS.rule(
    "object-deleted",
    "error",
    "A custom resource in the cluster goes when its CRD is deleted.",
    "Keep the CRD until its objects are gone.",
)
def object_deleted(trial: _Trial) -> Iterator[str]:
    if trial.new is None and trial.item.is_live:
        yield f"it would be deleted with the CRD {trial.old.name}"


@OBJECT_CHECKS.rule(
    "object-rejected",
    "error",
    "A custom resource that the old CRD accepts is refused by the new one.",
    "Change the object before upgrading, or with the upgrade.",
)
def object_rejected(trial: _Trial) -> Iterator[str]:
    if why := _why_unserved(trial):
        yield f"it would be rejected, as {why}"
    elif trial.before and trial.after:
        known = {(each.path, each.keyword) for each in trial.before.invalid}
        # A patch holds only part of an object, so nothing is missing from it.
        ignored = ("required", "minProperties", "anyOf", "oneOf") if trial.item.is_patch else ()
        new = [each for each in trial.after.invalid if (each.path, each.keyword) not in known]
        if faults := [str(each) for each in new if each.keyword not in ignored]:
            yield f"it would be rejected: {listing(faults, 10)}"


@OBJECT_CHECKS.rule(
    "object-pruned",
    "error",
    "A custom resource sets fields that the new CRD drops.",
    "Move these values before upgrading.",
)
def object_pruned(trial: _Trial) -> Iterator[str]:
    if trial.before and trial.after:
        already = set(trial.before.dropped)
        lost = [at for at in trial.after.dropped if not any(at[: end + 1] in already for end in range(len(at)))]
        if lost:
            yield f"it would lose {listing((code(field_name(at)) for at in lost), 10)}"


@rule(
    "cel-not-evaluated",
    "info",
    "The new CRD has CEL rules, which only an API server can run on these objects.",
    TRY_DRY_RUN,
)
def cel_not_evaluated(crd: Crd, names: list[str]) -> Iterator[Problem]:
    if names:
        yield Problem(crd.name, f"CEL rules were not evaluated for {_listed(names)}. {TRY_DRY_RUN}")


def _why_unserved(trial: _Trial) -> str:
    """Why a manifest names a kind or version that is no longer served, or "". A live object is simply read anew."""
    if trial.item.is_live:
        return ""
    if trial.new is None or trial.new.kind != trial.old.kind:
        return f"the kind {trial.old.kind} is gone"
    version = trial.item.resource.version
    return "" if trial.new.serves(version) else f"{version} is not served"


def _version_after(version: str, new: Crd) -> str:
    """The version that an object is read in after the upgrade, or "" if only a webhook could tell what it becomes."""
    if new.serves(version):
        return version
    return new.storage.name if new.storage and not new.converts else ""


def _versions_with_cel(crd: Crd) -> set[str]:
    return {name for name, version in crd.versions.items() if any(cel_rules(node) for _, node in walk(version.schema))}


def _listed(names: list[str]) -> str:
    return f"{counted(len(names), 'object')} ({listing(names)})"
