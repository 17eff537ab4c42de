"""Renders what a path holds. A renderer is imported only when it is needed, so plain input starts fast."""

from pathlib import Path
from typing import TYPE_CHECKING

from cmp.clients.files import read_bytes, read_stdin
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.build import Build
from cmp.source.rendered import Rendered
from cmp.source.settings import Settings, named_tool, overlay, steward_parameters
from cmp.source.workspace import Workspace, find_root, override_files, override_paths, real_path

if TYPE_CHECKING:
    from cmp.source.job import HelmFlags, Job

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
ARCHIVE_SUFFIXES = (".tgz", ".tar.gz")
NOBODY = Build()


def render_path(
    path: str,
    build: Build = NOBODY,
    settings: Settings | None = None,
    *,
    flags: "HelmFlags | None" = None,
    offline: bool = False,
) -> Rendered:
    """Render `-` (stdin), a file of manifests, a chart or its archive, a kustomization or a directory."""
    settings = settings or {}
    is_archive = path.endswith(ARCHIVE_SUFFIXES) and Path(path).is_file()
    if path == "-" or not (is_archive or Path(path).is_dir()):
        if flags or named_tool(settings):
            name = "stdin" if path == "-" else path
            raise StewardError(f"{name} is not a chart or a folder, so values and renderer parameters cannot apply")
        return _read_stream(path, build, settings)

    from cmp.source.job import Job

    real = real_path(path)
    if is_archive:
        from cmp.source.helm.packaged import render_archive

        job = Job(Workspace(real.parent, None), build, settings, flags=flags, offline=offline)
        job.inputs.add(real)
        rendered = render_archive(job, read_bytes(real), path)
        return rendered._replace(directory=real.parent, root=_policy_root(real.parent))
    root = find_root(real)
    if root and not build.path:
        build = build._replace(path=str(real.relative_to(root)))
    job = Job(Workspace(real, root), build, settings, flags=flags, offline=offline)
    apply_override_files(job)
    return render_job(job)._replace(root=_policy_root(real))


def apply_override_files(job: "Job") -> None:
    """Lay the directory's `.argocd-source.yaml` files over the job's settings."""
    if check_override_files(job):
        from cmp.source.native import apply_overrides, from_native
        from cmp.source.settings import from_plugin_parameters

        spec = apply_overrides({}, job.workspace.directory, job.build.instance)
        job.settings = overlay(job.settings, from_native(spec))
        # In the sidecar, Argo CD has already merged these into the parameters that it passed.
        if isinstance(spec.get("plugin"), dict) and not job.in_sidecar:
            job.settings = overlay(from_plugin_parameters(spec["plugin"].get("parameters")), job.settings)


def check_override_files(job: "Job") -> list[Path]:
    """The `.argocd-source.yaml` files that exist, none of them a link to somewhere outside."""
    directory, instance = job.workspace.directory, job.build.instance
    job.inputs.update(job.workspace.confine(path, path.name) for path in override_paths(directory, instance))
    return override_files(directory, instance)


def render_job(job: "Job") -> Rendered:
    directory = job.workspace.directory
    tool = named_tool(job.settings) or ("helm" if any(job.flags) else discover_tool(directory))
    if any(job.flags) and (tool != "helm" or not (directory / "Chart.yaml").is_file()):
        raise StewardError(f"--values and --set need a chart, and {job.describe()} is not rendered as one")
    job.inputs.update(directory / name for name in (*KUSTOMIZATION_NAMES, "Chart.yaml"))
    try:
        resources = _run(tool, job)
    except OSError as error:
        name = f"{error.filename}: " if error.filename else ""
        raise StewardError(f"cannot render {job.describe()}: {name}{error.strerror}") from error
    return _rendered(resources, job.build, job.settings)._replace(
        directory=directory,
        root=job.workspace.root,
        in_sidecar=job.in_sidecar,
        tool=tool,
        inputs=tuple(sorted(job.inputs)),
        pinned=job.pinned,
    )


def discover_tool(directory: Path) -> str:
    """Argo CD's choice: Kustomize wins where a chart and a kustomization share a directory."""
    if any((directory / name).is_file() for name in KUSTOMIZATION_NAMES):
        return "kustomize"
    return "helm" if (directory / "Chart.yaml").is_file() else "directory"


def _run(tool: str, job: "Job") -> list[Resource]:
    if tool == "helm":
        from cmp.source.helm.template import render_chart

        return render_chart(job)
    if tool == "kustomize":
        from cmp.source.kustomize.build import render_kustomization

        return render_kustomization(job)
    from cmp.source.directory import render_directory

    return render_directory(job)


def _read_stream(path: str, build: Build, settings: Settings) -> Rendered:
    data = read_stdin() if path == "-" else read_bytes(Path(path))
    resources = read_manifests(data, "stdin" if path == "-" else path, strict=settings.get("strict", False))
    # A pipe, such as a shell's <(...), lies nowhere: like stdin, it takes the working directory's policy.
    is_file = path != "-" and Path(path).is_file() and not path.startswith("/dev/")
    directory = real_path(Path(path).parent if is_file else ".")
    return _rendered(resources, build, settings)._replace(
        directory=directory, root=_policy_root(directory), inputs=(real_path(path),) if is_file else (), pinned=is_file
    )


def _rendered(resources: list[Resource], build: Build, settings: Settings) -> Rendered:
    return Rendered(
        resources, build.app, build.namespace, steward=steward_parameters(settings), instance=build.instance
    )


def _policy_root(directory: Path) -> Path:
    """The checkout's root. Without Git, the working directory stands in for it when the source lies below."""
    here = real_path(".")
    return find_root(directory) or (here if directory.is_relative_to(here) else directory)
