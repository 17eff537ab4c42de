"""One Kubernetes object, backed by its YAML text or by a dict.

Most of a render is CRD schemas that nothing reads, so text is parsed only where a field is asked for. Live objects and
JSON are dicts already, and never go through the YAML reader.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from cmp.errors import StewardError
from cmp.kube import fields
from cmp.yamltext import emitter, loader, splice
from cmp.yamltext.outline import Outline, Unclear
from cmp.yamltext.patches import Operation, patched

GroupKind = tuple[str, str]

CRD_KIND = "CustomResourceDefinition"
CRD: GroupKind = ("apiextensions.k8s.io", CRD_KIND)
NAMESPACE: GroupKind = ("", "Namespace")

# Below this size one parse costs less than an outline and a parse of each part.
_SMALL = 600
_HEAD = ("apiVersion", "kind", "metadata")


class NotAnObject(StewardError):
    """Valid YAML that is no Kubernetes object."""


class ResourceKey(NamedTuple):
    """What identifies an object in a cluster."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class ParentList(NamedTuple):
    """The `List` that an object was unpacked from. It is written back as it was if none of its items changes."""

    text: bytes
    size: int


class Resource:
    """A Kubernetes object. Build one with `from_text` or `from_object`.

    It is immutable: `patched` returns a new one. Resources compare by identity, so they can be the nodes of a graph.

    >>> web = Resource.from_object({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}})
    >>> web.group_kind, str(web.key), web.get("spec", "replicas")
    (('apps', 'Deployment'), 'Deployment/web', None)
    """

    __slots__ = (
        "_data",
        "_outline",
        "_parts",
        "_text",
        "after",
        "api_version",
        "before",
        "is_text",
        "key",
        "line",
        "metadata",
        "origin",
        "parent_list",
    )

    def __init__(self, text: bytes, data: dict[str, Any] | None, origin: str, line: int) -> None:
        self.is_text = data is None
        self.origin = origin
        self.line = line
        # The separators and empty documents around the object in its stream.
        self.before = self.after = b""
        self.parent_list: ParentList | None = None
        self._text = text
        self._data = data
        self._outline: Outline | None = None
        self._parts: dict[tuple[str, ...], Any] | None = None
        api_version, kind, metadata = map(self._head().get, _HEAD)
        self.metadata: dict[str, Any] = metadata if isinstance(metadata, dict) else {}
        self.api_version = sys.intern(fields.string(api_version))
        self.key = ResourceKey(
            sys.intern(self.api_version.rpartition("/")[0]),
            sys.intern(fields.string(kind)),
            sys.intern(fields.string(metadata, "namespace")),
            fields.string(metadata, "name") or fields.string(metadata, "generateName"),
        )

    @classmethod
    def from_text(cls, text: bytes, origin: str = "", line: int = 1) -> "Resource":
        """Wrap one YAML document. For a stream of them, use `manifests.read_manifests`."""
        return cls(text, None, origin, line)

    @classmethod
    def from_object(cls, data: dict[str, Any], origin: str = "", line: int = 1) -> "Resource":
        """Wrap a dict, which is not copied and must not change afterwards."""
        return cls(b"", data, origin, line)

    def __repr__(self) -> str:
        return f"<{self.key}>"

    @property
    def group(self) -> str:
        return self.key.group

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def kind(self) -> str:
        return self.key.kind

    @property
    def group_kind(self) -> GroupKind:
        return self.key[:2]

    @property
    def namespace(self) -> str:
        return self.key.namespace

    @property
    def name(self) -> str:
        """Its name, or its `generateName` if it has none."""
        return self.key.name

    @property
    def is_crd(self) -> bool:
        return self.key[:2] == CRD

    @property
    def is_namespace(self) -> bool:
        return self.key[:2] == NAMESPACE

    @property
    def labels(self) -> dict[str, Any]:
        return fields.mapping(self.metadata, "labels")

    @property
    def annotations(self) -> dict[str, Any]:
        found = self.metadata.get("annotations")  # read a dozen times for each object, so spelled out
        return found if type(found) is dict else {}

    @property
    def owner_references(self) -> list[str]:
        """Each owner as `Kind/name`."""
        owners = fields.mappings(self.metadata, "ownerReferences")
        return [f"{fields.string(owner, 'kind')}/{fields.string(owner, 'name')}" for owner in owners]

    @property
    def subject(self) -> str:
        """How a finding names it: a CRD by its name alone, anything else as `Kind/namespace/name`."""
        return self.name if self.is_crd else str(self.key)

    @property
    def place(self) -> str:
        return f"{self.origin}:{self.line}"

    @property
    def text(self) -> bytes:
        """The object as YAML: the text that it came as, or its dict written out."""
        if not self._text and not self.is_text:
            self._text = emitter.dump(self._data)
        return self._text

    @property
    def data(self) -> dict[str, Any]:
        """The whole object, kept for the next caller. Copy it before changing it."""
        if self._data is None:
            self._data = self.load()
        return self._data

    def load(self) -> dict[str, Any]:
        """As `data`, but a parse is not kept, which saves memory when many objects are each read once."""
        if self._data is not None:
            return self._data
        values = loader.parse(self._text, self.origin, self.line)
        if len(values) > 1:
            raise loader.Malformed(f"{self.place}: a second document starts without a line of its own; use '---'")
        if not values or not isinstance(values[0], dict):
            raise NotAnObject(f"{self.place}: not a Kubernetes object, as it is no mapping; remove this document")
        return values[0]

    def get(self, *path: str) -> Any:
        """The value at `path`, or None. Only that part of the text is parsed."""
        if self._data is not None:
            return fields.dig(self._data, *path)
        if path[0] == "metadata":
            return fields.dig(self.metadata, *path[1:])
        self._parts = self._parts or {}
        if path not in self._parts:
            self._parts[path] = self._parse_part(path)
        return self._parts[path]

    def may_contain(self, word: bytes) -> bool:
        """False only if `word` is nowhere in the object. It lets a caller skip a parse."""
        return not self.is_text or word in self._text

    def is_same_text(self, other: "Resource") -> bool:
        """Whether the two were given as the same text. It lets a caller skip a comparison."""
        return self.is_text and other.is_text and self._text == other._text

    def check_syntax(self) -> None:
        """Raise if any part of the text is not YAML."""
        if self.is_text and len(self._text) >= _SMALL:  # a small one was parsed whole for its metadata
            loader.check_syntax(self._text, self.origin, self.line)

    def patched(self, patch: Sequence[Operation]) -> "Resource":
        """The object after an RFC 6902 patch. Text that the patch does not touch stays byte for byte."""
        if not patch:
            return self
        if not self.is_text:
            data = self._data
            for operation in patch:
                data = patched(data, operation)
            if not isinstance(data, dict):
                raise NotAnObject(f"{self.place}: not a Kubernetes object, as it is no mapping")
            return self if data is self._data else self._in_its_place(Resource(b"", data, self.origin, self.line))
        if edited := splice.patch_metadata(self._get_outline, self.metadata, patch):
            return self._with_metadata(*edited)
        text = splice.patch_text(self._text, patch, self.origin, self.line)
        return self if text == self._text else self.with_text(text)

    def with_text(self, text: bytes) -> "Resource":
        """Another text, in this object's place in its stream."""
        return self._in_its_place(Resource(text, None, self.origin, self.line))

    def _in_its_place(self, edited: "Resource") -> "Resource":
        edited.before, edited.after = self.before, self.after
        return edited

    def _with_metadata(self, outline: Outline, metadata: dict[str, Any]) -> "Resource":
        """As `with_text`, when only labels and annotations differ, so that nothing is parsed again."""
        edited = object.__new__(Resource)
        for name in self.__slots__:
            setattr(edited, name, getattr(self, name))
        edited._text, edited.metadata = outline.text, metadata
        edited._outline = self._outline and outline
        edited._data = edited.parent_list = None
        return edited

    def _head(self) -> dict[str, Any]:
        if self.is_text and len(self._text) >= _SMALL:
            try:
                return self._get_outline().parse_entries(_HEAD)
            except (Unclear, loader.Malformed):
                pass
        return self.load()

    def _parse_part(self, path: tuple[str, ...]) -> Any:
        if len(self._text) < _SMALL:
            return fields.dig(self.load(), *path)
        for depth in range(len(path), 0, -1):
            try:
                return fields.dig(self._get_outline().parse_entry(path[:depth]), *path[depth - 1 :])
            except (Unclear, loader.Malformed):
                continue
        return fields.dig(self.data, *path)

    def _get_outline(self) -> Outline:
        outline = self._outline or Outline(self._text)
        if len(self._text) >= _SMALL:  # for a small text, keeping it costs more than making it again
            self._outline = outline
        return outline
