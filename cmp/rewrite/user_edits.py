"""The edits that a user asks for by name: the policy's patches, and the `only` parameter."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import Any

from cmp.argocd.plugin import is_ours
from cmp.errors import StewardError
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import mapping
from cmp.kube.resource import NotAnObject, Resource
from cmp.kube.selectors import selects
from cmp.policy.patterns import PatternIndex
from cmp.policy.settings import UserPatch
from cmp.rewrite.draft import Change, Draft, skip
from cmp.yamltext.patches import PatchFailed

_MARKS = ("labels", "annotations")


def apply_user_patches(draft: Draft, patches: Sequence[UserPatch], default_namespace: str) -> list[Finding]:
    """Apply the policy's patches to each object in turn, each to the result of those before it."""
    index = PatternIndex((_narrowest_trait(patch.target), number) for number, patch in enumerate(patches))
    unmatched = dict(enumerate(patches))
    for resource in draft.resources if patches else ():
        last = -1
        while numbers := [
            number for _, number in index.matching(*_traits(resource, default_namespace)) if number > last
        ]:
            for last in numbers:
                if _is_target(resource, patches[last], default_namespace):
                    unmatched.pop(last, None)
                    resource = _patched(draft, resource, patches[last])
                    break  # other patches may match it now
    return patch_unmatched(list(unmatched.values()))


def _patched(draft: Draft, target: Resource, patch: UserPatch) -> Resource:
    try:
        draft.apply([Change(target, "a patch in the policy", patch=patch.patch)])
        result = draft.latest(target)
        if not (result.api_version and result.kind and result.name):
            raise PatchFailed("it leaves no apiVersion, kind or name")
    except (PatchFailed, NotAnObject) as error:
        raise StewardError(f"{patch.place}: this patch does not fit {target.key}: {error}; correct it") from None
    return result


@rule("patch-unmatched", "warning", "A patch in the policy matches no rendered object.")
def patch_unmatched(patches: Sequence[UserPatch]) -> Iterator[Problem]:
    for patch in patches:
        file, _, line = patch.place.rpartition(":")
        subject = ", ".join(f"{field}: {value}" for field, value in patch.target.items())
        message = "No rendered object matches this patch's target. Correct the target, or remove the patch."
        yield Problem(subject, message, file=file, line=int(line))


def skip_unselected(resources: Sequence[Resource], only: Sequence[str], default_namespace: str) -> Iterator[Change]:
    """Make Skip objects of all that the parameter `only` does not select. Dropping them would prune them."""
    index = PatternIndex(((each.rpartition("/")[2] if "/" in each else "") or "*", each) for each in only)
    unmatched = dict.fromkeys(only)
    for resource in resources if only else ():
        matched = [each for _, each in index.matching(resource.name) if selects([each], resource, default_namespace)]
        for selector in matched:
            unmatched.pop(selector, None)
        if not matched and not is_ours(resource):
            yield skip(resource, "not selected by the parameter only")
    for selector in unmatched:
        raise StewardError(f"the parameter only has '{selector}', which matches no object; write it as Kind/name")


def _is_target(resource: Resource, patch: UserPatch, default_namespace: str) -> bool:
    identity = _identity(resource, default_namespace)
    return (
        not is_ours(resource)
        and all(fnmatchcase(value, patch.target.get(field, "*")) for field, value in identity.items())
        and mapping(patch.target, "labels").items() <= resource.labels.items()
        and mapping(patch.target, "annotations").items() <= resource.annotations.items()
    )


def _identity(resource: Resource, default_namespace: str) -> dict[str, str]:
    return {
        "name": resource.name,
        "namespace": resource.namespace or default_namespace,
        "kind": resource.kind,
        "group": resource.group,
        "version": resource.version,
    }


def _traits(resource: Resource, default_namespace: str) -> list[str]:
    """All that a target can pick the object by, as text that an index can look up."""
    marks = [f"{key}={value}" for key, value in (*resource.labels.items(), *resource.annotations.items())]
    return [*_identity(resource, default_namespace).values(), *marks]


def _narrowest_trait(target: Mapping[str, Any]) -> str:
    """A glob that matches one of the `_traits` of every object that the target picks."""
    marks = [escape(f"{key}={value}") for field in _MARKS for key, value in mapping(target, field).items()]
    globs = [target.get("name"), *marks, *map(target.get, ("namespace", "kind", "group", "version"))]
    return next((each for each in globs if each not in (None, "*")), "*")
