"""The proxy as an operator meets it: its policy, its failures, its probes and log, and its end."""

import contextlib
import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from cmp.commands.proxy.messages import GitFilesRequest
from tests.harness.parts import crd, resource
from tests.harness.processes import wait_for
from tests.harness.proxy import EVERY_APP
from tests.harness.repo_server import GENERATE, TIMEOUT, decode, objects_of
from tests.proxy.scripted import COMMIT, GET_FILES, SHOP, WIDGETS, reply, request

STRIPS = "strip: auto\nowners: [{crds: ['*.example.com'], app: platform}]\n"
OBSERVES = 'proxy: {apps: ["*"], mode: observe}\n'


def kinds(proxy, name="shop") -> list[str]:
    return [item["kind"] for item in objects_of(proxy.call(request(name)))]


def worker_for_large_renders(proxy) -> int:
    """The one that has read the most."""
    return max(proxy.workers(), key=lambda pid: int(Path(f"/proc/{pid}/io").read_text().split()[1]))


def test_the_policy_is_reloaded_and_a_broken_edit_keeps_the_last_good_one(scripted, start_proxy):
    proxy = start_proxy(scripted)
    assert WIDGETS["kind"] in kinds(proxy)
    proxy.write_policy(EVERY_APP + STRIPS)
    assert WIDGETS["kind"] not in kinds(proxy)

    proxy.write_policy("proxy: {aps: []}")
    [line] = wait_for(lambda: proxy.logged("the last good one stays"), "a complaint with no call made")
    assert line["level"] == "error"
    assert "policy.yaml:2: proxy.aps: unknown key 'aps'; did you mean 'apps'?" in line["error"]
    for damage in (lambda: None, lambda: proxy.policy.write_text(""), proxy.policy.unlink):
        damage()
        assert WIDGETS["kind"] not in kinds(proxy)
        assert proxy.metric("policy_valid") == 0

    proxy.write_policy("")
    assert proxy.call(request()) == reply(SHOP)
    assert proxy.metric("policy_valid") == 1


def test_started_with_a_broken_policy_renders_fail_and_all_else_works(scripted, start_proxy):
    proxy = start_proxy(scripted, "proxy: [")
    code, words = proxy.refusal(request())
    assert code == "FAILED_PRECONDITION" and "the administrator's policy is broken" in words
    assert (proxy.call(b"", GET_FILES), proxy.get("/readyz")[0], proxy.get("/healthz")[0]) == (b"", 200, 200)
    proxy.write_policy(EVERY_APP + STRIPS)
    assert WIDGETS["kind"] not in kinds(proxy)


def test_a_repository_cannot_switch_the_proxy_or_overrule_the_administrator(scripted, start_proxy):
    own = "version: 1\nproxy: {apps: [other], mode: observe}\nowners: [{crds: [widgets.example.com], app: shop}]"
    scripted.serve_files({".cmp.yaml": own})
    proxy = start_proxy(scripted, "proxy: {apps: [shop]}\n" + STRIPS)
    assert WIDGETS["kind"] not in kinds(proxy)
    assert proxy.call(request("other")) == reply(SHOP)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"app/.cmp.yaml": "version: 1\nowner: []"}, "crd-steward: app/.cmp.yaml:2: owner: unknown key"),
        ({"app/.cmp.yml": "version: 1"}, "app/.cmp.yml would be ignored"),
        ({"app/.cmp.yaml": "unowned: fail"}, "no rule names widgets.example.com"),
        ({"app/.cmp.yaml": "apps: {shop: {crdSources: [{path: ../../crds}]}}"}, "is outside the repository"),
        (
            {"app/.cmp.yaml": f"apps: {{shop: {{crdSources: [{{url: 'http://127.0.0.1:1/a', sha256: {'a' * 64}}}]}}}}"},
            "is not on the sidecar's allow-list",
        ),
    ],
)
def test_a_failed_rewrite_fails_that_app_alone_with_its_cause(files, cause, scripted, start_proxy):
    scripted.serve_files(files)
    proxy = start_proxy(scripted)
    code, words = proxy.refusal(request())
    assert code == "FAILED_PRECONDITION" and cause in words
    assert objects_of(proxy.call(request("games", path="games")))
    assert proxy.metric("renders_total", outcome="failed") == 1


def test_a_policy_that_cannot_be_fetched_is_not_taken_for_none(scripted, start_proxy):
    words = "cannot fetch https://me:hunter2@git.example.com"
    scripted.methods[GET_FILES] = lambda _, context: context.abort(grpc.StatusCode.UNAVAILABLE, words)
    assert start_proxy(scripted).refusal(request()) == (
        "UNAVAILABLE",
        "crd-steward: cannot read the policy from Git: cannot fetch https://git.example.com",
    )


