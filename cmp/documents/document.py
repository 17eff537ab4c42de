"""One Kubernetes object, kept as its text. Most of a render is CRD schemas that no rule reads, so parsing waits."""

import sys
from typing import Any, NamedTuple

from cmp.documents import emitter, fields, loader
from cmp.documents.outline import Outline, Unclear
from cmp.errors import StewardError

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
NAMESPACE = ("", "Namespace")

# Below this size one parse costs less than an outline and a parse of each part.
_SMALL = 600


class NotAnObject(StewardError):
    """Valid YAML that is no Kubernetes object."""


class Key(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class Bundle(NamedTuple):
    """The List that an object was unpacked from, which is written back as it was if none of its items changes."""

    text: bytes
    size: int


class Document:
    """Immutable: an edit makes a new one. Documents compare by identity, so that they can be keys of a graph."""

    __slots__ = (
        "_data",
        "_outline",
        "_parts",
        "after",
        "api_version",
        "before",
        "bundle",
        "key",
        "line",
        "metadata",
        "origin",
        "text",
    )

    def __init__(self, text: bytes, origin: str = "", line: int = 1, data: Any = None) -> None:
        self.text = text
        self.origin = origin
        self.line = line
        # The separators and empty documents around the object.
        self.before = self.after = b""
        self.bundle: Bundle | None = None
        self._data = data
        self._outline: Outline | None = None
        self._parts: dict[tuple[str, ...], Any] | None = None
        api_version, kind, metadata = self._head()
        self.metadata: dict[str, Any] = metadata if isinstance(metadata, dict) else {}
        self.api_version = sys.intern(fields.string(api_version))
        self.key = Key(
            sys.intern(self.api_version.rpartition("/")[0]),
            sys.intern(fields.string(kind)),
            sys.intern(fields.string(metadata, "namespace")),
            fields.string(metadata, "name") or fields.string(metadata, "generateName"),
        )

    @classmethod
    def from_object(cls, data: dict[str, Any], origin: str = "") -> "Document":
        return cls(emitter.dump(data), origin, data=data)

    def with_text(self, text: bytes) -> "Document":
        edited = Document(text, self.origin, self.line)
        edited.before, edited.after = self.before, self.after
        return edited

    def with_marks(self, text: bytes, metadata: dict[str, Any]) -> "Document":
        """As `with_text`, for a text that differs in labels and annotations alone, so that nothing is parsed again."""
        edited = object.__new__(Document)
        for name in self.__slots__:
            setattr(edited, name, getattr(self, name))
        edited.text, edited.metadata = text, metadata
        edited._data = edited._outline = edited.bundle = None
        return edited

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
    def group_kind(self) -> tuple[str, str]:
        return self.key[:2]

    @property
    def namespace(self) -> str:
        return self.key.namespace

    @property
    def name(self) -> str:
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
    def place(self) -> str:
        return f"{self.origin}:{self.line}"

    @property
    def data(self) -> dict[str, Any]:
        """The whole object. It is shared between callers, so copy it before changing it."""
        if self._data is None:
            self._data = self.parse()
        data: dict[str, Any] = self._data
        return data

    def parse(self) -> dict[str, Any]:
        """The whole object, parsed afresh and not kept."""
        values = loader.parse(self.text, self.origin, self.line)
        if len(values) > 1:
            raise loader.Malformed(f"{self.place}: a second document starts without a line of its own; use '---'")
        if not values or not isinstance(values[0], dict):
            raise NotAnObject(f"{self.place}: not a Kubernetes object, as it is no mapping; remove this document")
        return values[0]

    def check_syntax(self) -> None:
        if len(self.text) >= _SMALL:  # a small one was parsed whole for its metadata
            loader.check_syntax(self.text, self.origin, self.line)

    def get(self, *path: str) -> Any:
        """The value at `path`, or None. Only that part of the text is parsed."""
        if self._data is not None:
            return fields.dig(self._data, *path)
        if len(self.text) < _SMALL:
            return fields.dig(self.parse(), *path)
        if path[0] == "metadata":
            return fields.dig(self.metadata, *path[1:])
        self._parts = self._parts or {}
        if path not in self._parts:
            self._parts[path] = self._parse_part(path)
        return self._parts[path]

    def _parse_part(self, path: tuple[str, ...]) -> Any:
        for depth in range(len(path), 0, -1):
            try:
                entry = self.outline().entry(path[:depth])
                if entry is None:
                    return None
                return fields.dig(loader.parse(self.text[entry.start : entry.end], "")[0], *path[depth - 1 :])
            except (Unclear, loader.Malformed):
                continue
        return fields.dig(self.data, *path)

    def outline(self) -> Outline:
        outline = self._outline or Outline(self.text)
        if len(self.text) >= _SMALL:  # for a small text, keeping it costs more than making it again
            self._outline = outline
        return outline

    def _head(self) -> list[Any]:
        names = ("apiVersion", "kind", "metadata")
        if self._data is None and len(self.text) >= _SMALL:
            try:
                entries = self.outline().entries(())
                head = b"".join(self.text[at.start : at.end] for name, at in entries.items() if name in names)
                return [fields.dig(part, name) for part in loader.parse(head, "") or [None] for name in names]
            except (Unclear, loader.Malformed):
                pass
        data = self._data or self.parse()
        return [data.get(name) for name in names]
