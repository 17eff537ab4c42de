"""The rewrite of one reply, as a worker process runs it: from JSON manifests to splices and a report."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cmp.argocd.application import ApplicationSource
from cmp.argocd.plugin import is_gate, is_guard, is_ours
from cmp.argocd.proxied import source_suffix
from cmp.argocd.tracking import TRACKING_ID, AppRef, Tracking
from cmp.commands.proxy.messages import ManifestResponse
from cmp.commands.proxy.reply import Reply
from cmp.commands.proxy.splices import Splice, edited, splices
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.kube.resource import Resource
from cmp.limits import MAX_OBJECTS
from cmp.policy.layers import load_policy
from cmp.policy.model import Policy
from cmp.policy.settings import CrdSource
from cmp.rewrite.result import Rewrite
from cmp.rewrite.run import rewrite_rendered
from cmp.source.parameters import RewriteParameters
from cmp.source.rendered import Rendered

_ORIGIN = "the render"
_MOST_LOGGED = 200
# A worker uses one path for every checkout, so that it parses a policy once for all the apps below it.
_CHECKOUT = f"crd-steward-{os.urandom(8).hex()}"


class Task(NamedTuple):
    """All that a rewrite depends on, apart from the manifests and the administrator's policy. It has no credentials."""

    app: AppRef
    destination: str
    source: ApplicationSource
    is_one_of_several: bool
    is_from_a_plugin: bool
    tracking: Tracking
    # From the repository's root: the policy files, the CRD sources that they name, and the app's folder.
    files: Mapping[str, bytes]
    folder: str


class Outcome(NamedTuple):
    # None if the render stays as it is.
    splices: list[Splice] | None
    # The rule and the severity of each.
    findings: list[tuple[str, str]]
    # They are kept apart, since only they depend on the cluster. So a new CRD outdates no outcome.
    gates: Sequence[dict[str, Any]] = ()


def crd_sources(task: Task, administrator: Policy) -> list[CrdSource]:
    """The CRD sources at URLs and, by their path from its root, in the repository. One that leaves it fails later."""
    found = []
    with _checkout(task) as (directory, root):
        for each in load_policy(directory, root, admin=administrator).settings_for(task.app).crd_sources:
            if each.url:
                found.append(each)
            elif each.root:
                start = each.root if each.path.startswith("/") else each.base
                path = os.path.relpath(start / each.path.lstrip("/"), root)
                found += [] if ".." in Path(path).parts else [each._replace(path=path)]
        return [each._replace(place=each.place.removeprefix(f"{root}/")) for each in found]


def rewrite(
    task: Task, administrator: Policy, reply: Reply, downloads: Mapping[str, bytes]
) -> tuple[Outcome, dict[str, Any]]:
    """The outcome, and a report for the log that holds no value of any object."""
    data = reply.data
    manifests = list(ManifestResponse.FromString(data).manifests)
    resources = _read(manifests)
    # Discovery or an .argocd-source.yaml can choose our plugin for a source that does not name it.
    if task.is_from_a_plugin and any(map(is_ours, resources)):
        return Outcome(None, []), {}
    tracking = _with_method(task.tracking, resources)
    steward = RewriteParameters(suffix=source_suffix(task.source, resources) if task.is_one_of_several else "")
    with _checkout(task) as (directory, root):
        rendered = Rendered(resources, task.app, task.destination, directory, root, steward, in_sidecar=True)
        rendered = rendered._replace(api_versions=None)
        result = rewrite_rendered(rendered, administrator=_knowing(administrator, tracking), downloads=downloads)

    def written(resource: Resource) -> tuple[int | None, bytes]:
        if resource.origin != _ORIGIN:
            return None, msgspec.json.encode(_tracked(resource, task, tracking))
        position, old = resource.line, resources[resource.line]
        if resource is old:
            return position, manifests[position]
        return position, edited(manifests[position], old.data, _tracked(resource, task, tracking))

    has_changed = result.edits or result.additions
    gates = [each.resource for each in result.additions if is_gate(each.resource) and not is_guard(each.resource)]
    others = (each for each in result.resources if each not in gates)
    output = list(splices(data, manifests, map(written, others))) if has_changed else None
    findings = [(finding.rule, str(finding.severity)) for finding in result.findings]
    return Outcome(output, findings, [_tracked(gate, task, tracking) for gate in gates]), _report(result)


def _read(manifests: Sequence[bytes]) -> list[Resource]:
    """Each object's `line` is its position in the reply, which it keeps through every edit."""
    if len(manifests) > MAX_OBJECTS:
        raise StewardError(f"the render holds more than the limit of {MAX_OBJECTS:,} objects; split it")
    resources = []
    for position, manifest in enumerate(manifests):
        try:
            resources.append(Resource.from_object(msgspec.json.decode(manifest, type=dict), _ORIGIN, position))
        except (ValueError, RecursionError):
            raise StewardError(f"manifest {position + 1} of the render is no JSON object that can be read") from None
    return resources


@contextlib.contextmanager
def _checkout(task: Task) -> Iterator[tuple[Path | None, Path | None]]:
    """The app's folder and the root of a checkout with only the task's files, to be read just as the plugin's is."""
    if not task.files:
        yield None, None
        return
    root = Path(tempfile.gettempdir(), _CHECKOUT).resolve()
    with contextlib.ExitStack() as stack:
        root.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, root)
        for name, content in task.files.items():
            if (path := (root / name).resolve()).is_relative_to(root):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        try:
            yield root / task.folder, root
        except StewardError as error:
            raise StewardError(str(error).replace(f"{root}/", "")) from None


def _with_method(tracking: Tracking, resources: Sequence[Resource]) -> Tracking:
    """Where the request names no method, what the repo server did shows its default, which changed in 3.0."""
    if tracking.method in ("annotation", "label", "annotation+label"):
        return tracking
    by_label = any(not each.is_crd and TRACKING_ID not in each.annotations for each in resources)
    return tracking._replace(method="label" if by_label else "annotation")


def _knowing(policy: Policy, tracking: Tracking) -> Policy:
    """If Argo CD tracks by a label, no policy may say otherwise: a stripped CRD with that label would be pruned."""
    if tracking.method != "label" or not tracking.label_keys:
        return policy
    keys = (*tracking.label_keys, *policy.label_keys)
    return policy._replace(tracking="label", label_keys=keys, given=policy.given | {"tracking"})


def _tracked(resource: Resource, task: Task, tracking: Tracking) -> dict[str, Any]:
    """The object with the tracking that the repo server would give it. A user's patch may have outdated its own."""
    if resource.is_crd or not tracking.label_keys:
        return resource.data
    key = resource.key._replace(name=string(resource.metadata, "name"))  # Argo CD does not fall back on generateName
    annotations, labels = tracking.stamp(key, task.app, task.destination)
    metadata = dict(resource.metadata)
    if annotations:
        metadata["annotations"] = resource.annotations | annotations
    if labels:
        metadata["labels"] = resource.labels | labels
    return resource.data | {"metadata": metadata}


def _report(result: Rewrite) -> dict[str, Any]:
    lists = {
        "crds": [record._asdict() for record in result.crds],
        "edits": [{"object": str(edit.object), "reason": edit.reason} for edit in result.edits],
        "added": [{"object": str(each.resource.key), "reason": each.reason} for each in result.additions],
        "findings": [finding._replace(file="", line=0).to_json() for finding in result.findings],
    }
    report: dict[str, Any] = {name: items[:_MOST_LOGGED] for name, items in lists.items() if items}
    if omitted := sum(len(items[_MOST_LOGGED:]) for items in lists.values()):
        report["omitted"] = omitted
    return report
