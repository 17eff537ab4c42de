"""Charts that come as an archive. Like Argo CD, unpack first and render from disk, so the chart is the boundary."""

from cmp.clients.archive import unpack
from cmp.clients.files import scratch_directory
from cmp.source.helm.home import HelmHome
from cmp.source.helm.pull import ChartReference, Puller
from cmp.source.job import Job
from cmp.source.render import render_job
from cmp.source.rendered import Rendered
from cmp.source.workspace import Workspace


def render_remote_chart(job: Job, chart: ChartReference) -> Rendered:
    with scratch_directory() as scratch:
        data = Puller(HelmHome(job, scratch)).archive(chart)
    return render_archive(job, data, str(chart))


def render_archive(job: Job, data: bytes, what: str) -> Rendered:
    with scratch_directory() as directory:
        unpack(data, directory, what, strip=1)
        job.workspace, job.label = Workspace(directory, directory), what
        rendered = render_job(job)
    inputs = tuple(path for path in rendered.inputs if not path.is_relative_to(directory))
    return rendered._replace(directory=None, root=None, inputs=inputs)
