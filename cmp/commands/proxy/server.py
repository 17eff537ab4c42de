"""The gRPC server, from its start to its drain. It knows one method, and passes every other on as bytes."""

import contextlib
import ctypes
import platform
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from cmp import __version__
from cmp.clients.probes import serve_probes
from cmp.clients.signals import stop_requested
from cmp.clients.urls import Address
from cmp.commands.proxy.messages import GENERATE_MANIFEST
from cmp.commands.proxy.policy_file import PolicyFile
from cmp.commands.proxy.renders import Renders
from cmp.commands.proxy.telemetry import CALL_SECONDS, CALLS
from cmp.commands.proxy.tls import Tls
from cmp.commands.proxy.upstream import METADATA_OPTIONS, Failed, Upstream
from cmp.errors import StewardError, internal_error
from cmp.limits import MIB
from cmp.output.log import log

# Each call in progress has a thread, which mostly waits for the repo server. Any more calls queue.
_MOST_CALLS = 1000
# A client chooses the method's name, and each one becomes a series in Prometheus.
_MOST_METHODS = 64
# The kubelet kills a pod 30 seconds after SIGTERM, unless the pod says otherwise.
_DRAIN_SECONDS = 25
_RELOAD_SECONDS = 2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class Settings(NamedTuple):
    listen: Address
    upstream: Address
    metrics: Address | None
    tls: Tls | None
    policy: Path | None
    largest_request: int


def serve(settings: Settings) -> None:
    """Serve until a signal comes, then finish the calls in progress."""
    _reuse_one_heap()
    policy, upstream = PolicyFile(settings.policy), Upstream(settings.upstream, settings.tls)
    options = [
        *METADATA_OPTIONS,
        ("grpc.max_receive_message_length", settings.largest_request),
        ("grpc.so_reuseport", 0),
    ]
    handler = _Handler(upstream, Renders(upstream, policy))
    server = grpc.server(ThreadPoolExecutor(_MOST_CALLS), [handler], options=options)
    try:
        if settings.tls:
            server.add_secure_port(str(settings.listen), settings.tls.server_credentials())
        else:
            server.add_insecure_port(str(settings.listen))
    except RuntimeError:
        raise StewardError(f"cannot listen on {settings.listen}; check --listen, and that the port is free") from None
    stopping = stop_requested()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the policy reloads without it
    server.start()
    if settings.metrics:
        # Readiness depends on neither the policy nor the repo server. An unready container takes its whole pod out of
        # every Service, and a render that fails with its cause says more than a refused connection.
        serve_probes(settings.metrics, lambda: not stopping.is_set())
    tls = "off" if not settings.tls else "mutual" if settings.tls.is_mutual else "on"
    log(
        "info", "listening", address=str(settings.listen), upstream=str(settings.upstream), tls=tls, version=__version__
    )

    while not stopping.wait(_RELOAD_SECONDS):
        policy.reload()  # each render does too, but a broken edit should be heard of before the next one
    log("info", "draining")
    server.stop(_DRAIN_SECONDS).wait()
    log("info", "stopped")


def _reuse_one_heap() -> None:
    """Have all threads share a heap, which keeps room for the next large reply.

    By default glibc gives threads heaps of their own, each as large as the largest reply that it has held. It also
    hands a reply's pages back to the kernel, and getting them again is a third of the time that we add to a call.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_M_ARENA_MAX: 1, _M_MMAP_THRESHOLD: 16 * MIB, _M_TRIM_THRESHOLD: 32 * MIB}.items():
            ctypes.CDLL(None).mallopt(option, value)


class _Handler(grpc.GenericRpcHandler):
    def __init__(self, upstream: Upstream, renders: Renders) -> None:
        self._upstream, self._renders = upstream, renders
        self._methods = {GENERATE_MANIFEST}

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any]":
        method = handler_call_details.method

        def render(request: bytes, context: grpc.ServicerContext) -> bytes:
            with self._accounted(method, context):
                return self._renders.answer(request, context)

        def relay(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            with self._accounted(method, context):
                yield from self._upstream.relay(method, requests, context)

        if method == GENERATE_MANIFEST:
            return grpc.unary_unary_rpc_method_handler(render)
        return grpc.stream_stream_rpc_method_handler(relay)

    @contextlib.contextmanager
    def _accounted(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        """Count and time a call, and turn its failure into its status."""
        start, code, details = time.monotonic(), grpc.StatusCode.CANCELLED, ""
        try:
            yield
            code = grpc.StatusCode.OK
        except Failed as failure:
            code, details = failure.code, failure.details
        except Exception as error:
            if context.is_active():
                code, details = grpc.StatusCode.INTERNAL, f"crd-steward: {internal_error(error)}"
        finally:
            if code is not grpc.StatusCode.UNIMPLEMENTED and len(self._methods) < _MOST_METHODS:
                self._methods.add(method)
            name = method.rpartition("/")[2] if method in self._methods else "other"
            CALLS.labels(name, code.name).inc()
            CALL_SECONDS.labels(name).observe(time.monotonic() - start)
        if code is not grpc.StatusCode.OK:
            # The repo server's own words can quote a Secret, and are in its log already.
            log("warning", "a call failed", method=name, code=code.name)
            context.abort(code, details)
