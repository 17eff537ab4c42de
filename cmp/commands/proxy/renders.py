"""Decides what becomes of one GenerateManifest call, and gathers what its rewrite needs."""

import functools
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import NamedTuple, TypeVar

import grpc
import msgspec
from google.protobuf.json_format import MessageToDict

from cmp.argocd.application import ApplicationSource
from cmp.argocd.proxied import policy_folder
from cmp.argocd.tracking import AppRef, Tracking
from cmp.clients.deadline import Deadline
from cmp.clients.urls import redact
from cmp.commands.proxy import task
from cmp.commands.proxy.environment import switch
from cmp.commands.proxy.git_files import GitFiles
from cmp.commands.proxy.intake import Intake
from cmp.commands.proxy.memo import Memo
from cmp.commands.proxy.messages import (
    GET_GIT_FILES,
    GitFilesRequest,
    ManifestRequest,
    ManifestResponse,
    Message,
)
from cmp.commands.proxy.policy_file import PolicyFile
from cmp.commands.proxy.reply import Reply
from cmp.commands.proxy.telemetry import FINDINGS, RENDERS, REWRITE_SECONDS
from cmp.commands.proxy.upstream import Failed, Upstream, when_ended
from cmp.commands.proxy.workers import Workers
from cmp.errors import StewardError, internal_error
from cmp.limits import MIB
from cmp.output.log import log
from cmp.policy.model import Policy, ProxyMode
from cmp.policy.settings import CrdSource
from cmp.rewrite.crd_sources import download, stamp
from cmp.rewrite.gate import for_cluster

T = TypeVar("T")

# A render up to this size takes some milliseconds, and never queues behind a larger one.
_SMALL_BYTES = MIB // 4
# Observing must not make a call miss its deadline.
_OBSERVE_SECONDS = 5.0


class _Call(NamedTuple):
    """A call for an app that the policy selects."""

    request: Message
    source: ApplicationSource
    mode: ProxyMode
    policy: Policy
    policy_version: int
    context: grpc.ServicerContext
    deadline: Deadline


