"""Client-side apply stores a copy of the object in an annotation, and annotations have a limit."""

from collections.abc import Iterable, Iterator

from cmp.documents import argo
from cmp.documents.changes import Change
from cmp.documents.document import Document

ANNOTATION_LIMIT = 262_144
# Argo CD's tracking and our own annotations come on top, each once as itself and once in the copy.
_MARGIN = 2048
# Go writes <, > and & in six bytes each, so nothing shorter can reach the limit without aliases.
_SHORT = (ANNOTATION_LIMIT - _MARGIN) // 7


def oversized(documents: Iterable[Document]) -> Iterator[Change]:
    for document in documents:
        text = document.text
        if len(text) < _SHORT and not (b"&" in text and b"*" in text):
            continue
        is_exempt = not {"ServerSideApply=true", "Replace=true"}.isdisjoint(argo.sync_options(document))
        if not is_exempt and _stored_size(document) > ANNOTATION_LIMIT - _MARGIN:
            yield Change(document, "too large for client-side apply", sync_options=("ServerSideApply=true",))


def _stored_size(document: Document) -> int:
    import json

    copy = json.dumps(document.parse(), separators=(",", ":"), ensure_ascii=False, default=str)
    own = sum(len(f"{name}{value}".encode(errors="replace")) for name, value in document.annotations.items())
    return len(copy.encode(errors="replace")) + 5 * sum(map(copy.count, "<>&")) + own
