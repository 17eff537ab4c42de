"""The edits that a user asks for by name: the policy's patches, and the `only` parameter."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from cmp.argocd.plugin import is_ours
from cmp.errors import StewardError
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import mapping
from cmp.kube.resource import NotAnObject, Resource
from cmp.kube.selectors import selects
from cmp.policy.settings import UserPatch
from cmp.rewrite.draft import Change, Draft, skip
from cmp.yamltext.patches import PatchFailed


def apply_user_patches(draft: Draft, patches: Sequence[UserPatch], default_namespace: str) -> list[Finding]:
    """Apply the policy's patches in turn, each to the result of those before it."""
    unmatched = []
    for patch in patches:
        targets = [each for each in draft.resources if _is_target(each, patch, default_namespace)]
        for target in targets:
            try:
                draft.apply([Change(target, "a patch in the policy", patch=patch.patch)])
                result = draft.latest(target)
                if not (result.api_version and result.kind and result.name):
                    raise PatchFailed("it leaves no apiVersion, kind or name")
            except (PatchFailed, NotAnObject) as error:
                message = f"{patch.place}: this patch does not fit {target.key}: {error}; correct it"
                raise StewardError(message) from None
        if not targets:
            unmatched.append(patch)
    return patch_unmatched(unmatched)


@rule("patch-unmatched", "warning", "A patch in the policy matches no rendered object.")
def patch_unmatched(patches: Sequence[UserPatch]) -> Iterator[Problem]:
    for patch in patches:
        file, _, line = patch.place.rpartition(":")
        subject = ", ".join(f"{field}: {value}" for field, value in patch.target.items())
        message = "No rendered object matches this patch's target. Correct the target, or remove the patch."
        yield Problem(subject, message, file=file, line=int(line))


def skip_unselected(resources: Sequence[Resource], only: Sequence[str], default_namespace: str) -> Iterator[Change]:
    """Make Skip objects of all that the parameter `only` does not select. Dropping them would prune them."""
    for selector in only:
        if not any(selects([selector], resource, default_namespace) for resource in resources):
            raise StewardError(f"the parameter only has '{selector}', which matches no object; write it as Kind/name")
    for resource in resources if only else ():
        if not selects(only, resource, default_namespace) and not is_ours(resource):
            yield skip(resource, "not selected by the parameter only")


def _is_target(resource: Resource, patch: UserPatch, default_namespace: str) -> bool:
    facts = {
        "group": resource.group,
        "version": resource.version,
        "kind": resource.kind,
        "name": resource.name,
        "namespace": resource.namespace or default_namespace,
    }
    return (
        not is_ours(resource)
        and all(fnmatchcase(value, patch.target.get(field, "*")) for field, value in facts.items())
        and mapping(patch.target, "labels").items() <= resource.labels.items()
        and mapping(patch.target, "annotations").items() <= resource.annotations.items()
    )