class Renders:
    def __init__(self, upstream: Upstream, policy: PolicyFile) -> None:
        self._upstream, self._intake, self._policy = upstream, Intake(upstream), policy
        self._seconds = Deadline.from_environment(in_sidecar=True).seconds
        self._quick, self._slow = Workers(2, self._seconds), Workers(1, self._seconds)
        self._outcomes, self._files = Memo("rewrites", 32 * MIB), Memo("git", 8 * MIB)
        # We share the repo server's checkouts, so we must make them as it does.
        self._submodules = switch("ARGOCD_GIT_MODULES_ENABLED", default=True)
        for workers in (self._quick, self._slow):
            workers.submit(task.Outcome, None, [])  # starts one, and has it import the rewrite

    def answer(self, data: bytes, context: grpc.ServicerContext) -> bytes:
        reply = self._intake.render(data, context)
        request = ManifestRequest.FromString(data)
        mode: ProxyMode = "rewrite"  # until a policy says otherwise, a failure fails the call
        try:
            policy, version = self._policy.current()
            mode = policy.proxy.mode_for(AppRef.parse(request.appName))
            source = ApplicationSource.from_spec(MessageToDict(request.applicationSource))
            if not mode or source.uses_steward:
                return reply.data
            seconds = self._seconds if mode == "rewrite" else min(_OBSERVE_SECONDS, context.time_remaining() / 2)
            call = _Call(request, source, mode, policy, version, context, Deadline(seconds))
            with REWRITE_SECONDS.time():
                return self._rewritten(reply, call)
        except Failed as error:
            # Its code is kept, so that Argo CD tries again if the repo server is just stopping.
            failure = Failed(error.code, f"cannot read the policy from Git: {redact(error.details)}")
        except StewardError as error:
            failure = Failed(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except Exception as error:
            failure = Failed(grpc.StatusCode.INTERNAL, internal_error(error))
        RENDERS.labels(mode, "failed").inc()
        log("error", "the rewrite failed", app=request.appName, mode=mode, error=failure.details)
        if mode == "observe":
            return reply.data
        raise Failed(failure.code, f"crd-steward: {failure.details}")

    def _rewritten(self, reply: Reply, call: _Call) -> bytes:
        if reply.outline.is_empty:
            return reply.data
        job = self._task(call, reply)

        def rewrite() -> task.Outcome:
            # This call's own thread waits for a download, so that a stalled server holds up no worker.
            downloads = {
                each.url: download(each, in_sidecar=True, seconds=call.deadline.left)
                for each in self._sources(call, job)
                if each.url
            }
            size = reply.size + sum(map(len, downloads.values()))
            outcome, report = self._run(call, job, size, task.rewrite, reply, downloads)
            if report:
                message = "rewrote a render" if call.mode == "rewrite" else "would rewrite a render"
                place = {"app": call.request.appName, "source": job.source.chart or job.source.path}
                log("info", message, **place, revision=reply.outline.revision, **report)
            return outcome

        mounted = [stamp(each) for each in call.policy.settings_for(job.app).crd_sources if each.path]
        key = ascii((call.policy_version, mounted, job)).encode()
        outcome = self._outcomes.get([key, reply.outline.digest], rewrite)
        RENDERS.labels(call.mode, "unchanged" if outcome.splices is None else "changed").inc()
        for finding in outcome.findings:
            FINDINGS.labels(*finding).inc()
        if call.mode == "observe" or outcome.splices is None:
            return reply.data
        gates = [msgspec.json.encode(for_cluster(gate, call.request.apiVersions)) for gate in outcome.gates]
        return reply.spliced([*outcome.splices, ManifestResponse(manifests=gates).SerializeToString()])

    def _task(self, call: _Call, reply: Reply) -> task.Task:
        request = call.request
        git, folder = self._repository(call, reply.outline.revision)
        label_keys = (request.appLabelKey,) if request.appLabelKey else ()  # with none, Argo CD tracks nothing
        job = task.Task(
            AppRef.parse(request.appName),
            request.namespace,
            call.source,
            request.hasMultipleSources,
            reply.outline.source_type == "Plugin",
            Tracking(request.trackingMethod, label_keys, request.installationID),
            git.policies(folder) if git else {},
            folder,
        )
        files = dict(job.files)
        for source in self._sources(call, job):
            files |= git.under(source.path) if git and source.path else {}
        return job._replace(files=dict(sorted(files.items())))

    def _sources(self, call: _Call, job: task.Task) -> list[CrdSource]:
        """The app's CRD sources in Git and at URLs. Only a worker reads a repository's policy."""
        if not any(b"crdSources" in text for text in job.files.values()):
            return [each for each in call.policy.settings_for(job.app).crd_sources if each.url]
        key = ascii(("sources", call.policy_version, job)).encode()
        return self._outcomes.get([key], lambda: self._run(call, job, 0, task.crd_sources))

    def _repository(self, call: _Call, revision: str) -> tuple[GitFiles | None, str]:
        """Where the source's policy files are: at the commit that was rendered, or for a chart in a ref source."""
        refs = {
            entry.key: entry.value
            for entry in call.request.refSources
            if not entry.value.chart and not entry.value.repo.repo.startswith("oci://")
        }
        ref, folder = policy_folder(call.source, refs)
        if not ref and not call.source.is_git:
            return None, ""
        repo, revision = (refs[ref].repo, refs[ref].targetRevision) if ref else (call.request.repo, revision)
        query = GitFilesRequest(repo=repo, revision=revision, submoduleEnabled=self._submodules)
        ask = functools.partial(self._upstream.ask, GET_GIT_FILES, context=call.context, seconds=call.deadline.left)
        return GitFiles(ask, self._files, query), folder

    def _run(self, call: _Call, job: task.Task, size: int, function: Callable[..., T], *args: object) -> T:
        """Call `function(job, policy, *args)` in a worker."""
        is_slow = size + sum(map(len, job.files.values())) > _SMALL_BYTES
        future = (self._slow if is_slow else self._quick).submit(function, job, call.policy, *args)
        when_ended(call.context, future.cancel)
        try:
            return future.result(call.deadline.left)
        except TimeoutError:
            raise call.deadline.error("rewriting the app") from None
        except CancelledError:
            raise StewardError("the call ended while its rewrite waited for a worker") from None
