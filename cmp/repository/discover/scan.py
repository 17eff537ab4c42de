"""Searches a repository for places where apps may start.

A file of Applications is an entry point by itself. One that is a chart's template, or a part of a kustomization,
means nothing until that is rendered, so the chart or the topmost kustomization is the entry point instead. Which
entry points turn out to be other apps' children is decided later, by rendering.
"""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import is_application_or_set
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.fields import dig, string
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import NotAnObject, Resource
from cmp.repository.definitions import GROUP, ArgoObjects, find_argo_objects, merge_argo_objects
from cmp.repository.model import RenderFailure
from cmp.source.kustomize.references import read_references
from cmp.source.workspace import KUSTOMIZATION_NAMES
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_all

_SUFFIXES = (".yaml", ".yml", ".json", ".tpl")
_CHART_PARTS = ("templates/", "charts/", "crds/")
_APPLICATION = re.compile(rb"""kind["']?\s*:\s*["']?Application(?:Set)?(?!\w)""")
# How charts that make Applications from values spell them.
_IN_VALUES = re.compile(rb"(?:pplications|pplication[sS]ets):")
_RELATED = (b"AppProject", b"argocd-cm", b"argoproj.io/secret-type", b"ArgoCD")
_MAX_NESTING = 6


class ScanResult(NamedTuple):
    found: ArgoObjects  # in files that are applied as they are
    kustomizations: list[str]  # directories
    charts: list[str]
    values: list[str]  # files that hold Applications as values, for a chart that is somewhere else
    failures: list[RenderFailure]
    places: dict[tuple[str, str], list[tuple[str, int]]]  # by kind and name, for what kustomize renders


def scan(root: Path, files: Sequence[str]) -> ScanResult:
    """Sort the files that mention Argo CD's objects into plain files, charts, kustomizations and Helm values."""
    charts = {posixpath.dirname(name) for name in files if posixpath.basename(name) == "Chart.yaml"}
    users = kustomization_users(root, files)
    result = ScanResult(ArgoObjects(), [], [], [], [], {})
    plain = []
    for name in files:
        text = _read(root, name) if name.endswith(_SUFFIXES) else b""
        has_apps = mentions_application(text)
        if not (has_apps or _IN_VALUES.search(text) or any(word in text for word in _RELATED)):
            continue
        if (chart := _chart_of(name, charts, _CHART_PARTS)) is not None:
            is_template = "/templates/" in f"/{name}"
            if has_apps if is_template else _holds_apps_as_values(text):
                result.charts.append(chart)
        elif name.endswith(".tpl") or posixpath.basename(name) in KUSTOMIZATION_NAMES:
            continue
        elif found := _read_file(name, text, has_apps, charts, users, result):
            plain.append(found)
    return result._replace(
        found=merge_argo_objects(plain),
        charts=sorted(set(result.charts)),
        kustomizations=sorted(set(result.kustomizations)),
    )


def mentions_application(text: bytes) -> bool:
    """Whether a file has the kind Application or ApplicationSet in it. It need not parse."""
    return b"pplication" in text and bool(_APPLICATION.search(text))


def scan_file(path: Path, name: str) -> ScanResult:
    """Read one file that the user names as an entry point, whatever it is called and wherever it lies."""
    try:
        found = find_argo_objects(_objects(read_bytes(path), name), lambda resource: (name, resource.line))
        reason = "" if any(found) else "this entry point holds no Application or ApplicationSet"
    except StewardError as error:
        found, reason = ArgoObjects(), str(error)
    return ScanResult(found, [], [], [], [RenderFailure(name, reason, file=name)] if reason else [], {})


def _read_file(
    name: str, text: bytes, has_apps: bool, charts: set[str], users: dict[str, set[str]], result: ScanResult
) -> ArgoObjects | None:
    try:
        found = find_argo_objects(_objects(text, name), lambda resource: (name, resource.line))
    except StewardError as error:
        if has_apps and GROUP.encode() in text:
            reason = (
                f"it mentions an Application but cannot be read: {error}. Mend it, or list it under `audit.exclude`"
            )
            result.failures.append(RenderFailure(name, reason, file=name))
        return None
    if name in users:
        for definition in found.definitions:
            result.places.setdefault((definition.kind, definition.name), []).append((name, definition.line))
        if found.definitions or (not any(found) and _holds_apps_as_values(text)):
            result.kustomizations.extend(_topmost(name, users))
        return found._replace(definitions=())
    if not any(found) and _holds_apps_as_values(text):
        chart = _chart_of(name, charts, ("values",))
        result.values.append(name) if chart is None else result.charts.append(chart)
    return found


def _read(root: Path, name: str) -> bytes:
    path = root / name
    try:
        return b"" if path.is_symlink() else to_utf8(read_bytes(path), name)
    except StewardError:
        return b""


def _objects(text: bytes, name: str) -> list[Resource]:
    try:
        return read_manifests(text, name)
    except NotAnObject:
        values = [value for value in load_all(text, name) if string(value, "apiVersion") and string(value, "kind")]
        if any(is_application_or_set(value) and not string(value, "metadata", "name") for value in values):
            raise
        return [Resource.from_object(value, name) for value in values]


def _chart_of(name: str, charts: set[str], parts: tuple[str, ...]) -> str | None:
    """The outermost chart in which the file's path starts with one of `parts`."""
    segments = name.split("/")
    for depth in range(len(segments)):
        if "/".join(segments[:depth]) in charts and "/".join(segments[depth:]).startswith(parts):
            return "/".join(segments[:depth]) or "."
    return None


def _holds_apps_as_values(text: bytes) -> bool:
    if not (_APPLICATION.search(text) or _IN_VALUES.search(text)) or b"\nkind: " in b"\n" + text:
        return False
    try:
        return any(_has_apps(value, _MAX_NESTING) for value in load_all(text, "") if not dig(value, "kind"))
    except StewardError:
        return False


def _has_apps(value: Any, depth: int) -> bool:
    if isinstance(value, str):  # an object that the chart passes through `tpl`
        return f"{GROUP}/v1alpha1" in value and bool(_APPLICATION.search(value.encode(errors="replace")))
    if not depth or not isinstance(value, dict | list):
        return False
    if isinstance(value, dict):
        is_spec = "destination" in value and ("source" in value or "sources" in value)
        if is_spec or is_application_or_set(value) or ("generators" in value and "template" in value):
            return True
    return any(_has_apps(item, depth - 1) for item in (value.values() if isinstance(value, dict) else value))


def kustomization_users(root: Path, files: Sequence[str]) -> dict[str, set[str]]:
    """For each file or directory that a kustomization names, the directories of those that do."""
    users: dict[str, set[str]] = {}
    for name in files:
        folder, base = posixpath.split(name)
        if base in KUSTOMIZATION_NAMES:
            for reference in read_references(_read(root, name)):
                users.setdefault(posixpath.normpath(posixpath.join(folder, reference.path)), set()).add(folder or ".")
    return users


def _topmost(name: str, users: dict[str, set[str]]) -> set[str]:
    """The kustomizations that include a file, directly or not, and that no other includes."""
    seen = includers(name, users)
    return {folder for folder in seen if folder not in users} or seen


def includers(name: str, users: dict[str, set[str]]) -> set[str]:
    """The kustomizations that include a file, directly or not."""
    seen: set[str] = set()
    pending = [name]
    while pending:
        fresh = users.get(pending.pop(), set()) - seen
        seen |= fresh
        pending += fresh
    return seen
