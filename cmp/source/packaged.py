"""Renders a chart's archive. As in Argo CD it is unpacked first, and nothing outside it may be read."""

from cmp.clients.archive import unpack
from cmp.clients.files import scratch_directory
from cmp.source.helm.home import HelmHome
from cmp.source.helm.pull import ChartPuller, ChartReference
from cmp.source.rendered import Rendered
from cmp.source.renderers import run_renderer
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace


def render_remote_chart(request: RenderRequest, chart: ChartReference) -> Rendered:
    """Pull a chart from its repository and render it."""
    with scratch_directory() as scratch:
        data = ChartPuller(HelmHome(request, scratch)).archive(chart)
    return render_archive(request, data, str(chart))


def render_archive(request: RenderRequest, data: bytes, what: str) -> Rendered:
    """Render a `.tgz`, which messages call `what`."""
    with scratch_directory() as directory:
        unpack(data, directory, what, strip=1)
        request.workspace, request.label = Workspace(directory, directory), what
        rendered = run_renderer(request)
    inputs = tuple(path for path in rendered.inputs if not path.is_relative_to(directory))
    return rendered._replace(directory=None, root=None, inputs=inputs)
