"""Renders a folder with Helm, Kustomize or as plain manifests. Only the renderer that is needed gets imported."""

from pathlib import Path

from cmp.errors import StewardError
from cmp.kube.resource import Resource
from cmp.source.parameters import from_plugin_parameters, named_tool, overlay, rewrite_parameters
from cmp.source.rendered import Rendered
from cmp.source.request import RenderRequest
from cmp.source.workspace import KUSTOMIZATION_NAMES, discover_tool


def run_renderer(request: RenderRequest) -> Rendered:
    """Render the request's folder, with the tool that its parameters name or else the one that its files suggest."""
    directory = request.workspace.directory
    tool = named_tool(request.parameters) or ("helm" if any(request.flags) else discover_tool(directory))
    if any(request.flags) and (tool != "helm" or not (directory / "Chart.yaml").is_file()):
        raise StewardError(f"--values and --set need a chart, and {request.describe()} is not rendered as one")
    request.inputs.update(directory / name for name in (*KUSTOMIZATION_NAMES, "Chart.yaml"))
    try:
        resources = _run(tool, request)
    except OSError as error:
        name = f"{error.filename}: " if error.filename else ""
        raise StewardError(f"cannot render {request.describe()}: {name}{error.strerror}") from error
    return Rendered(
        resources,
        request.build.app,
        request.build.namespace,
        directory=directory,
        root=request.workspace.root,
        steward=rewrite_parameters(request.parameters),
        in_sidecar=request.has_sidecar_rules,
        tool=tool,
        inputs=tuple(sorted(request.inputs)),
        pinned=request.pinned,
        api_versions=request.build.api_versions,
    )


def find_override_files(request: RenderRequest) -> list[Path]:
    """The folder's `.argocd-source.yaml` files, weakest first. A link that leaves the repository is refused."""
    workspace, instance = request.workspace, request.build.app.instance
    names = [".argocd-source.yaml", *([f".argocd-source-{instance}.yaml"] if instance else [])]
    paths = [workspace.directory / name for name in names]
    request.inputs.update(workspace.confine(path, path.name) for path in paths)
    return [path for path in paths if path.is_file()]


def apply_override_files(request: RenderRequest) -> None:
    """Merge the folder's `.argocd-source.yaml` files into the request's parameters."""
    if files := find_override_files(request):
        from cmp.source.native import apply_overrides, from_native

        spec = apply_overrides({}, files)
        request.parameters = overlay(request.parameters, from_native(spec))
        # In the sidecar, Argo CD has already merged these into the parameters that it passed.
        if isinstance(spec.get("plugin"), dict) and not request.in_sidecar:
            request.parameters = overlay(from_plugin_parameters(spec["plugin"].get("parameters")), request.parameters)


def _run(tool: str, request: "RenderRequest") -> list[Resource]:
    if tool == "helm":
        from cmp.source.helm.template import render_chart

        return render_chart(request)
    if tool == "kustomize":
        from cmp.source.kustomize.build import render_kustomization

        return render_kustomization(request)
    from cmp.source.directory import render_directory

    return render_directory(request)
