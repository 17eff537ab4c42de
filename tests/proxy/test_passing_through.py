"""What the proxy does not rewrite, it passes on as it came."""

import queue
import threading

import grpc
import pytest

from tests.harness.parts import PLUGIN, config_map, resource
from tests.harness.repo_server import GENERATE, SERVICE, TIMEOUT, decode, objects_of
from tests.proxy.scripted import SHOP, reply, request

FUTURE = "/repository.Future/Method"
both_paths = pytest.mark.parametrize("method", [GENERATE, FUTURE])


def test_renders_that_are_not_its_business_are_the_same_bytes(scripted, start_proxy):
    proxy = start_proxy(scripted, 'proxy: {apps: [shop, "team/*", "legacy-*"], except: [legacy-b*]}')
    summary = resource("v1", "ConfigMap", "crd-steward-shop", labels={"app.kubernetes.io/managed-by": "crd-steward"})

    def is_same(asked: bytes, answered: bytes) -> bool:
        seen = scripted.answer(GENERATE, answered)
        result = proxy.call(asked)
        assert seen == [asked]
        return result == answered

    for name in ("other", "legacy-billing", "elsewhere_games", ""):
        assert is_same(request(name), reply(SHOP)), name
    for name in ("shop", "legacy-app", "team_games"):
        assert not is_same(request(name), reply(SHOP)), name
    assert is_same(request(), reply([], {2: "a field before the revision"}))
    assert is_same(request(), reply([config_map("needs-nothing")]))
    assert is_same(request(plugin=PLUGIN), reply(SHOP))
    assert is_same(request(), reply([*SHOP, summary], {6: "Plugin"}))
    # Our label in a directory is only a label, and no way around the policy.
    assert not is_same(request(), reply([*SHOP, summary]))


def test_with_no_policy_it_selects_nothing(scripted, start_proxy):
    assert start_proxy(scripted, env={"CMP_POLICY": ""}).call(request()) == reply(SHOP)


def test_a_rewrite_keeps_unknown_fields_and_the_text_of_all_that_it_does_not_edit(scripted, start_proxy):
    odd = b'{"apiVersion":"v1","data":{"a":"\\u003c\\u0026"},"kind":"Secret","metadata":{"name":"a"},"n":1.0e+21}'
    crd = decode(reply(SHOP), 1)[0][:-1] + b',"zz":[123456789012345678901234567890,"\\u003e"]}'
    scripted.answer(GENERATE, reply([], {1: [crd, odd], 8: ["helm", "template"], 99: "future", 100: 7}))

    result = start_proxy(scripted).call(request(more={98: "future"}))

    assert [decode(result, number) for number in (8, 99, 100)] == [[b"helm", b"template"], [b"future"], [7]]
    assert "Prune=false" in str(objects_of(result)[0]["metadata"])
    assert decode(result, 1)[0].endswith(crd[crd.index(b',"spec"') :])
    assert decode(result, 1)[1] == odd


@both_paths
def test_metadata_and_the_deadline_go_both_ways(method, scripted, start_proxy):
    seen = {}

    def answer(requests, context):
        seen.update(context.invocation_metadata(), seconds=context.time_remaining(), requests=list(requests))
        context.send_initial_metadata([("first", "1")])
        context.set_trailing_metadata([("last-bin", b"\0\xff")])
        yield reply(SHOP)

    scripted.methods[method] = answer
    with start_proxy(scripted).channel() as channel:
        _, call = channel.unary_unary(method).with_call(request("a"), 500, [("traceparent", "00-1")])
        assert (seen["traceparent"], seen["requests"]) == ("00-1", [request("a")])
        assert 400 < seen["seconds"] < 510
        assert dict(call.initial_metadata())["first"] == "1"
        assert dict(call.trailing_metadata())["last-bin"] == b"\0\xff"
        channel.unary_unary(method).future(request("a")).result(TIMEOUT)
        assert seen["seconds"] > 10**9


@both_paths
def test_an_error_keeps_its_code_and_all_its_words(method, scripted, start_proxy):
    words = "helm template " + "--api-versions é/v1 " * 10_000
    scripted.methods[method] = lambda _, context: context.abort(grpc.StatusCode.NOT_FOUND, words)
    proxy = start_proxy(scripted)
    assert proxy.refusal(request(), method=method) == ("NOT_FOUND", words)
    assert "api-versions" not in str(proxy.logged())


def test_a_refusal_that_comes_in_mid_upload_is_not_masked(scripted, start_proxy):
    proxy, method = start_proxy(scripted), f"{SERVICE}/GenerateManifestWithFiles"
    scripted.methods[method] = lambda _, context: context.abort(grpc.StatusCode.OUT_OF_RANGE, "too large")
    with proxy.channel() as channel:
        for _ in range(20):
            call = channel.stream_unary(method).future(iter([bytes(100_000)] * 50), TIMEOUT)
            assert (call.code().name, call.details()) == ("OUT_OF_RANGE", "too large")
    assert proxy.refusal(b"", method=FUTURE)[0] == "UNIMPLEMENTED"


def test_a_stream_flows_both_ways_at_once_and_may_be_large(scripted, start_proxy):
    scripted.methods[FUTURE] = lambda requests, _: (each[::-1] for each in requests)
    outgoing = queue.Queue()
    with start_proxy(scripted).channel() as channel:
        replies = channel.stream_stream(FUTURE)(iter(outgoing.get, None), TIMEOUT)
        for message in (b"ab", b"", b"xyz" * 5_000_000):
            outgoing.put(message)
            assert next(replies) == message[::-1]
        outgoing.put(None)
        assert list(replies) == []


@both_paths
def test_a_cancelled_call_is_cancelled_upstream(method, scripted, start_proxy):
    started, ended = threading.Event(), threading.Event()

    def hang(_, context):
        context.add_callback(ended.set)
        started.set()
        ended.wait(TIMEOUT)
        return iter(())

    scripted.methods[method] = hang
    with start_proxy(scripted).channel() as channel:
        call = channel.unary_unary(method).future(request())
        assert started.wait(TIMEOUT)
        call.cancel()
        assert ended.wait(TIMEOUT / 2)
