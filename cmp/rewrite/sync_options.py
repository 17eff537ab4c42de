"""The sync options that an object needs in order to be applied at all."""

from collections.abc import Iterator

from cmp.argocd import sync
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change

# Client-side apply stores a copy of the object in an annotation, and an object's annotations have this limit.
ANNOTATION_LIMIT = 262_144
# Argo CD's tracking and our own annotations come on top, each once as itself and once in the copy.
_MARGIN = 2048
# Go writes <, > and & in six bytes each, so nothing shorter can reach the limit without aliases.
_SHORT = (ANNOTATION_LIMIT - _MARGIN) // 7


def skip_dry_runs(app: RenderedApp) -> Iterator[Change]:
    """Exempt resources whose CRD comes later or from elsewhere from the dry run that Argo CD makes of every wave.

    A kind that nobody is known to provide is left to fail there, where a typo shows at once.
    """
    for kind, provider in app.providers.items():
        if provider.source not in ("rendered", "unknown") and not (provider.is_assumed and app.is_rewritten):
            for resource in app.index.by_kind[kind]:
                yield Change(resource, "its CRD may not exist when the sync starts", sync_options=(sync.SKIP_DRY_RUN,))


def apply_large_server_side(app: RenderedApp) -> Iterator[Change]:
    """Switch objects that are too large for client-side apply to server-side apply."""
    for resource in filter(_may_be_large, app.index.resources):
        is_exempt = not {sync.SERVER_SIDE_APPLY, "Replace=true"}.isdisjoint(sync.sync_options(resource))
        if not is_exempt and _stored_size(resource) > ANNOTATION_LIMIT - _MARGIN:
            yield Change(resource, "too large for client-side apply", sync_options=(sync.SERVER_SIDE_APPLY,))


def _may_be_large(resource: Resource) -> bool:
    if not resource.is_text:
        return True
    text = resource.text
    return len(text) >= _SHORT or (b"&" in text and b"*" in text)


def _stored_size(resource: Resource) -> int:
    import json

    copy = json.dumps(resource.load(), separators=(",", ":"), ensure_ascii=False, default=str)
    own = sum(len(f"{name}{value}".encode(errors="replace")) for name, value in resource.annotations.items())
    return len(copy.encode(errors="replace")) + 5 * sum(map(copy.count, "<>&")) + own
