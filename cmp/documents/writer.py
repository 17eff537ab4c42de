"""Documents back to one stream. What was read and not edited comes out as it went in, separators included."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from cmp.documents.document import Document

_SEPARATOR = b"---\n"


def write_documents(documents: Iterable[Document]) -> bytes:
    parts: list[bytes] = []
    count = 0
    for before, text, after in _pieces(documents):
        if parts and not parts[-1].endswith(b"\n"):
            parts.append(b"\n")  # changes no value: Kubernetes ends a file's last line before it parses it
        if parts and not before.startswith(b"---"):
            parts.append(_SEPARATOR)
        parts += filter(None, (before, text, after))
        count += 1
    # Kubernetes reads a stream that opens with a brace as JSON to its end.
    if count > 1 and parts[0].lstrip().startswith(b"{"):
        parts.insert(0, _SEPARATOR)
    return b"".join(parts)


def _pieces(documents: Iterable[Document]) -> Iterator[tuple[bytes, bytes, bytes]]:
    for _, grouped in groupby(documents, key=lambda document: id(document.bundle)):
        run = list(grouped)
        bundle = run[0].bundle
        if bundle and bundle.size == len(run):
            yield run[0].before, bundle.text, run[-1].after
        else:
            yield from ((document.before, document.text, document.after) for document in run)
