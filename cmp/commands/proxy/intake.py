"""Receives the repo server's renders, and keeps those in progress from filling the proxy's memory.

After a push Argo CD asks for many at once, and they arrive much faster than they can be rewritten.
"""

import contextlib
import threading
from collections.abc import Iterator

import grpc

from cmp.commands.proxy.messages import GENERATE_MANIFEST
from cmp.commands.proxy.reply import Reply
from cmp.commands.proxy.upstream import Upstream, when_ended
from cmp.limits import MIB

_READ_AT_ONCE = 2
# Reading takes milliseconds. A reply that stalls halfway must not stop all others.
_PATIENCE_SECONDS = 5
_MOST_UNCOMPRESSED = 16 * MIB


class Intake:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._readers = threading.Semaphore(_READ_AT_ONCE)
        self._lock = threading.Lock()
        self._uncompressed = 0

    def render(self, request: bytes, context: grpc.ServicerContext) -> Reply:
        replies = self._upstream.relay(GENERATE_MANIFEST, iter([request]), context, self._turn())
        [reply] = (self._held(Reply(data), context) for data in replies)
        return reply

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Until a reply's turn comes, HTTP/2's flow control leaves it with the repo server."""
        is_acquired = self._readers.acquire(timeout=_PATIENCE_SECONDS)
        try:
            yield
        finally:
            if is_acquired:
                self._readers.release()

    def _held(self, reply: Reply, context: grpc.ServicerContext) -> Reply:
        """Count the reply until its call ends, or compress it if the others have taken the room."""
        if self._uncompressed > _MOST_UNCOMPRESSED:
            reply.compress()
        else:
            size = reply.size
            self._count(size)
            when_ended(context, lambda: self._count(-size))
        return reply

    def _count(self, size: int) -> None:
        with self._lock:
            self._uncompressed += size
