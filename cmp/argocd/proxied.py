"""What the proxy makes of a source, which has no plugin parameters to say it. Local commands ask the same here."""

import posixpath
from collections.abc import Collection, Iterable

from cmp.argocd import sync
from cmp.argocd.application import ApplicationSource
from cmp.argocd.plugin import is_ours
from cmp.digest import sha256
from cmp.kube.fields import string, strings
from cmp.kube.resource import Resource

# Sources often share these, or put a hash in their names.
_POOR_ANCHORS = ("CustomResourceDefinition", "Namespace", "ConfigMap", "Secret", "Job")


def policy_folder(source: ApplicationSource, refs: Collection[str]) -> tuple[str, str]:
    """The folder down to which policy files are read, and which of the Git `refs` holds it if the source cannot.

    For a chart that is the folder of its last values file in a ref, or else the root of the first ref.
    """
    if source.is_git:
        return "", _from_root(source.path)
    for file in reversed(strings(source.spec, "helm", "valueFiles")):
        ref, _, path = file.partition("/")
        if ref in refs:
            return ref, posixpath.dirname(_from_root(path))
    return min(refs, default=""), ""


def source_suffix(source: ApplicationSource, resources: Iterable[Resource]) -> str:
    """Tells the objects added to one source from those added to another, as a request has no source index.

    It outlasts a new revision and new values. Sources that differ only in values render different objects, so one of
    those stands in for the name of a source that has none.
    """
    anchor = string(source.spec, "name") or min(
        (
            (sync.is_hook(each), each.kind in _POOR_ANCHORS, each.is_crd or each.is_namespace, *each.key)
            for each in resources
            if not is_ours(each)
        ),
        default="",
    )
    identity = (source.repo_url, source.path, source.chart, string(source.spec, "helm", "releaseName"), anchor)
    return sha256(ascii(identity).encode())[:6]


def _from_root(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")
