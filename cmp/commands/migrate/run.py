"""Migrates the Applications and ApplicationSets of one file, in memory."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import Application
from cmp.argocd.appset.expand import expand
from cmp.argocd.clusters import ArgoCluster
from cmp.clients.files import scratch_directory
from cmp.commands.migrate.check import Render, check
from cmp.commands.migrate.convert import Choices, convert
from cmp.commands.migrate.text import replace_source
from cmp.commands.migrate.wrapper import Wrapper
from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.kube.fields import dig, fields_of, mapping
from cmp.kube.manifests import read_manifests, write_manifests
from cmp.kube.resource import Resource
from cmp.policy.layers import FILE_NAME
from cmp.repository.application_sets import helm_template, open_tree
from cmp.source.application import render_source
from cmp.source.parameters import TOOLS
from cmp.source.rendered import Rendered
from cmp.source.repositories import Repositories

_KINDS = {("argoproj.io", "Application"): ("spec",), ("argoproj.io", "ApplicationSet"): ("spec", "template", "spec")}


class Checking(NamedTuple):
    kube_version: str = ""
    api_versions: Sequence[str] = ()
    clusters: Sequence[ArgoCluster] | None = None
    policy_file: Path | None = None


class Migration(NamedTuple):
    text: bytes
    migrated: list[str]
    checked: list[str]
    wrappers: list[Wrapper]
    findings: list[Finding]


def migrate(data: bytes, origin: str, only: Sequence[str], choices: Choices, checking: Checking | None) -> Migration:
    resources = _read(data, origin)
    names = [resource.name for resource in resources if resource.group_kind in _KINDS]
    if not names or set(only) - set(names):
        held = f"it holds {', '.join(names)}" if names else "give the file that defines one"
        raise StewardError(
            f"{origin} holds no Application or ApplicationSet {' or '.join(only)}".rstrip() + f"; {held}"
        )
    result = Migration(b"", [], [], [], [])
    for index, resource in enumerate(resources):
        if resource.group_kind in _KINDS and (not only or resource.name in only):
            try:
                resources[index] = _migrate_one(resource, choices, checking, result)
            except StewardError as error:
                raise StewardError(f"{resource.place}: {resource.kind} {resource.name}: {error}") from error
    if len(result.wrappers) > 1:
        raise StewardError(f"{origin} needs a wrapper for each of several charts; migrate one app at a time with --app")
    return result._replace(text=write_manifests(resources))


def _read(data: bytes, origin: str) -> list[Resource]:
    try:
        return read_manifests(data, origin, strict=True)
    except StewardError as error:
        if b"{{" not in data:
            raise
        advice = "If it is a Helm template, migrate its output (`helm template | cmp migrate -`) and copy the block in"
        raise StewardError(f"{error}. {advice}") from error


def _migrate_one(resource: Resource, choices: Choices, checking: Checking | None, result: Migration) -> Resource:
    path = _KINDS[resource.group_kind]
    spec = mapping(resource.data, *path)
    annotations = dig(resource.data, *path[:-1], "metadata", "annotations")
    metadata = {"name": resource.name, "namespace": resource.namespace, "annotations": annotations}
    app = Application.from_object({"metadata": metadata, "spec": spec})
    if not spec.get("sources") and not spec.get("source"):
        raise StewardError("it uses the source hydrator, whose output is already rendered; migrate it by hand")
    conversion = convert(app, choices)
    edited = resource
    for index, new in reversed(list(enumerate(conversion.sources))):
        at = (*path, "sources", str(index)) if spec.get("sources") else (*path, "source")
        edited = replace_source(edited, at, app.sources[index].spec, new)
    if edited is resource:
        return resource
    _refuse_overrides(resource)
    result.migrated.append(resource.name)
    result.wrappers.extend(conversion.wrappers)
    result.findings.extend(conversion.findings)
    if checking:
        try:
            _check(resource, edited, conversion.wrappers, choices.repositories, checking, result)
        except StewardError as error:
            raise StewardError(
                f"the two forms cannot be compared: {error}. --no-check migrates it all the same"
            ) from error
    return edited


def _refuse_overrides(resource: Resource) -> None:
    """Argo CD refuses a source that has both a plugin and a native block."""
    spec = mapping(resource.data, "spec")
    in_generators = any(
        key in TOOLS
        for name, value in fields_of(spec.get("generators"))
        if name == "template"
        for key, _ in fields_of(value)
    )
    if in_generators or any(f"{tool}:" in str(spec.get("templatePatch") or "") for tool in TOOLS):
        raise StewardError(
            "a generator's template or its templatePatch sets helm, kustomize or directory. Move those settings into "
            "spec.template first"
        )


def _check(
    old: Resource,
    new: Resource,
    wrappers: list[Wrapper],
    repositories: Repositories,
    checking: Checking,
    result: Migration,
) -> None:
    with ExitStack() as stack:
        staged = {
            wrapper.address["path"]: _stage(wrapper, stack.enter_context(scratch_directory()), repositories)
            for wrapper in wrappers
        }
        before, after = _renderer(repositories, {}, checking), _renderer(repositories, staged, checking)
        for native, migrated in zip(*(_applications(each, repositories, checking) for each in (old, new)), strict=True):
            result.findings.extend(check(native, migrated, before, after, checking.policy_file))
            result.checked.append(native.name)


def _stage(wrapper: Wrapper, scratch: Path, repositories: Repositories) -> Repositories:
    """The wrapper is tried in a scratch copy, with the repository's policy, before anything is written."""
    folder = scratch / wrapper.address["path"]
    folder.mkdir(parents=True)
    for name, content in wrapper.files.items():
        (folder / name).write_bytes(content)
    root = repositories.local(wrapper.address["repoURL"])
    if root and (policy := root / FILE_NAME).is_file():
        (scratch / policy.name).write_bytes(policy.read_bytes())
    return Repositories(None, {wrapper.address["repoURL"]: scratch}, repositories.offline)


def _renderer(repositories: Repositories, staged: dict[str, Repositories], checking: Checking) -> Render:
    def render(app: Application) -> list[Rendered]:
        options: dict[str, Any] = {"kube_version": checking.kube_version, "api_versions": checking.api_versions}
        sources = (source for source in app.sources if source.renders)
        return [render_source(app, each, staged.get(each.path, repositories), **options) for each in sources]

    return render


def _applications(resource: Resource, repositories: Repositories, checking: Checking) -> Iterator[Application]:
    if resource.kind == "Application":
        yield Application.from_object(resource.load())
        return
    expansion = expand(resource.load(), helm_template, partial(open_tree, repositories), checking.clusters)
    if expansion.failures:
        raise StewardError(expansion.failures[0])
    yield from (Application.from_object(each.application) for each in expansion.generated)
