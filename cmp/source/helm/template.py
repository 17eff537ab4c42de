"""Runs `helm template`, with the arguments that Argo CD gives it."""

from collections.abc import Mapping
from pathlib import Path

from cmp.clients.files import scratch_directory
from cmp.clients.process import ProcessError
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.build import BuildEnvironment, plain_kube_version
from cmp.source.helm.chart import check_chart, lacks_dependencies, read_dependencies
from cmp.source.helm.home import HelmHome
from cmp.source.helm.schemas import needs_the_network
from cmp.source.helm.values import value_arguments
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace

DEFAULT_RELEASE = "release-name"
MISSING_DEPENDENCY = "but missing in charts/ directory"
SWITCHES = {"helm.skipSchemaValidation": "--skip-schema-validation", "helm.skipTests": "--skip-tests"}


def render_chart(request: RenderRequest) -> list[Resource]:
    directory = request.workspace.directory
    if not (directory / "Chart.yaml").is_file():
        raise StewardError(f"{request.describe()} has no Chart.yaml. Check the path, or remove the Helm settings")
    check_chart(request, directory)
    with scratch_directory() as scratch:
        home = HelmHome(request, scratch)
        output = _template(home, directory, [*_release_arguments(request), *value_arguments(request, scratch)])
    return read_manifests(output, f"the render of {request.describe()}", strict=request.parameters.get("strict", False))


def render_templates(files: Mapping[str, str]) -> bytes:
    """What `helm template` prints for a chart that is given as the text of each file. It runs Go templates for us."""
    with scratch_directory() as scratch:
        chart = scratch / "chart"
        (chart / "templates").mkdir(parents=True)
        for name, text in files.items():
            (chart / name).write_bytes(text.encode(errors="replace"))
        home = HelmHome(RenderRequest(Workspace(chart, chart), BuildEnvironment(), {}), scratch)
        return home.run(["template", "."], chart, "filling in a template")


def _template(home: HelmHome, directory: Path, arguments: list[str]) -> bytes:
    """Run helm on the chart. As in Argo CD, dependencies are fetched only if one is missing from charts/."""
    doing = f"rendering {home.request.describe()}"

    def run(chart: Path) -> bytes:
        skips = ["--skip-schema-validation"] if home.request.offline and needs_the_network(chart) else []
        return home.run(["template", ".", *arguments, *skips], chart, doing)

    dependencies = read_dependencies(directory)
    if not lacks_dependencies(directory, dependencies):
        try:
            return run(directory)
        except ProcessError as error:
            if MISSING_DEPENDENCY not in error.stderr:
                raise
    from cmp.source.helm.dependencies import link_with_dependencies

    return run(link_with_dependencies(home, directory, dependencies))


def _release_arguments(request: RenderRequest) -> list[str]:
    """The flags other than values. Each is joined to its value, so that no value can pass for a flag."""
    parameters, build = request.parameters, request.build
    name = parameters.get("helm.releaseName") or build.app.name or DEFAULT_RELEASE
    if "{{" in name:
        raise StewardError("the release name holds '{{', which helm would run as a template. Give a plain name")
    arguments = [f"--name-template={name}"]
    if namespace := parameters.get("helm.namespace") or build.namespace:
        arguments.append(f"--namespace={namespace}")
    if version := plain_kube_version(parameters.get("helm.kubeVersion") or build.kube_version):
        arguments.append(f"--kube-version={version}")
    arguments += [f"--api-versions={api}" for api in parameters.get("helm.apiVersions") or build.api_versions]
    if not parameters.get("helm.skipCrds"):
        arguments.append("--include-crds")
    return arguments + [flag for parameter, flag in SWITCHES.items() if parameters.get(parameter)]
