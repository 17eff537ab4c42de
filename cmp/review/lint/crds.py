"""Lints whole CRDs, and tells new violations from those that an older copy already had."""

from collections.abc import Iterator, Sequence

from cmp.findings import Checks, rule
from cmp.kube.fields import dig, mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.output.wording import counted
from cmp.review.definition import Version, crds_by_name, read_crd
from cmp.review.finding import CrdReview, SchemaFinding, merge_details, merge_versions, run
from cmp.review.lint.conventions import cel_empty_string, check_conventions
from cmp.review.lint.structure import non_structural, pattern_invalid
from cmp.review.lint.topology import list_type_invalid
from cmp.review.lint.validations.rules import VALIDATION_CHECKS, compile_rules

DEFINITION_CHECKS: Checks[[Resource], str] = Checks()


def lint_crds(resources: Sequence[Resource], base: Sequence[Resource] = ()) -> list[CrdReview]:
    """Lint the CRDs among `resources`, leaving out what their copies in `base` had already."""
    older = crds_by_name(base)
    reviews = []
    for crd in (resource for resource in resources if resource.is_crd):
        old = older.get(crd.name)
        if old and old.is_same_text(crd):
            continue
        known = {_identity(each) for each in _lint(old)} if old else set()
        fresh = [each for each in _lint(crd) if _identity(each) not in known]
        reviews.append(CrdReview(crd, merge_versions(merge_details(fresh))))
    return reviews


@DEFINITION_CHECKS.rule("crd-name", "error", "The API server refuses a CRD whose name is not plural.group. Rename it.")
def crd_name(crd: Resource) -> Iterator[str]:
    expected = f"{string(crd.data, 'spec', 'names', 'plural')}.{string(crd.data, 'spec', 'group')}"
    if crd.name != expected:
        yield f"the name must be plural.group. Rename it to {expected}"


@DEFINITION_CHECKS.rule(
    "storage-version-count",
    "error",
    "The API server refuses a CRD without exactly one storage version.",
    "Set `storage: true` on exactly one version.",
)
def storage_version_count(crd: Resource) -> Iterator[str]:
    if not _has_versions(crd):
        yield "there are no versions"
    elif len(stored := [name for name, version in read_crd(crd).versions.items() if version.storage]) != 1:
        yield f"has {counted(len(stored), 'storage version')}" + (f" ({', '.join(stored)})" if stored else "")


@rule(
    "status-without-subresource",
    "warning",
    "Without the subresource, whoever may write the spec may write the status, and doing so raises the generation.",
    "Add `subresources: {status: {}}` to the version.",
)
def status_without_subresource(version: Version) -> Iterator[str]:
    if dig(version.schema, "properties", "status") is not None and "status" not in version.subresources:
        yield "has no status subresource"


def _lint(crd: Resource) -> Iterator[SchemaFinding]:
    yield from run(DEFINITION_CHECKS, crd)
    if not _has_versions(crd):
        return
    spec = mapping(crd.data, "spec")
    for entry in mappings(spec, "versions"):
        if not mapping(entry, "schema", "openAPIV3Schema") and not spec.get("validation"):
            yield SchemaFinding(non_structural, "has no schema", versions=(entry["name"],))
    for name, version in read_crd(crd).versions.items():
        found = run([non_structural, list_type_invalid, pattern_invalid], version.schema)
        found += [*run(VALIDATION_CHECKS, compile_rules(version.schema)), *check_conventions(version.schema)]
        found += run([status_without_subresource], version, path=("status",))
        yield from (each._replace(versions=(name,)) for each in found)


def _has_versions(crd: Resource) -> bool:
    return bool(dig(crd.data, "spec", "versions") or dig(crd.data, "spec", "version"))


def _identity(finding: SchemaFinding) -> SchemaFinding:
    """What makes a violation the same one as before. A reworded description or a new default does not alter it."""
    is_specific = finding.rule in (non_structural, list_type_invalid, cel_empty_string, *VALIDATION_CHECKS)
    return finding if is_specific else finding._replace(detail="")
