"""Calls the repo server on a client's behalf, with that client's metadata, deadline and cancellation."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import grpc

from cmp.clients.urls import Address
from cmp.commands.proxy.tls import Peer, Tls
from cmp.limits import MIB

# An error travels as metadata, and one from Helm can be far longer than gRPC allows by default.
METADATA_OPTIONS = [("grpc.max_metadata_size", 16 * MIB), ("grpc.absolute_max_metadata_size", 16 * MIB)]
_OPTIONS = [
    *METADATA_OPTIONS,
    ("grpc.max_receive_message_length", -1),  # the repo server has a limit of its own
    ("grpc.http2.bdp_probe", 0),  # it would widen the window until replies that nobody reads yet fit in whole
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
]
# gRPC gives a call with no deadline one that is too far away to pass on.
_FOR_EVER = 10**9


class Failed(Exception):
    """How a call ends if it does not succeed."""

    def __init__(self, code: grpc.StatusCode, details: str) -> None:
        self.code, self.details = code, details


class Upstream:
    def __init__(self, address: Address, tls: Tls | None) -> None:
        self._address, self._tls = address, tls
        self._lock = threading.Lock()
        self._channel: grpc.Channel | None = None if tls else grpc.insecure_channel(str(address), _OPTIONS)
        self._peer: Peer | None = None
        self._may_have_restarted = True

    def relay(
        self,
        method: str,
        requests: Iterator[bytes],
        context: grpc.ServicerContext,
        reading: AbstractContextManager[None] | None = None,
    ) -> Iterator[bytes]:
        """Pass the client's call on as bytes. On the wire every call is a stream, so this fits any method.

        `reading` is entered once the repo server starts to answer.
        """
        call = self._start(method, requests, context, _seconds_left(context))
        if headers := call.initial_metadata():
            context.send_initial_metadata(headers)
        try:
            with reading or nullcontext():
                yield from self._replies(call)
        finally:
            if call.done():
                context.set_trailing_metadata(call.trailing_metadata() or ())

    def ask(self, method: str, request: bytes, context: grpc.ServicerContext, seconds: float) -> bytes:
        """Make a call of our own, which ends with the client's at the latest."""
        [reply] = self._replies(self._start(method, iter([request]), context, seconds))
        return reply

    def _start(
        self, method: str, requests: Iterator[bytes], context: grpc.ServicerContext, seconds: float | None
    ) -> Any:
        stub: grpc.StreamStreamMultiCallable[bytes, bytes] = self._connected().stream_stream(method)
        call = stub(requests, timeout=seconds, metadata=context.invocation_metadata())
        when_ended(context, call.cancel)
        return call

    def _replies(self, call: Any) -> Iterator[bytes]:
        try:
            yield from call
        except grpc.RpcError:
            if call.code() is grpc.StatusCode.UNAVAILABLE:
                self._may_have_restarted = True
            raise Failed(call.code(), call.details() or "") from None

    def _connected(self) -> grpc.Channel:
        """The channel. A repo server that has restarted may have a new certificate, which takes a new one."""
        if self._tls and self._may_have_restarted:
            try:
                peer = self._tls.peer(*self._address)
            except OSError as error:
                details = f"crd-steward: cannot reach the repo server at {self._address}: {error.strerror or error}"
                raise Failed(grpc.StatusCode.UNAVAILABLE, details) from None
            with self._lock:
                if peer != self._peer:
                    options = [*_OPTIONS, ("grpc.ssl_target_name_override", peer.name)]
                    old, self._peer = self._channel, peer
                    self._channel = grpc.secure_channel(str(self._address), peer.credentials(), options)
                    if old:
                        old.close()
                self._may_have_restarted = False
        assert self._channel
        return self._channel


def when_ended(context: grpc.ServicerContext, cancel: Callable[[], Any]) -> None:
    """Call `cancel` once the client's call has ended, for whatever reason."""
    if not context.add_callback(cancel):
        cancel()


def _seconds_left(context: grpc.ServicerContext) -> float | None:
    seconds = context.time_remaining()
    return seconds if seconds < _FOR_EVER else None