def test_a_render_with_nothing_left_fails_until_the_policy_allows_it(scripted, start_proxy):
    scripted.answer(GENERATE, reply([WIDGETS]))
    proxy = start_proxy(scripted, EVERY_APP + STRIPS)
    assert "allowEmpty in the policy" in proxy.refusal(request())[1]
    proxy.write_policy(EVERY_APP + STRIPS + "apps: {shop: {allowEmpty: true}}")
    assert kinds(proxy) == []


def test_observing_changes_nothing_and_reports_each_result_once(scripted, start_proxy):
    render = reply([*SHOP, resource("typo.test/v1", "Thing", "a")])
    scripted.answer(GENERATE, render)
    proxy = start_proxy(scripted, OBSERVES + STRIPS)
    wait_for(lambda: proxy.call(request()) == render and proxy.logged("would rewrite"), "a report")
    assert proxy.call(request()) == render

    [line] = proxy.logged("would rewrite")
    assert (line["app"], line["revision"]) == ("shop", COMMIT)
    assert {"name": "widgets.example.com", "owner": "platform", "action": "stripped"} in line["crds"]
    summary = "ConfigMap/operator-system/crd-steward-shop"
    assert [each["object"] for each in line["added"]] == [f"{summary}.gate", summary]
    assert proxy.metric("findings_total", rule="unknown-kind") == 2

    proxy.write_policy(OBSERVES + "unowned: fail")
    assert proxy.call(request()) == render
    assert "no rule names" in proxy.logged("the rewrite failed")[-1]["error"]


def test_a_repeated_render_is_rewritten_once_and_its_policy_fetched_once_for_each_login(scripted, start_proxy):
    asked = scripted.serve_files({})
    proxy = start_proxy(scripted)
    assert len({proxy.call(request()) for _ in range(3)}) == 1
    assert (len(proxy.logged("rewrote")), len(asked)) == (1, 1)

    login = {1: "https://git.example.com/platform.git", 2: "other", 3: "hunter2"}
    proxy.call(request(more={1: login}))
    assert decode(decode(asked[1], 1)[0], 3) == [b"hunter2"] and decode(asked[1], 3) == [COMMIT.encode()]
    scripted.answer(GENERATE, reply([crd("example.com", "Gadget"), *SHOP]))
    assert kinds(proxy).count(WIDGETS["kind"]) == 2
    assert proxy.metric("calls_total", method="GenerateManifest", code="OK") == 5
    assert proxy.metric("call_seconds_count") == proxy.metric("rewrite_seconds_count") == 5


def test_no_credential_or_secret_reaches_the_log_the_metrics_or_the_memo(scripted, start_proxy):
    secret = resource("v1", "Secret", "a", stringData={"password": "hunter2" * 100_000})
    scripted.answer(GENERATE, reply([*SHOP, secret]))
    proxy = start_proxy(scripted)
    asked = request(repoURL="https://me:hunter2@git.example.com/a.git")

    edited = objects_of(proxy.call(asked))[2]
    assert "ServerSideApply=true" in str(edited["metadata"]) and edited["stringData"] == secret["stringData"]
    assert 0 < proxy.metric("memo_bytes") < 5000
    scripted.answer(GENERATE, reply([], {1: '{"password": hunter2}'}))
    assert "manifest 1 of the render" in proxy.refusal(asked)[1]
    assert "hunter2" not in str(proxy.logged()) + proxy.get("/metrics")[1]


def test_a_stuck_large_rewrite_holds_up_no_small_one_and_a_killed_worker_is_replaced(scripted, start_proxy):
    large = reply([*SHOP, resource("v1", "ConfigMap", "large", data={"a": "x" * 1_000_000})])
    scripted.methods[GENERATE] = lambda requests, _: (large if b"large" in it else reply(SHOP) for it in requests)
    proxy = start_proxy(scripted)
    proxy.call(request("large-first"))
    proxy.call(request())
    worker = worker_for_large_renders(proxy)
    os.kill(worker, signal.SIGSTOP)
    try:
        with proxy.channel() as channel:
            stuck = channel.unary_unary(GENERATE).future(request("large"), TIMEOUT)
            wait_for(lambda: proxy.metric("memo_lookups_total", memo="rewrites") == 3, "the large render")
            assert WIDGETS["kind"] in kinds(proxy, "small") and not stuck.done()
            os.kill(worker, signal.SIGKILL)
            assert "the rewrite was killed" in stuck.details()
    finally:
        if worker in proxy.workers():
            os.kill(worker, signal.SIGKILL)
    assert WIDGETS["kind"] in kinds(proxy, "large")


