"""Remembers results up to a size, as Argo CD asks for the same render at every refresh and every step of a sync."""

import pickle
import threading
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import TypeVar

from cachetools import LRUCache

from cmp.commands.proxy.telemetry import MEMO_BYTES, MEMO_LOOKUPS

T = TypeVar("T")

# About what a key and its place in the cache take.
_OVERHEAD = 300


class Memo:
    """Results are kept pickled, so that their size is known. A failure is not kept."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._results: LRUCache[bytes, bytes] = LRUCache(size, lambda result: len(result) + _OVERHEAD)

    def get(self, inputs: Iterable[bytes], compute: Callable[[], T]) -> T:
        """The result for these inputs, of which only a digest is kept."""
        digest = sha256()
        for part in inputs:
            digest.update(len(part).to_bytes(8))
            digest.update(part)
        with self._lock:
            known = self._results.get(digest.digest())
        MEMO_LOOKUPS.labels(self._name, "hit" if known else "miss").inc()
        result: T = pickle.loads(known) if known else compute()
        if not known and len(pickled := pickle.dumps(result)) < self._results.maxsize / 4:
            with self._lock:
                self._results[digest.digest()] = pickled
                MEMO_BYTES.labels(self._name).set(self._results.currsize)
        return result
