"""Objects that belong with a set of CRDs: an admission policy that guards their upgrades, and its binding."""

from collections.abc import Iterator, Sequence

from cmp.documents.document import Document
from cmp.documents.fields import mappings, string, strings

_ADMISSION = "admissionregistration.k8s.io"
_POLICIES = ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")


def companions(documents: Sequence[Document]) -> Iterator[tuple[Document, list[Document]]]:
    """Each companion, with the CRDs among `documents` that it goes with."""
    crds = [document for document in documents if document.is_crd]
    admission = [document for document in documents if document.group == _ADMISSION] if crds else []
    guarded = {(policy.kind, policy.name): _guarded(policy, crds) for policy in admission if policy.kind in _POLICIES}
    for document in admission:
        kind = document.kind.removesuffix("Binding")
        name = document.name if kind == document.kind else string(document.data, "spec", "policyName")
        if found := guarded.get((kind, name)):
            yield document, found


def _guarded(policy: Document, crds: list[Document]) -> list[Document]:
    """It admits nothing but CRDs, and its expressions quote the group of these."""
    spec = policy.data.get("spec")
    rules = mappings(spec, "matchConstraints", "resourceRules")
    if {group for rule in rules for group in strings(rule, "apiGroups")} != {"apiextensions.k8s.io"}:
        return []
    lists = ("validations", "matchConditions", "variables")
    text = " ".join(string(item, "expression") for name in lists for item in mappings(spec, name)).replace('"', "'")
    return [crd for crd in crds if f"'{crd.name.partition('.')[2]}'" in text or f"'{crd.name}'" in text]
