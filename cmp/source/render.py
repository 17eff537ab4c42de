"""Renders what a path holds. Renderers are imported only for a folder or a chart, so a stream starts fast."""

from collections.abc import Callable
from pathlib import Path

from cmp.clients.files import read_bytes, read_stdin
from cmp.errors import StewardError
from cmp.kube.manifests import check_not_cut_off, read_manifests
from cmp.source.build import BuildEnvironment
from cmp.source.parameters import HelmFlags, ParameterValues, named_tool, rewrite_parameters
from cmp.source.rendered import Rendered
from cmp.source.workspace import Workspace, find_root, real_path

ARCHIVE_SUFFIXES = (".tgz", ".tar.gz")


def render_path(
    path: str,
    build: BuildEnvironment | None = None,
    parameters: ParameterValues | None = None,
    *,
    flags: HelmFlags | None = None,
    offline: bool = False,
    mapped: Callable[[str], Path | None] = lambda _: None,
) -> Rendered:
    """Render `-` (stdin), a file of manifests, a chart or its archive, a kustomization or a directory."""
    build, parameters = build or BuildEnvironment(), parameters or {}
    is_archive = path.endswith(ARCHIVE_SUFFIXES) and Path(path).is_file()
    if path == "-" or not (is_archive or Path(path).is_dir()):
        if flags or named_tool(parameters):
            name = "stdin" if path == "-" else path
            raise StewardError(f"{name} is not a chart or a folder, so values and renderer parameters cannot apply")
        return _read_stream(path, build, parameters)

    from cmp.source.renderers import apply_override_files, run_renderer
    from cmp.source.request import RenderRequest

    real = real_path(path)
    if is_archive:
        from cmp.source.packaged import render_archive

        request = RenderRequest(Workspace(real.parent, None), build, parameters, flags=flags, offline=offline)
        request.inputs.add(real)
        rendered = render_archive(request, read_bytes(real), path)
        return rendered._replace(directory=real.parent, root=_policy_root(real.parent))
    root = find_root(real)
    if root and not build.path:
        build = build._replace(path=str(real.relative_to(root)))
    request = RenderRequest(Workspace(real, root), build, parameters, flags=flags, offline=offline, mapped=mapped)
    apply_override_files(request)
    return run_renderer(request)._replace(root=_policy_root(real))


def _read_stream(path: str, build: BuildEnvironment, parameters: ParameterValues) -> Rendered:
    data = read_stdin() if path == "-" else read_bytes(Path(path))
    resources = read_manifests(data, "stdin" if path == "-" else path, strict=parameters.get("strict", False))
    # A pipe, such as a shell's <(...), lies nowhere: like stdin, it takes the working directory's policy.
    is_file = path != "-" and Path(path).is_file() and not path.startswith("/dev/")
    if resources and not Path("/dev/stdin" if path == "-" else path).is_file():
        check_not_cut_off(resources[-1])
    directory = real_path(Path(path).parent if is_file else ".")
    return Rendered(
        resources,
        build.app,
        build.namespace,
        directory=directory,
        root=_policy_root(directory),
        steward=rewrite_parameters(parameters),
        inputs=(real_path(path),) if is_file else (),
        pinned=is_file,
        api_versions=build.api_versions,
    )


def _policy_root(directory: Path) -> Path:
    """The checkout's root. Without Git, the working directory stands in for it when the source lies below."""
    here = real_path(".")
    return find_root(directory) or (here if directory.is_relative_to(here) else directory)
