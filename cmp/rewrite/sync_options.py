"""The sync options that an object needs in order to be applied at all."""

import re
from collections.abc import Collection, Iterator

from cmp.argocd import sync
from cmp.kube.resource import GroupKind, Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change

# Client-side apply stores a copy of the object in an annotation, and an object's annotations have this limit.
ANNOTATION_LIMIT = 262_144
# Argo CD's tracking and our own annotations come on top, each once as itself and once in the copy.
_ROOM = ANNOTATION_LIMIT - 2048
# Go writes <, > and & in six bytes each, so nothing shorter can reach the limit without aliases.
_SHORT = _ROOM // 7
# The most that JSON adds to a key with its value: four quotes and a comma.
_PUNCTUATION = 5
_CHOICES = frozenset({sync.SERVER_SIDE_APPLY, "ServerSideApply=false", "Replace=true"})
_ANCHOR = re.compile(rb"&([\w-]+)")
_COMMENT = re.compile(rb"#[^\n]*")


def skip_dry_runs(app: RenderedApp, gated: Collection[GroupKind]) -> Iterator[Change]:
    """Exempt resources whose CRD comes later or from elsewhere from the dry run that Argo CD makes of every wave.

    That dry run keeps a misspelt kind from pruning the object that it replaces. So a kind that nobody is known to
    provide is exempt only if it is among `gated`, since its gate then fails the sync in the same way.
    """
    for kind, provider in app.providers.items():
        is_known = provider.source != "unknown" and not provider.is_assumed
        if provider.source != "rendered" and (is_known or kind in gated):
            for resource in app.index.by_kind[kind]:
                yield Change(resource, "its CRD may not exist when the sync starts", sync_options=(sync.SKIP_DRY_RUN,))


def apply_large_server_side(app: RenderedApp) -> Iterator[Change]:
    """Switch objects that are too large for client-side apply to server-side apply, unless their author has chosen.

    No other object is switched: server-side apply refuses a stray field, which client-side apply lets by.
    """
    for resource in filter(_may_be_large, app.index.resources):
        if _CHOICES.isdisjoint(sync.sync_options(resource)) and _is_large(resource):
            yield Change(resource, "too large for client-side apply", sync_options=(sync.SERVER_SIDE_APPLY,))


def _may_be_large(resource: Resource) -> bool:
    return not resource.is_text or len(resource.text) >= _SHORT or _may_have_aliases(resource.text)


def _may_have_aliases(text: bytes) -> bool:
    return b"&" in text and any(b"*" + name in text for name in set(_ANCHOR.findall(text)))


def _is_large(resource: Resource) -> bool:
    if resource.is_crd and resource.is_text and not _may_have_aliases(resource.text):
        if len(resource.text) > _ROOM and _visible_size(resource.text) > _ROOM:
            return True
        least, most = _size_range(resource.text)
        if not least <= _ROOM <= most + len(repr(resource.annotations)):
            return least > _ROOM
    return _stored_size(resource) > _ROOM


def _visible_size(text: bytes) -> int:
    """The bytes that are neither white space nor comments. JSON takes more, and they are quick to count."""
    return len(text.translate(None, b" \t\r\n")) - sum(map(len, _COMMENT.findall(text)))


def _size_range(text: bytes) -> tuple[int, int]:
    """About the least and the most that a CRD takes as JSON. It spares parsing a schema that is far from the limit."""
    lines = text.splitlines()
    written = sum(map(len, map(bytes.lstrip, lines)))
    comments = sum(map(len, _COMMENT.findall(text)))
    members = len(lines) + text.count(b",")
    escapes = len(text) - len(text.translate(None, b'<>&"\\'))
    spaces = max(text.count(b":") - len(lines), 0)  # of flow style, which has many keys on a line
    return written - comments - members - spaces, written + _PUNCTUATION * members + 5 * escapes


def _stored_size(resource: Resource) -> int:
    import json

    copy = json.dumps(resource.load(), separators=(",", ":"), ensure_ascii=False, default=str)
    own = sum(len(f"{name}{value}".encode(errors="replace")) for name, value in resource.annotations.items())
    return len(copy.encode(errors="replace")) + 5 * sum(map(copy.count, "<>&")) + own
