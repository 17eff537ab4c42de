"""Renders one Application or ApplicationSet as Argo CD would. Only the plugin and the proxy rewrite it."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from cmp.argocd import sync
from cmp.argocd.application import Application, ApplicationSource
from cmp.argocd.appset.expand import expand
from cmp.argocd.appset.generators import GitTree
from cmp.clients.files import read_bytes
from cmp.kube.fields import dig, strings
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy, ProxyMode
from cmp.repository.application_sets import helm_template, open_tree
from cmp.repository.definitions import (
    ArgoObjects,
    RenderResult,
    RenderTask,
    define,
    find_argo_objects,
    merge_argo_objects,
)
from cmp.repository.model import AppSource, RenderSummary
from cmp.repository.render.context import RenderContext
from cmp.repository.render.summary import AppTarget, RenderedSource, helm_source, summarise
from cmp.rewrite.run import rewrite_rendered
from cmp.source.application import as_proxied, render_source
from cmp.source.parameters import from_plugin_parameters, rewrite_parameters
from cmp.source.rendered import Rendered

# The rewrite sees only one app. The audit sees who provides a kind, and whether the lack of a gate matters.
_ANSWERED_BY_THE_AUDIT = frozenset({"unknown-kind", "installer-assumed", "no-gate"})


def render_application(context: RenderContext, task: RenderTask) -> tuple[RenderResult, set[str]]:
    """The result, and every path whose content it depends on."""
    definition = task.definition
    application = Application.from_object(definition.manifest, definition.file or definition.name, definition.line)
    renders = _from_files(context, application, task.manifests) if task.manifests else _render(context, application)
    sources, found, inputs = [], [], set[str]()
    proxy_mode = context.options.proxy.mode_for(application.ref) if definition.kind == "Application" else ""
    for source, plain in renders:
        rendered = as_proxied(plain, application, source, context.repositories) if proxy_mode == "rewrite" else plain
        sources.append(done := _rewrite(context, source, rendered, "" if rendered.plugin else proxy_mode))
        found.append(find_argo_objects(done.output, partial(_place, context, rendered)))
        inputs.update(map(context.relative, (*rendered.inputs, *_policy_inputs(rendered, done.policy))))

    policy = max(sources, key=lambda each: each.origin.is_rewritten).policy if sources else Policy()
    target = AppTarget(
        application.ref,
        application.destination_namespace,
        policy,
        is_helm_release=definition.kind == "Release",
        sync_options=strings(definition.manifest, "spec", "syncPolicy", "syncOptions"),
        diffs_on_the_server=sync.diffs_on_the_server(definition.manifest),
    )
    contents = RenderSummary() if definition.kind == "Directory" else summarise(sources, target, context.keep_text)
    objects = merge_argo_objects(found)
    reads = local_directories(context, application)
    if objects.definitions or any(path.endswith((".yaml", ".yml", ".json")) for path in inputs):
        reads |= {path for path in inputs if not path.startswith("/") and (context.root / path).is_file()}
    refs = (each for each in application.sources if each.ref and each.is_git)
    has_ref = any(context.repositories.local(each.repo_url) == context.root for each in refs)
    origins = tuple(each.origin._replace(has_local_ref=has_ref and bool(each.origin.chart)) for each in sources)
    return RenderResult(objects, contents, origins, context.keep_policy(policy), frozenset(reads)), inputs


def render_application_set(context: RenderContext, task: RenderTask) -> RenderResult:
    """Expand an ApplicationSet. Only Helm's answers are cached, as the rest is quick."""
    reads: set[str] = set()

    @cache
    def tree(url: str, revision: str) -> GitTree:
        return open_tree(context.repositories, url, revision, lambda path: reads.add(context.relative(path)))

    def run_helm(files: Mapping[str, str]) -> bytes:
        key = context.key("template", files)
        if (output := context.store.get(key)) is None:
            context.store.put(key, output := helm_template(files))
        return output

    expansion = expand(task.definition.manifest, run_helm, tree, task.clusters)
    definitions = tuple(
        define("Application", item.application, wave=item.step)._replace(is_in_no_step=item.is_in_no_step)
        for item in expansion.generated
    )
    return RenderResult(ArgoObjects(definitions), reads=frozenset(reads), failures=tuple(expansion.failures))


