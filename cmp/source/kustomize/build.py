"""`kustomize build`: in place when nothing would be written, and otherwise on a staged copy."""

import os
from pathlib import Path
from typing import Any

from cmp.clients.files import scratch_directory
from cmp.clients.process import ProcessError
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.build import plain_kube_version
from cmp.source.helm.chart import check_chart
from cmp.source.helm.home import HelmHome
from cmp.source.job import Job
from cmp.source.kustomize import edits
from cmp.source.kustomize.scan import Scan
from cmp.source.kustomize.stage import Stage
from cmp.source.programs import run_program
from cmp.source.render import KUSTOMIZATION_NAMES
from cmp.yamltext.emitter import dump
from cmp.yamltext.loader import load_one


def render_kustomization(job: Job) -> list[Resource]:
    directory = job.workspace.directory
    if not any((directory / name).is_file() for name in KUSTOMIZATION_NAMES):
        raise StewardError(
            f"{job.describe()} has no kustomization.yaml. Check the path, or remove the Kustomize settings"
        )
    commands, patches = edits.edit_commands(job), edits.patches(job)
    scan = Scan(job)
    scan.kustomization(directory)
    scan.content(directory, {"components": edits.components(job), "patches": patches})
    program, options, doing = _program(job), _build_options(job, scan), f"building {job.describe()}"
    with scratch_directory() as scratch:
        home, stage = HelmHome(job, scratch), Stage(scratch / "stage")
        env = home.environment(network=True)
        if commands or patches or scan.charts or (scan.computed and "--enable-helm" in options):
            _fill(stage, scan, home)
            directory = stage.path(directory)
        try:
            for command in commands:
                run_program(job, [program, "edit", *command], directory, env, doing)
            _add_patches(directory, patches)
            output = run_program(job, [program, "build", ".", *options], directory, env, doing)
        except ProcessError as error:
            raise StewardError(str(error).replace(str(stage.base), "")) from error
    return read_manifests(output, f"the build of {job.describe()}", strict=job.settings.get("strict", False))


def _program(job: Job) -> str:
    wanted = job.settings.get("kustomize.version")
    if not wanted:
        return "kustomize"
    for entry in os.environ.get("CMP_KUSTOMIZE_VERSIONS", "").split(","):
        version, _, program = entry.strip().partition("=")
        if version == wanted and program:
            return program
    raise StewardError(
        f"kustomize version {wanted} is not registered. "
        f"Remove kustomize.version, or add {wanted}=/path/to/kustomize to CMP_KUSTOMIZE_VERSIONS"
    )


def _build_options(job: Job, scan: Scan) -> list[str]:
    settings = job.settings
    options = os.environ.get("CMP_KUSTOMIZE_BUILD_OPTIONS", "").split()
    if restrictor := settings.get("kustomize.loadRestrictor"):
        options.append(f"--load-restrictor={restrictor}")
    if scan.computed and job.in_sidecar:
        # What such a generator will read is known only once kustomize has run.
        if scan.charts or "LoadRestrictionsNone" in " ".join(options):
            raise StewardError(
                f"{job.workspace.show(scan.computed[0])} is a generator or transformer that is not a plain file, so it "
                "cannot be checked. List its files themselves, or do without helmCharts and LoadRestrictionsNone"
            )
        options.append("--enable-helm=false")
    elif scan.charts or "--enable-helm" in options:
        options.append("--enable-helm")
        if version := plain_kube_version(settings.get("kustomize.kubeVersion") or job.build.kube_version):
            options.append(f"--helm-kube-version={version}")
        options += [
            f"--helm-api-versions={api}" for api in settings.get("kustomize.apiVersions") or job.build.api_versions
        ]
    return options


def _fill(stage: Stage, scan: Scan, home: HelmHome) -> None:
    job = home.job
    for folder in scan.folders:
        stage.reach(folder)
    for path in scan.paths:
        if os.path.isdir(path):  # noqa: PTH112
            job.read_tree(job.workspace.confine(path, job.workspace.show(path)))
        stage.copy(path)
    missing = [chart for chart in scan.charts if chart.repository and not chart.directory.is_dir()]
    for chart in scan.charts:
        if chart.directory.is_dir():
            check_chart(job, chart.directory)
    if missing:
        # Kustomize pulls only what is not there yet, and would use neither the cache nor the credentials.
        from cmp.clients.archive import unpack
        from cmp.source.helm.pull import ChartReference, Puller

        puller = Puller(home)
        for chart in dict.fromkeys(missing):
            reference = ChartReference(chart.repository, chart.name, chart.version)
            unpack(puller.archive(reference), stage.path(chart.directory), str(reference), strip=1)


def _add_patches(directory: Path, patches: list[dict[str, Any]]) -> None:
    if not patches:
        return
    path = next(directory / name for name in KUSTOMIZATION_NAMES if (directory / name).is_file())
    content = load_one(path.read_bytes(), path.name)
    if not isinstance(content, dict) or not isinstance(content.get("patches") or [], list):
        raise StewardError(f"{path.name} must hold a mapping whose patches are a list")
    path.write_bytes(dump({**content, "patches": [*(content.get("patches") or []), *patches]}))
