"""Does this upgrade break us? Runs each custom resource through both CRDs, and reports only what the new one adds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cmp.findings import Finding
from cmp.output.wording import counted, listing
from cmp.review import rules
from cmp.review.definition import Crd
from cmp.review.impact.resource import CustomResource
from cmp.review.impact.storage import Location, as_stored, location_text
from cmp.review.impact.validation import Validator, Violation
from cmp.review.schema import cel_rules, walk
from cmp.review.wording import code
from cmp.rule_tables import Rule


class _Outcome(NamedTuple):
    dropped: list[Location]
    violations: list[Violation]


class _Server:
    """One CRD as an API server applies it."""

    def __init__(self, crd: Crd) -> None:
        self.crd = crd
        self._validators: dict[str, Validator] = {}

    def write(self, resource: CustomResource, version: str) -> _Outcome:
        served, storage = self.crd.versions[version], self.crd.storage
        data = resource.data
        if "status" in served.subresources and not resource.is_live:
            data = {name: value for name, value in data.items() if name != "status"}
        stored, dropped = as_stored(data, served.schema, prunes=self.crd.prunes)
        if storage and storage is not served and not self.crd.converts:
            dropped += as_stored(data, storage.schema, prunes=self.crd.prunes)[1]
        if version not in self._validators:
            self._validators[version] = Validator(served.schema)
        return _Outcome(list(dict.fromkeys(dropped)), self._validators[version].violations(stored))


def check_resources(old: Crd, new: Crd | None, resources: Iterable[CustomResource]) -> Iterator[Finding]:
    """`new` is None where the CRD is removed."""
    before, after = _Server(old), _Server(new) if new else None
    unconverted, with_cel = [], []
    versions_with_cel = _versions_with_cel(new) if new else set()
    for resource in resources:
        if not old.serves(resource.version):
            continue
        if after is None and resource.is_live:
            yield _finding(resource, rules.OBJECT_DELETED, f"it would be deleted with the CRD {old.name}")
        elif after is None or (after.crd.kind != old.kind and not resource.is_live):
            yield _finding(resource, rules.OBJECT_REJECTED, f"it would be rejected, as the kind {old.kind} is gone")
        elif not after.crd.serves(resource.version) and not resource.is_live:
            yield _finding(
                resource, rules.OBJECT_REJECTED, f"it would be rejected, as {resource.version} is not served"
            )
        elif version := _version_after(resource, after.crd):
            yield from _harm(resource, before.write(resource, resource.version), after.write(resource, version))
            with_cel += [resource.name] * (version in versions_with_cel)
        else:
            unconverted.append(resource.name)
    if with_cel:
        message = f"CEL rules were not evaluated for {_listed(with_cel)}. {rules.ADVICE[rules.CEL_NOT_EVALUATED.name]}"
        yield rules.CEL_NOT_EVALUATED.finding(old.name, message)
    if unconverted:
        message = f"Only the new conversion webhook can convert {_listed(unconverted)}. Try the upgrade on a copy."
        yield rules.OBJECTS_UNCHECKED.finding(old.name, message)


def _version_after(resource: CustomResource, new: Crd) -> str:
    """With no webhook, a live object in a version that is withdrawn is read unchanged as another."""
    if new.serves(resource.version):
        return resource.version
    return new.storage.name if new.storage and not new.converts else ""


def _harm(resource: CustomResource, before: _Outcome, after: _Outcome) -> Iterator[Finding]:
    known = {(violation.location, violation.keyword) for violation in before.violations}
    violations = [
        str(violation)
        for violation in after.violations
        if (violation.location, violation.keyword) not in known
        if not (resource.is_patch and violation.keyword in ("required", "minProperties", "anyOf", "oneOf"))
    ]
    if violations:
        yield _finding(resource, rules.OBJECT_REJECTED, f"it would be rejected: {listing(violations, 10)}")
    already = set(before.dropped)
    lost = [at for at in after.dropped if not any(at[: end + 1] in already for end in range(len(at)))]
    if lost:
        yield _finding(
            resource, rules.OBJECT_PRUNED, f"it would lose {listing((code(location_text(at)) for at in lost), 10)}"
        )


def _finding(resource: CustomResource, rule: Rule, problem: str) -> Finding:
    message = f"{'In the cluster' if resource.is_live else 'In the repository'}, {problem}. {rules.ADVICE[rule.name]}"
    return rule.finding(resource.name, message, file=resource.file, line=resource.line)


def _versions_with_cel(crd: Crd) -> set[str]:
    return {name for name, version in crd.versions.items() if any(cel_rules(node) for _, node in walk(version.schema))}


def _listed(names: list[str]) -> str:
    return f"{counted(len(names), 'object')} ({listing(names)})"
