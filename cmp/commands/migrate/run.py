"""Migrates the Applications and ApplicationSets of one file: first in memory, then on disk."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import Application
from cmp.argocd.clusters import ArgoCluster
from cmp.clients.files import read_bytes, scratch_directory, write_atomic
from cmp.commands.migrate.check import AppRenderer, cannot_compare, check, differs
from cmp.commands.migrate.convert import CONVERSION_CHECKS, ConversionOptions, convert
from cmp.commands.migrate.obstacles import refuse_obstacles
from cmp.commands.migrate.overlays import patched_by_overlay
from cmp.commands.migrate.text import replace_source
from cmp.commands.migrate.values import WrapperChart
from cmp.errors import StewardError
from cmp.findings import SCHEMA_VERSION, Finding
from cmp.kube.fields import dig, fields_of, mapping
from cmp.kube.manifests import read_manifests, write_manifests
from cmp.kube.resource import Resource
from cmp.policy.layers import FILE_NAME
from cmp.repository.one_file import applications_of
from cmp.source.application import render_source
from cmp.source.parameters import TOOLS
from cmp.source.rendered import Rendered
from cmp.source.repositories import Repositories

_KINDS = {("argoproj.io", "Application"): ("spec",), ("argoproj.io", "ApplicationSet"): ("spec", "template", "spec")}
_PROXY = "`cmp proxy` rewrites an app as it is, with no migration: see docs/guides/proxy.md"


class CheckOptions(NamedTuple):
    """What is needed to render both forms of an app."""

    kube_version: str = ""
    api_versions: Sequence[str] = ()
    clusters: Sequence[ArgoCluster] | None = None
    policy_file: Path | None = None


class Migration(NamedTuple):
    """The file's new text, and the names of the objects that were migrated and the apps that were checked."""

    text: bytes
    migrated: list[str]
    checked: list[str]
    wrappers: list[WrapperChart]
    findings: list[Finding]

    @property
    def is_safe(self) -> bool:
        """Whether nothing was refused, and no app's two forms differ. No waiver changes this."""
        return all(finding.rule not in (differs.name, "migrate-refused") for finding in self.findings)

    def summary(self, is_written: bool) -> str:
        if not self.is_safe:
            return "Nothing was migrated."
        if not self.migrated:
            return "Every source uses the plugin already."
        proof = "both forms render the same objects" if self.checked else "not checked"
        return f"{'Migrated' if is_written else 'Would migrate'} {', '.join(self.migrated)}: {proof}."

    def to_json(self, findings: Sequence[Finding]) -> dict[str, Any]:
        """`findings` are this migration's, after the policy's severities and waivers."""
        return {
            "schemaVersion": SCHEMA_VERSION,
            "migrated": self.migrated if self.is_safe else [],
            "checked": self.checked,
            "manifest": self.text.decode() if self.is_safe else None,
            "findings": [finding.to_json() for finding in findings],
        }


def migrate(
    data: bytes, origin: str, only: Sequence[str], options: ConversionOptions, checking: CheckOptions | None
) -> Migration:
    """Convert the file's apps, or `only` those named. With `checking`, also render both forms and compare them."""
    resources, names = _read(data, origin), names_in(data, origin)
    if not names or set(only) - set(names):
        held = f"it holds {', '.join(names)}" if names else "give the file that defines one"
        raise StewardError(
            f"{origin} holds no Application or ApplicationSet {' or '.join(only)}".rstrip() + f"; {held}"
        )
    result = Migration(b"", [], [], [], [])
    for index, resource in enumerate(resources):
        if resource.group_kind in _KINDS and (not only or resource.name in only):
            try:
                resources[index] = _migrate_one(resource, options, checking, result)
            except StewardError as error:
                raise StewardError(f"{resource.place}: {resource.kind} {resource.name}: {error}. {_PROXY}") from error
    if len(result.wrappers) > 1:
        raise StewardError(f"{origin} needs a wrapper for each of several charts; migrate one app at a time with --app")
    if result.migrated:
        result.findings.extend(patched_by_overlay(Path(origin), options.repositories.checkout))
    return result._replace(text=write_manifests(resources))


def names_in(data: bytes, origin: str) -> list[str]:
    """The names of a file's Applications and ApplicationSets."""
    return [resource.name for resource in _read(data, origin) if resource.group_kind in _KINDS]


def write_migration(migration: Migration, file: Path | None) -> None:
    """Write a safe migration's text to `file`, if given. Its wrapper is written anyway, as the text points at it."""
    if not migration.is_safe:
        return
    files = {wrapper.folder / name: data for wrapper in migration.wrappers for name, data in wrapper.files.items()}
    for path, data in files.items():
        if path.exists() and read_bytes(path) != data:
            raise StewardError(f"{path} exists, and is never overwritten; give --wrapper a new folder")
    for path, data in files.items():
        write_atomic(path, data)
    if file and migration.migrated:
        write_atomic(file, migration.text)