def local_directories(context: RenderContext, application: Application) -> set[str]:
    """The folders of this repository that the app's sources point at."""
    return {
        posixpath.normpath(source.path)
        for source in application.sources
        if source.renders and not source.chart and context.repositories.local(source.repo_url) == context.root
    }


def _render(context: RenderContext, application: Application) -> Iterator[tuple[ApplicationSource, Rendered]]:
    options = context.options
    render = partial(
        render_source, kube_version=options.kube_version, api_versions=options.api_versions, renderers=options.renderers
    )
    return ((each, render(application, each, context.repositories)) for each in application.sources if each.renders)


def _from_files(
    context: RenderContext, application: Application, files: Sequence[Path]
) -> Iterator[tuple[ApplicationSource, Rendered]]:
    """Read the files of --rendered in place of all the app's sources. Rewriting them twice changes nothing."""
    source = max(application.sources, key=lambda source: (source.uses_steward, source.renders))
    root = None if source.chart else context.repositories.local(source.repo_url)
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


def _rewrite(
    context: RenderContext, source: ApplicationSource, rendered: Rendered, proxy_mode: ProxyMode
) -> RenderedSource:
    """The source's objects after the rewrite, which leaves a native source as it is."""
    is_local = not source.chart and rendered.root == context.root
    # The proxy reads a chart's policy from a ref source.
    has_ref_here = rendered.proxied and rendered.root == context.root
    origin = AppSource(
        source.repo_url,
        source.path,
        source.chart,
        source.revision,
        rendered.plugin,
        is_local or has_ref_here,
        is_local,
        rendered.pinned,
        proxy_mode,
    )
    # --policy stands for the repository's .cmp.yaml, which never reaches the render of a remote chart.
    policy_file = None if source.chart and not has_ref_here else context.options.policy_file
    if not rendered.is_rewritten:
        policy = load_policy(rendered.directory, rendered.root, explicit=policy_file) if is_local else Policy()
        return RenderedSource(origin, policy, rendered.resources, rendered.resources)
    rewrite = rewrite_rendered(rendered, policy_file, offline=context.options.offline)
    findings = [
        finding._replace(message=finding.message.replace(f"{context.root}/", ""))
        for finding in rewrite.findings
        if finding.rule not in _ANSWERED_BY_THE_AUDIT
    ]
    reasons = {added.resource: added.reason for added in rewrite.additions}
    reasons |= {placement.resource: placement.reason for placement in rewrite.placements if placement.reason}
    return RenderedSource(origin, rewrite.policy, rendered.resources, rewrite.resources, findings, reasons)


def _policy_inputs(rendered: Rendered, policy: Policy) -> Iterator[Path]:
    """Wherever a policy file is or could appear, and the CRD sources that the policy names."""
    if rendered.directory and rendered.root:
        above = len(rendered.directory.parts) - len(rendered.root.parts)
        for folder in (rendered.directory, *rendered.directory.parents[: max(above, 0)]):
            yield from (folder / FILE_NAME, folder / ".cmp.yml")
    for source in policy.settings_for(rendered.app).crd_sources:
        if source.path:
            yield source.base / source.path


def _place(context: RenderContext, rendered: Rendered, resource: Resource) -> tuple[str, int]:
    """The file in this repository that an object came from, as far as the renderer tells."""
    if rendered.root != context.root or rendered.directory is None:
        return "", 0
    if rendered.tool == "directory":
        return context.relative(resource.origin), resource.line
    template = rendered.directory / helm_source(resource).partition("/")[2]
    values = rendered.directory / "values.yaml"
    own = [template, values] if rendered.tool == "helm" else []
    return next((context.relative(path) for path in own if path.is_file()), ""), 0
