"""Charts that come as an archive. Like Argo CD, unpack first and render from disk, so the chart is the boundary."""

from cmp.clients.archive import unpack
from cmp.clients.files import scratch_directory
from cmp.source.helm.home import HelmHome
from cmp.source.helm.pull import ChartPuller, ChartReference
from cmp.source.rendered import Rendered
from cmp.source.renderers import run_renderer
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace


def render_remote_chart(request: RenderRequest, chart: ChartReference) -> Rendered:
    with scratch_directory() as scratch:
        data = ChartPuller(HelmHome(request, scratch)).archive(chart)
    return render_archive(request, data, str(chart))


def render_archive(request: RenderRequest, data: bytes, what: str) -> Rendered:
    with scratch_directory() as directory:
        unpack(data, directory, what, strip=1)
        request.workspace, request.label = Workspace(directory, directory), what
        rendered = run_renderer(request)
    inputs = tuple(path for path in rendered.inputs if not path.is_relative_to(directory))
    return rendered._replace(directory=None, root=None, inputs=inputs)