def _read(data: bytes, origin: str) -> list[Resource]:
    try:
        return read_manifests(data, origin, strict=True)
    except StewardError as error:
        if b"{{" not in data:
            raise
        advice = "If it is a Helm template, migrate its output (`helm template | cmp migrate -`) and copy the block in"
        raise StewardError(f"{error}. {advice}. {_PROXY}") from error


def _migrate_one(
    resource: Resource, options: ConversionOptions, checking: CheckOptions | None, result: Migration
) -> Resource:
    path = _KINDS[resource.group_kind]
    spec, app = mapping(resource.data, *path), _as_written(resource)
    if not spec.get("sources") and not spec.get("source"):
        raise StewardError("it uses the source hydrator, whose output is already rendered; migrate it by hand")
    converted = convert(app, options)
    edited = resource
    for index, new in reversed(list(enumerate(converted))):
        at = (*path, "sources", str(index)) if spec.get("sources") else (*path, "source")
        edited = replace_source(edited, at, app.sources[index].spec, new.spec)
    if edited is resource:
        return resource
    _refuse_overrides(resource)
    pairs = _both_forms(resource, edited, options.repositories, checking)
    for native, migrated in pairs:
        refuse_obstacles(native, migrated, options, may_fetch=checking is not None)
    result.migrated.append(resource.name)
    wrappers = [source.wrapper for source in converted if source.wrapper]
    result.wrappers.extend(wrappers)
    result.findings.extend(finding for source in converted for finding in CONVERSION_CHECKS(app, source))
    if checking:
        _check(pairs, wrappers, options, checking, result)
    return edited


def _as_written(resource: Resource) -> Application:
    """The Application, or a set's template as one."""
    path = _KINDS[resource.group_kind]
    annotations = dig(resource.data, *path[:-1], "metadata", "annotations")
    metadata = {"name": resource.name, "namespace": resource.namespace, "annotations": annotations}
    return Application.from_object({"metadata": metadata, "spec": mapping(resource.data, *path)})


def _both_forms(
    old: Resource, new: Resource, repositories: Repositories, checking: CheckOptions | None
) -> list[tuple[Application, Application]]:
    """Each app in its native and its plugin form. With no check, a set that cannot be expanded gives its template."""
    clusters = checking.clusters if checking else None
    (before, failures), (after, more) = (
        applications_of(each.load(), "", repositories, clusters) for each in (old, new)
    )
    if (failures or more) and checking:
        raise cannot_compare([*failures, *more][0])
    return [(_as_written(old), _as_written(new))] if failures or more else list(zip(before, after, strict=True))


def _refuse_overrides(resource: Resource) -> None:
    """Refuse a set that would add a native block to the plugin form, as Argo CD allows no source to have both."""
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
    pairs: Sequence[tuple[Application, Application]],
    wrappers: list[WrapperChart],
    options: ConversionOptions,
    checking: CheckOptions,
    result: Migration,
) -> None:
    repositories = options.repositories
    with ExitStack() as stack:
        wrapped = {
            wrapper.address["path"]: _scratch_repository(
                wrapper, stack.enter_context(scratch_directory()), repositories
            )
            for wrapper in wrappers
        }
        before, after = _renderer(repositories, {}, checking), _renderer(repositories, wrapped, checking)
        for native, migrated in pairs:
            result.findings.extend(check(native, migrated, before, after, checking.policy_file, options.no_discovery))
            result.checked.append(native.name)


def _scratch_repository(wrapper: WrapperChart, scratch: Path, repositories: Repositories) -> Repositories:
    """A scratch repository with the wrapper and the policy, in which the wrapper is tried before it is written."""
    folder = scratch / wrapper.address["path"]
    folder.mkdir(parents=True)
    for name, content in wrapper.files.items():
        (folder / name).write_bytes(content)
    root = repositories.local(wrapper.address["repoURL"])
    if root and (policy := root / FILE_NAME).is_file():
        (scratch / policy.name).write_bytes(policy.read_bytes())
    return repositories.with_folder(wrapper.address["repoURL"], scratch)


def _renderer(repositories: Repositories, wrapped: dict[str, Repositories], checking: CheckOptions) -> AppRenderer:
    def render(app: Application) -> list[Rendered]:
        options: dict[str, Any] = {"kube_version": checking.kube_version, "api_versions": checking.api_versions}
        sources = (source for source in app.sources if source.renders)
        return [
            render_source(app, each, wrapped.get(each.path, repositories), as_sidecar=True, **options)
            for each in sources
        ]

    return render
