"""Renders under Argo CD: finds the repository that it streamed, reads its parameters and limits the time."""

import json
import os
import signal
from pathlib import Path

from cmp.clients.deadline import Deadline
from cmp.clients.signals import interrupt
from cmp.errors import StewardError
from cmp.source.build import BuildEnvironment
from cmp.source.parameters import HelmFlags, ParameterValues, from_plugin_parameters
from cmp.source.render import render_path
from cmp.source.rendered import Rendered
from cmp.source.renderers import apply_override_files, run_renderer
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace, find_root, real_path

STREAM_PARENT = "_cmp_server"
# The alarm rings a little after the deadline, so that a step which notices by itself can name what was slow.
ALARM_GRACE = 1.0


def render_in_sidecar(
    path: str, build: BuildEnvironment, parameters: ParameterValues, flags: HelmFlags | None = None
) -> Rendered:
    """Render a folder of the streamed repository. A file or stdin takes the working directory's policy."""
    set_alarm()
    is_directory = path != "-" and Path(path).is_dir()
    workspace = find_workspace(Path(path if is_directory else "."), build.path)
    if not is_directory:
        rendered = render_path(path, build, parameters, flags=flags)
        return rendered._replace(directory=workspace.directory, root=workspace.root, in_sidecar=True)
    request = RenderRequest(workspace, build, parameters, flags=flags, in_sidecar=True)
    apply_override_files(request)
    return run_renderer(request)._replace(plugin=True)


def parameters_from_environment() -> ParameterValues:
    try:
        # Argo CD writes UTF-8, whatever this process's locale says.
        entries = json.loads(os.environb.get(b"ARGOCD_APP_PARAMETERS", b"").strip() or b"null")
    except (ValueError, RecursionError) as error:
        raise StewardError(f"ARGOCD_APP_PARAMETERS is not valid JSON: {error}") from error
    return from_plugin_parameters(entries)


def find_workspace(directory: Path, source_path: str) -> Workspace:
    """Find the streamed repository's root. No variable names it, but Argo CD unpacks it at `_cmp_server/<id>`."""
    directory = real_path(directory)
    wanted = Path(os.path.normpath(f"/{source_path}")).parts[1:]
    if STREAM_PARENT in directory.parts[:-1]:
        # The first one: a repository can have a folder of that name too, and must not hide its root's policy so.
        root = Path(*directory.parts[: directory.parts.index(STREAM_PARENT) + 2])
        inside = directory.relative_to(root).parts
        missing = len(wanted) - len(inside)
        return Workspace(directory, root, "/".join(wanted[:missing]) if wanted[missing:] == inside else "")
    if wanted and directory.parts[-len(wanted) :] == wanted:
        return Workspace(directory, directory.parents[len(wanted) - 1])
    return Workspace(directory, find_root(directory) or directory)


def set_alarm() -> None:
    """Raise a timeout when the whole command, rewrite included, overruns. That ends children and cleans up."""
    deadline = Deadline.from_environment(in_sidecar=True)

    def ring(*_: object) -> None:
        interrupt(deadline.error("rendering the app"))

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, deadline.seconds + ALARM_GRACE)
