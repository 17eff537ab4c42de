"""Renders one Application as Argo CD would. Only a source that names the plugin gets the rewrite."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.application import Application, ApplicationSource
from cmp.clients.files import read_bytes
from cmp.kube.fields import dig, strings
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy
from cmp.repository.discover.found import find, merge
from cmp.repository.discover.graph import Outcome
from cmp.repository.model import AppSource, Contents
from cmp.repository.render.contents import Deployer, Part, helm_source, summarise
from cmp.repository.render.context import RenderContext, RenderTask
from cmp.rewrite.run import rewrite_rendered
from cmp.source.application import render_source
from cmp.source.parameters import from_plugin_parameters, rewrite_parameters
from cmp.source.rendered import Rendered

# The rewrite sees one app and can only wonder who provides a kind. The audit knows.
_ANSWERED_BY_THE_AUDIT = frozenset({"unknown-kind"})


class Opened(NamedTuple):
    outcome: Outcome
    inputs: frozenset[str] = frozenset()
    is_repeatable: bool = False  # the same inputs will give the same outcome


def open_application(site: RenderContext, task: RenderTask) -> Opened:
    definition = task.definition
    application = Application.from_object(definition.manifest, definition.file or definition.name, definition.line)
    renders = list(_from_files(site, application, task.manifests) if task.manifests else _render(site, application))
    results = [_finish(site, source, rendered) for source, rendered in renders]
    parts = [part for part, _ in results]
    policy = next((policy for part, policy in results if part.origin.is_plugin), results[0][1] if results else Policy())
    deployer = Deployer(application.ref.instance, policy.tracking, definition.kind == "Release")
    contents = Contents() if definition.kind == "Directory" else summarise(parts, deployer, site.keep)
    if sync.SKIP_DRY_RUN in strings(definition.manifest, "spec", "syncPolicy", "syncOptions"):
        contents = contents._replace(uses=tuple(use._replace(skips_dry_run=True) for use in contents.uses))
    found = merge(
        find(part.output, lambda resource, rendered=rendered: _place(site, rendered, resource))  # type: ignore[misc]
        for part, (_, rendered) in zip(parts, renders, strict=True)
    )
    inputs = {
        site.relative(path)
        for (_, rendered), (_, seen) in zip(renders, results, strict=True)
        for path in (*rendered.inputs, *_policy_inputs(rendered, seen))
    }
    reads = local_directories(site, application)
    if found.definitions or any(path.endswith((".yaml", ".yml", ".json")) for path in inputs):
        reads |= {path for path in inputs if not path.startswith("/") and (site.root / path).is_file()}
    outcome = Outcome(found, contents, tuple(part.origin for part in parts), site.portable(policy), frozenset(reads))
    return Opened(outcome, frozenset(inputs), all(rendered.pinned for _, rendered in renders))


def local_directories(site: RenderContext, application: Application) -> set[str]:
    return {
        posixpath.normpath(source.path)
        for source in application.sources
        if source.renders and not source.chart and site.repositories.local(source.repo_url) == site.root
    }


def _render(site: RenderContext, application: Application) -> Iterator[tuple[ApplicationSource, Rendered]]:
    capabilities = {"kube_version": site.options.kube_version, "api_versions": site.options.api_versions}
    for source in application.sources:
        if source.renders:
            yield source, render_source(application, source, site.repositories, **capabilities)  # type: ignore[arg-type]


def _from_files(
    site: RenderContext, application: Application, files: Sequence[Path]
) -> Iterator[tuple[ApplicationSource, Rendered]]:
    """The files stand for all the app's sources. The rewrite is idempotent, so they may have had it already."""
    source = max(application.sources, key=lambda source: (source.uses_steward, source.renders))
    root = None if source.chart else site.repositories.local(source.repo_url)
    parameters = dig(source.spec, "plugin", "parameters") if source.uses_steward else None
    yield (
        source,
        Rendered(
            [resource for path in files for resource in read_manifests(read_bytes(path), str(path))],
            application.ref,
            application.destination_namespace,
            directory=root and root / source.path,
            root=root,
            steward=rewrite_parameters(from_plugin_parameters(parameters)),
            plugin=source.uses_steward,
            inputs=tuple(files),
        ),
    )


def _finish(site: RenderContext, source: ApplicationSource, rendered: Rendered) -> tuple[Part, Policy]:
    is_local = not source.chart and rendered.root == site.root
    origin = AppSource(
        source.repo_url,
        source.path,
        source.chart,
        source.revision,
        rendered.plugin,
        is_local,
        is_local,
        rendered.pinned,
    )
    # No file of the repository reaches a chart's render, so none may be stood in for.
    policy_file = None if source.chart else site.options.policy_file
    if not rendered.plugin:
        policy = load_policy(rendered.directory, rendered.root, explicit=policy_file) if is_local else Policy()
        return Part(origin, rendered.resources, rendered.resources), policy
    rewrite = rewrite_rendered(rendered, policy_file, offline=site.options.offline)
    findings = [
        finding._replace(message=finding.message.replace(f"{site.root}/", ""))
        for finding in rewrite.findings
        if finding.rule not in _ANSWERED_BY_THE_AUDIT
    ]
    last = max((each.wave for each in rewrite.placements), default=0)
    waits = any(each.wave < last and each.stage != "main" for each in rewrite.placements)
    return Part(origin, rendered.resources, rewrite.resources, findings, waits), rewrite.policy


def _policy_inputs(rendered: Rendered, policy: Policy) -> Iterator[Path]:
    """Wherever a policy file is or could appear, and the CRD sources that the policy names."""
    if rendered.directory and rendered.root:
        above = len(rendered.directory.parts) - len(rendered.root.parts)
        for folder in (rendered.directory, *rendered.directory.parents[: max(above, 0)]):
            yield from (folder / FILE_NAME, folder / ".cmp.yml")
    for source in policy.settings_for(rendered.app).crd_sources:
        if source.path:
            yield source.base / source.path


def _place(site: RenderContext, rendered: Rendered, resource: Resource) -> tuple[str, int]:
    """The file in this repository that an object came from, as far as the renderer tells."""
    if rendered.root != site.root or rendered.directory is None:
        return "", 0
    if rendered.tool == "directory":
        return site.relative(resource.origin), resource.line
    template = rendered.directory / helm_source(resource).partition("/")[2]
    values = rendered.directory / "values.yaml"
    own = [template, values] if rendered.tool == "helm" else []
    return next((site.relative(path) for path in own if path.is_file()), ""), 0
