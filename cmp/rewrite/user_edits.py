"""The edits that a user asks for by name: the policy's patches, and the `only` parameter."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from cmp.documents import argo
from cmp.documents.changes import Change, skip
from cmp.documents.document import Document, NotAnObject
from cmp.documents.fields import mapping
from cmp.documents.patches import PatchFailed
from cmp.documents.selection import selects
from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.policy.settings import UserPatch
from cmp.rewrite import rules
from cmp.rewrite.draft import Draft


def apply_user_patches(draft: Draft, patches: Sequence[UserPatch], default_namespace: str) -> Iterator[Finding]:
    """Each patch sees the result of those before it."""
    for patch in patches:
        targets = [each for each in draft.documents if _is_target(each, patch, default_namespace)]
        for target in targets:
            try:
                draft.apply([Change(target, "a patch in the policy", patch=patch.patch)])
                result = draft.latest(target)
                if not (result.api_version and result.kind and result.name):
                    raise PatchFailed("it leaves no apiVersion, kind or name")
            except (PatchFailed, NotAnObject) as error:
                raise StewardError(
                    f"{patch.place}: this patch does not fit {target.key}: {error}; correct it"
                ) from None
        if not targets:
            file, _, line = patch.place.rpartition(":")
            subject = ", ".join(f"{field}: {value}" for field, value in patch.target.items())
            message = "No rendered object matches this patch's target. Correct the target, or remove the patch."
            yield rules.PATCH_UNMATCHED.finding(subject, message, file=file, line=int(line))


def skip_unselected(documents: Sequence[Document], only: Sequence[str], default_namespace: str) -> Iterator[Change]:
    """What is left out of a render is pruned, so the rest stays in it, as Skip objects."""
    for selector in only:
        if not any(selects([selector], document, default_namespace) for document in documents):
            raise StewardError(f"the parameter only has '{selector}', which matches no object; write it as Kind/name")
    for document in documents if only else ():
        if not selects(only, document, default_namespace) and not argo.is_ours(document):
            yield skip(document, "not selected by the parameter only")


def _is_target(document: Document, patch: UserPatch, default_namespace: str) -> bool:
    facts = {
        "group": document.group,
        "version": document.version,
        "kind": document.kind,
        "name": document.name,
        "namespace": document.namespace or default_namespace,
    }
    return (
        not argo.is_ours(document)
        and all(fnmatchcase(value, patch.target.get(field, "*")) for field, value in facts.items())
        and mapping(patch.target, "labels").items() <= document.labels.items()
        and mapping(patch.target, "annotations").items() <= document.annotations.items()
    )
