"""Bytes to Documents. Argo CD prunes whatever a render leaves out, so anything doubtful is refused, never skipped."""

from collections.abc import Iterator

from cmp.documents import emitter, fields, loader, stream
from cmp.documents.document import Bundle, Document, NotAnObject
from cmp.documents.encoding import check_characters, to_utf8
from cmp.errors import StewardError
from cmp.limits import MAX_INPUT_BYTES, MAX_OBJECT_BYTES, MAX_OBJECTS, MIB

# Only a CRD above this size is taken on trust, and only in the parts that no rule reads.
_TRUSTED_CRD_BYTES = 16 * 1024


def read_documents(data: bytes, origin: str, *, strict: bool = False) -> list[Document]:
    """The objects in a stream, with Lists unpacked. `strict` parses every byte, large CRD schemas included."""
    if len(data) > MAX_INPUT_BYTES:
        raise StewardError(f"{origin} is larger than the limit of {MAX_INPUT_BYTES // MIB} MiB; split it")
    data = to_utf8(data, origin)
    _check_count(data.count(b"\n---") // 2, origin)  # Helm leaves an empty document for many a full one
    documents: list[Document] = []
    for piece in stream.split(data, origin):
        if piece.text:
            documents += _read_piece(piece, origin, strict)
            _check_count(len(documents), origin)
        elif documents:
            documents[-1].after = piece.before
    if documents and documents[-1].bundle is None:
        _check_not_cut_off(documents[-1])
    return documents


def _check_count(objects: int, origin: str) -> None:
    if objects > MAX_OBJECTS:
        raise StewardError(f"{origin} holds more than the limit of {MAX_OBJECTS:,} objects; split it")


def _read_piece(piece: stream.Piece, origin: str, strict: bool) -> list[Document]:
    if len(piece.text) > MAX_OBJECT_BYTES:
        raise StewardError(f"{origin}:{piece.line}: larger than the limit of {MAX_OBJECT_BYTES // MIB} MiB; split it")
    check_characters(piece.text, origin, piece.line)
    document = Document(piece.text, origin, piece.line)
    if strict:
        document.parse()
    elif not document.is_crd or len(piece.text) < _TRUSTED_CRD_BYTES:
        document.check_syntax()
    documents = list(_unpack(document)) if _is_list(document) else [document]
    for each in documents:
        _check_identity(each)
    if documents:
        documents[0].before = piece.before
    return documents


def _is_list(document: Document) -> bool:
    """Argo CD unpacks whatever has a list of `items`, and drops what has null for it and nothing else."""
    if b"items" not in document.text or not document.kind:
        return False
    if isinstance(document.get("items"), list):
        return True
    return document.kind.endswith("List") and not document.name and document.data.get("items", True) is None


def _unpack(document: Document) -> Iterator[Document]:
    items = document.get("items") or []
    bundle = Bundle(document.text, len(items))
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise NotAnObject(f"{document.place}: item {number} of this {document.kind} is no mapping; remove it")
        unpacked = Document(emitter.dump(item), document.origin, document.line, item)
        unpacked.bundle = bundle
        yield unpacked


def _check_identity(document: Document) -> None:
    present = {"apiVersion": document.api_version, "kind": document.kind}
    # Kustomize's own files have no name, and Argo CD passes them on as they are.
    if not document.group.endswith("config.k8s.io"):
        present["metadata.name"] = document.name
    if missing := [field for field, value in present.items() if not value]:
        raise NotAnObject(
            f"{document.place}: not a Kubernetes object, as it lacks {', '.join(missing)}; "
            "complete or remove this document, and check that the text was not cut off"
        )


def _check_not_cut_off(last: Document) -> None:
    """A stream can end anywhere and still be YAML, so the last object must have what its kind cannot do without."""
    if last.after:
        return
    ends_in_mid_line = not last.text.endswith(b"\n")
    lacks = ""
    if last.is_crd:
        versions = fields.mappings(last.parse(), "spec", "versions")
        if versions and ("schema" in versions[-1] or ends_in_mid_line) and not {"served", "storage"} <= {*versions[-1]}:
            lacks = "'served' or 'storage' in its last version"
        elif ends_in_mid_line and not versions:
            lacks = "versions"
    elif ends_in_mid_line and last.group in ("apps", "batch") and b"image" not in last.text:
        lacks = "container image"
    if lacks:
        raise loader.Malformed(
            f"{last.place}: the stream ends inside {last.key}, which has no {lacks}; check that it was not cut off"
        )
