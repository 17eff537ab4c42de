"""`helm template`, with the arguments that Argo CD gives it."""

from pathlib import Path

from cmp.clients.files import scratch_directory
from cmp.clients.process import ProcessError
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.build import plain_kube_version
from cmp.source.helm.chart import check_chart, read_dependencies
from cmp.source.helm.home import HelmHome
from cmp.source.helm.values import value_arguments
from cmp.source.job import Job

DEFAULT_RELEASE = "release-name"
MISSING_DEPENDENCY = "but missing in charts/ directory"
SWITCHES = {"helm.skipSchemaValidation": "--skip-schema-validation", "helm.skipTests": "--skip-tests"}


def render_chart(job: Job) -> list[Resource]:
    directory = job.workspace.directory
    if not (directory / "Chart.yaml").is_file():
        raise StewardError(f"{job.describe()} has no Chart.yaml. Check the path, or remove the Helm settings")
    check_chart(job, directory)
    with scratch_directory() as scratch:
        home = HelmHome(job, scratch)
        output = _template(home, directory, [*_release_arguments(job), *value_arguments(job, scratch)])
    return read_manifests(output, f"the render of {job.describe()}", strict=job.settings.get("strict", False))


def _template(home: HelmHome, directory: Path, arguments: list[str]) -> bytes:
    """Like Argo CD, use the subcharts that are there, and fetch them only when one is missing."""
    doing = f"rendering {home.job.describe()}"
    dependencies = read_dependencies(directory)
    present = len(list(directory.glob("charts/*")))
    if present >= len({dependency.name for dependency in dependencies}):
        try:
            return home.run(["template", ".", *arguments], directory, doing)
        except ProcessError as error:
            if MISSING_DEPENDENCY not in error.stderr:
                raise
    from cmp.source.helm.dependencies import stage_with_dependencies

    return home.run(["template", ".", *arguments], stage_with_dependencies(home, directory, dependencies), doing)


def _release_arguments(job: Job) -> list[str]:
    """Every value is joined to its flag, so that none can pass for a flag of its own."""
    settings, build = job.settings, job.build
    name = settings.get("helm.releaseName") or build.app or DEFAULT_RELEASE
    if "{{" in name:
        raise StewardError("the release name holds '{{', which helm would run as a template. Give a plain name")
    arguments = [f"--name-template={name}"]
    if namespace := settings.get("helm.namespace") or build.namespace:
        arguments.append(f"--namespace={namespace}")
    if version := plain_kube_version(settings.get("helm.kubeVersion") or build.kube_version):
        arguments.append(f"--kube-version={version}")
    arguments += [f"--api-versions={api}" for api in settings.get("helm.apiVersions") or build.api_versions]
    if not settings.get("helm.skipCrds"):
        arguments.append("--include-crds")
    return arguments + [flag for parameter, flag in SWITCHES.items() if settings.get(parameter)]
