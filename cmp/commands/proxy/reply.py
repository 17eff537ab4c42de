"""The repo server's reply to GenerateManifest, as bytes that are parsed only as far as the proxy needs."""

import functools
import zlib
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from cmp.commands.proxy.messages import ManifestResponse
from cmp.commands.proxy.splices import Splice


class Outline(NamedTuple):
    """`digest` stands for the manifests, and `rest` is all other fields."""

    digest: bytes
    rest: bytes
    is_empty: bool
    revision: str
    source_type: str


class Reply:
    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self._data, self._is_compressed = data, False

    def compress(self) -> None:
        """Trade time for memory: from now on each read of `data` decompresses it."""
        self._data, self._is_compressed = zlib.compress(self.data, level=1), True

    @property
    def data(self) -> bytes:
        return zlib.decompress(self._data, bufsize=self.size) if self._is_compressed else self._data

    @functools.cached_property
    def outline(self) -> Outline:
        data = self.data
        response = ManifestResponse.FromString(data)
        is_empty = not response.manifests
        response.ClearField("manifests")
        rest = response.SerializeToString()
        # In the order that Argo CD writes fields this leaves out the revision, so that a new commit can hit the memo.
        manifests = memoryview(data)[: self.size - len(rest) if data.endswith(rest) else None]
        return Outline(sha256(manifests).digest(), rest, is_empty, response.revision, response.sourceType)

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The reply with other manifests. Two protobuf messages in a row are read as one."""
        view = memoryview(self.data)
        return b"".join([*(view[each] if isinstance(each, slice) else each for each in splices), self.outline.rest])
