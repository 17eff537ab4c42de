"""Reads a stream of manifests into resources, and writes resources back as a stream.

Argo CD prunes whatever a render leaves out, so anything doubtful is refused and never skipped. What was read and not
edited comes out as it went in, separators included.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from cmp.errors import StewardError
from cmp.kube import fields
from cmp.kube.resource import NotAnObject, ParentList, Resource
from cmp.limits import MAX_INPUT_BYTES, MAX_OBJECT_BYTES, MAX_OBJECTS, MIB
from cmp.yamltext import loader, stream
from cmp.yamltext.encoding import check_characters, to_utf8

# Only a CRD above this size is taken on trust, and only in the parts that no rule reads.
_TRUSTED_CRD_BYTES = 16 * 1024
_SEPARATOR = b"---\n"


def read_manifests(data: bytes, origin: str, *, strict: bool = False) -> list[Resource]:
    """The objects in a stream, with Lists unpacked. `strict` parses every byte, large CRD schemas included."""
    if len(data) > MAX_INPUT_BYTES:
        raise StewardError(f"{origin} is larger than the limit of {MAX_INPUT_BYTES // MIB} MiB; split it")
    data = to_utf8(data, origin)
    _check_count(data.count(b"\n---") // 2, origin)  # Helm leaves an empty document for many a full one
    resources: list[Resource] = []
    for piece in stream.split(data, origin):
        if piece.text:
            resources += _read_piece(piece, origin, strict)
            _check_count(len(resources), origin)
        elif resources:
            resources[-1].after = piece.before
    return resources


def _check_count(objects: int, origin: str) -> None:
    if objects > MAX_OBJECTS:
        raise StewardError(f"{origin} holds more than the limit of {MAX_OBJECTS:,} objects; split it")


def _read_piece(piece: stream.Piece, origin: str, strict: bool) -> list[Resource]:
    if len(piece.text) > MAX_OBJECT_BYTES:
        raise StewardError(f"{origin}:{piece.line}: larger than the limit of {MAX_OBJECT_BYTES // MIB} MiB; split it")
    check_characters(piece.text, origin, piece.line)
    resource = Resource.from_text(piece.text, origin, piece.line)
    if strict:
        resource.load()
    elif not resource.is_crd or len(piece.text) < _TRUSTED_CRD_BYTES:
        resource.check_syntax()
    resources = list(_unpack(resource))
    parent = None if resources == [resource] else ParentList(piece.text, len(resources))
    for each in resources:
        _check_identity(each)
        each.parent_list = parent
    if resources:
        resources[0].before = piece.before
    return resources


def _is_list(resource: Resource) -> bool:
    """Whether Argo CD would unpack it: anything with a list of `items`, or a nameless List with `items: null`."""
    # An escape or a tag can spell the key without its letters.
    if not resource.kind or not any(map(resource.may_contain, (b"items", b"\\", b"!"))):
        return False
    if isinstance(resource.get("items"), list):
        return True
    return resource.kind.endswith("List") and not resource.name and resource.data.get("items", True) is None


def _unpack(resource: Resource) -> Iterator[Resource]:
    """The object, or a List's items. Argo CD unpacks one level, and its kubectl all the others."""
    if not _is_list(resource):
        yield resource
        return
    for number, item in enumerate(resource.get("items") or [], 1):
        if not isinstance(item, dict):
            raise NotAnObject(f"{resource.place}: item {number} of this {resource.kind} is no mapping; remove it")
        yield from _unpack(Resource.from_object(item, resource.origin, resource.line))


def _check_identity(resource: Resource) -> None:
    present = {"apiVersion": resource.api_version, "kind": resource.kind}
    # Kustomize's own files have no name, and Argo CD passes them on as they are.
    if not resource.group.endswith("config.k8s.io"):
        present["metadata.name"] = resource.name
    if missing := [field for field, value in present.items() if not value]:
        raise NotAnObject(
            f"{resource.place}: not a Kubernetes object, as it lacks {', '.join(missing)}; "
            "complete or remove this document, and check that the text was not cut off"
        )


def check_not_cut_off(last: Resource) -> None:
    """Refuse the last object of a pipe if it lacks what its kind requires. YAML can be cut anywhere and still parse.

    This is a guess, so it is not for a file, nor for the output of a program whose exit status is known.
    """
    if last.after or last.parent_list or _is_closed(last):
        return
    ends_in_mid_line = not last.text.endswith(b"\n")
    lacks = ""
    if last.is_crd:
        versions = fields.mappings(last.load(), "spec", "versions")
        if versions and ("schema" in versions[-1] or ends_in_mid_line) and not {"served", "storage"} <= {*versions[-1]}:
            lacks = "'served' or 'storage' in its last version"
        elif ends_in_mid_line and not versions:
            lacks = "versions"
    elif ends_in_mid_line and last.group in ("apps", "batch") and b"image" not in last.text:
        lacks = "" if b"ServerSideApply=true" in last.text else "container image"  # such an object may be partial
    if lacks:
        raise loader.Malformed(
            f"{last.place}: the stream ends inside {last.key}, which has no {lacks}; check that it was not cut off"
        )


def _is_closed(resource: Resource) -> bool:
    """Whether it is JSON or flow style, which does not parse without its closing brace."""
    return resource.text.lstrip().startswith(b"{")


def write_manifests(resources: Iterable[Resource]) -> bytes:
    """The resources as one YAML stream."""
    parts: list[bytes] = []
    count = 0
    for before, text, after in _pieces(resources):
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


def _pieces(resources: Iterable[Resource]) -> Iterator[tuple[bytes, bytes, bytes]]:
    for _, grouped in groupby(resources, key=lambda resource: id(resource.parent_list)):
        run = list(grouped)
        parent = run[0].parent_list
        if parent and parent.size == len(run):
            yield run[0].before, parent.text, run[-1].after
        else:
            yield from ((resource.before, resource.text, resource.after) for resource in run)
