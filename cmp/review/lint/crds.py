"""Lints whole CRDs, and tells new violations from those that an older copy already had."""

from collections.abc import Iterator, Sequence

from cmp.kube.fields import dig, mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.output.wording import counted
from cmp.review import rules
from cmp.review.definition import crds_by_name, read_crd
from cmp.review.lint.conventions import check_conventions
from cmp.review.lint.structure import check_structure
from cmp.review.remark import CrdReview, Remark, merge_details, merge_versions


def lint_crds(resources: Sequence[Resource], base: Sequence[Resource] = ()) -> list[CrdReview]:
    older = crds_by_name(base)
    reviews = []
    for crd in (resource for resource in resources if resource.is_crd):
        old = older.get(crd.name)
        if old and old.text == crd.text:
            continue
        known = {_identity(remark) for remark in _remarks(old)} if old else set()
        fresh = [remark for remark in _remarks(crd) if _identity(remark) not in known]
        reviews.append(CrdReview(crd, merge_versions(merge_details(fresh))))
    return reviews


def _identity(remark: Remark) -> Remark:
    """Rewording a description or changing a default does not make an old violation new."""
    is_one_per_field = remark.rule not in (rules.NON_STRUCTURAL, rules.CEL_EMPTY_STRING)
    return remark._replace(detail="") if is_one_per_field else remark


def _remarks(resource: Resource) -> Iterator[Remark]:
    spec = mapping(resource.data, "spec")
    expected = f"{string(spec, 'names', 'plural')}.{string(spec, 'group')}"
    if resource.name != expected:
        yield Remark(rules.CRD_NAME, f"the name must be plural.group. Rename it to {expected}")
    if not spec.get("versions") and not spec.get("version"):
        yield Remark(rules.STORAGE_VERSION_COUNT, "there are no versions")
        return
    crd = read_crd(resource)
    stored = [name for name, version in crd.versions.items() if version.storage]
    if len(stored) != 1:
        detail = f"has {counted(len(stored), 'storage version')}" + (f" ({', '.join(stored)})" if stored else "")
        yield Remark(rules.STORAGE_VERSION_COUNT, detail)
    for entry in mappings(spec, "versions"):
        if not mapping(entry, "schema", "openAPIV3Schema") and not spec.get("validation"):
            yield Remark(rules.NON_STRUCTURAL, "has no schema", versions=(entry["name"],))
    for name, version in crd.versions.items():
        remarks = [*check_structure(version.schema), *check_conventions(version.schema)]
        if dig(version.schema, "properties", "status") is not None and "status" not in version.subresources:
            remarks.append(Remark(rules.STATUS_WITHOUT_SUBRESOURCE, "has no status subresource", ("status",)))
        yield from (remark._replace(versions=(name,)) for remark in remarks)