def test_more_large_replies_than_there_is_room_for_come_out_as_each_does_alone(scripted, start_proxy):
    large = reply([*SHOP, resource("v1", "ConfigMap", "large", data={"a": "x" * 3_000_000})])
    scripted.answer(GENERATE, large)
    policy = 'proxy: {apps: ["app*"]}'
    crowded, alone = start_proxy(scripted, policy), start_proxy(scripted, policy)
    requests = [request(f"app{number}") for number in range(12)]
    crowded.call(request("app-first"))
    worker = worker_for_large_renders(crowded)
    with crowded.channel() as channel:
        os.kill(worker, signal.SIGSTOP)
        try:
            calls = [channel.unary_unary(GENERATE).future(each, TIMEOUT) for each in requests]
            wait_for(lambda: crowded.metric("memo_lookups_total", memo="rewrites") == 13, "all to queue")
            assert crowded.call(request("other")) == large
        finally:
            os.kill(worker, signal.SIGCONT)
        assert [call.result() for call in calls] == [alone.call(each) for each in requests]


def test_replies_that_stall_after_their_headers_do_not_stop_the_others(scripted, start_proxy):
    stalled, may_end = threading.Semaphore(0), threading.Event()

    def answer(requests, context):
        if b"stalls" in next(requests):
            context.send_initial_metadata([("early", "yes")])
            stalled.release()
            may_end.wait(TIMEOUT)
        yield reply(SHOP)

    scripted.methods[GENERATE] = answer
    proxy = start_proxy(scripted)
    with proxy.channel() as channel:
        calls = [channel.unary_unary(GENERATE).future(request("stalls"), TIMEOUT) for _ in range(4)]
        try:
            assert all(stalled.acquire(timeout=TIMEOUT) for _ in calls)
            assert WIDGETS["kind"] in kinds(proxy) and not any(call.done() for call in calls)
        finally:
            may_end.set()
        assert all(call.result() for call in calls)


def test_sigterm_lets_a_call_finish_and_leaves_no_process(scripted, start_proxy):
    started, may_end = threading.Event(), threading.Event()
    scripted.methods[GENERATE] = lambda *_: started.set() or (may_end.wait(TIMEOUT) and iter([reply(SHOP)]))
    proxy = start_proxy(scripted)
    with proxy.channel() as channel:
        call = channel.unary_unary(GENERATE).future(request(), TIMEOUT)
        assert started.wait(TIMEOUT)
        workers = wait_for(proxy.workers, "a worker")
        proxy.server.process.terminate()
        wait_for(lambda: proxy.get("/readyz")[0] == 503, "it to turn unready")
        may_end.set()
        assert "Prune=false" in str(objects_of(call.result()))
    assert proxy.server.process.wait(TIMEOUT) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)


def test_bad_options_are_explained(cmp, scripted):
    def error(*flags) -> str:
        result = cmp("proxy", f"--upstream=127.0.0.1:{scripted.port}", "--plaintext", *flags)
        assert result.status == 2 and "Traceback" not in result.stderr
        return result.stderr

    assert "is not HOST:PORT" in error("--listen=8091")
    assert "cannot listen on" in error(f"--listen=127.0.0.1:{scripted.port}")


def test_an_edit_to_the_administrators_crd_source_is_seen_at_once(scripted, start_proxy, tmp_path):
    source = tmp_path / "extra.yaml"
    proxy = start_proxy(scripted, f"{EVERY_APP}apps: {{shop: {{crdSources: [{{path: {source}}}]}}}}")
    for kind in ("Gadget", "Gizmo"):
        source.write_text(json.dumps(crd("extra.test", kind)))
        assert f"{kind.lower()}s.extra.test" in [item["metadata"]["name"] for item in objects_of(proxy.call(request()))]


def test_a_value_that_argo_cd_would_ignore_does_not_stop_it(scripted, start_proxy):
    env = {"ARGOCD_GRPC_MAX_SIZE_MB": "200Mi", "ARGOCD_REPO_SERVER_DISABLE_TLS": "maybe"}
    assert "ConfigMap" in kinds(start_proxy(scripted, env=env))


def test_a_stalled_download_holds_up_no_other_app(scripted, start_proxy):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        source = f"{{url: '{url}crds.yaml', sha256: {'a' * 64}}}"
        scripted.serve_files({".cmp.yaml": f"apps: {{'slow-*': {{crdSources: [{source}]}}}}"})
        proxy = start_proxy(scripted, env={"CMP_ALLOWED_URLS": url})
        stalled = [pool.submit(proxy.refusal, request(f"slow-{number}")) for number in range(3)]
        silent.settimeout(TIMEOUT)
        with contextlib.ExitStack() as stack:
            for _ in stalled:
                stack.enter_context(silent.accept()[0])
            assert "ConfigMap" in kinds(proxy) and not any(each.done() for each in stalled)
            silent.close()


def test_it_never_asks_for_files_in_the_way_that_follows_links(scripted, start_proxy):
    asked = scripted.serve_files({".cmp.yaml": "apps: {shop: {crdSources: [{path: crds}]}}"})
    start_proxy(scripted).refusal(request())
    assert len(asked) > 1 and all(GitFilesRequest.FromString(each).NewGitFileGlobbingEnabled for each in asked)
