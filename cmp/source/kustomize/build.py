"""Runs `kustomize build`: in place if nothing would be written, and otherwise in a working copy."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from cmp.clients.cache import NotCached
from cmp.clients.files import scratch_directory
from cmp.clients.process import ProcessError
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.build import plain_kube_version
from cmp.source.helm.chart import check_chart
from cmp.source.helm.home import HelmHome
from cmp.source.helm.schemas import needs_the_network
from cmp.source.kustomize.scan import KustomizationScan
from cmp.source.programs import run_program
from cmp.source.request import RenderRequest
from cmp.source.workspace import KUSTOMIZATION_NAMES, real_path
from cmp.yamltext.emitter import dump
from cmp.yamltext.loader import load_one

LABEL_SWITCHES = {
    "kustomize.forceCommonLabels": "--force",
    "kustomize.labelWithoutSelector": "--without-selector",
    "kustomize.labelIncludeTemplates": "--include-templates",
}
# What Argo CD gives a plugin that has provideGitCreds, besides the request's NETWORK_VARIABLES.
GIT_CREDENTIALS = (
    *("GIT_ASKPASS", "GIT_TERMINAL_PROMPT", "ARGOCD_GIT_ASKPASS_NONCE", "ARGOCD_ASK_PASS_SOCK", "ARGOCD_BINARY_NAME"),
    *("ARGOCD_GIT_AUTH_HEADER", "ARGOCD_GIT_BEARER_AUTH_HEADER"),
    *("GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_SSL_NO_VERIFY", "SOCKS5_USER", "SOCKS5_PASSWD"),
)
# Where the repo server's pod keeps the `argocd` program for its sidecars.
ARGO_CD_PROGRAMS = "/var/run/argocd"
# Kustomize tries each resource as a file before it tries it as a folder, and reports both tries at every level.
_FIRST_TRY = re.compile(r"accumulating resources: accumulation err='[^\n]*? must resolve to a file': recursed ")


class WorkingCopy:
    """A copy of what a kustomization reads, for `kustomize edit` and pulled charts to write into.

    Every path keeps its place and every link stays a link, so kustomize allows and refuses what it would in place.
    """

    def __init__(self, base: Path) -> None:
        self.base = base
        self._copied: set[Path] = set()

    def path(self, original: Path) -> Path:
        return self.base / original.relative_to("/")

    def reach(self, original: Path) -> Path:
        """Recreate the folders and links on the way to `original`, and return where it really is."""
        real = Path("/")
        for part in original.parts[1:]:
            self.path(real).mkdir(parents=True, exist_ok=True)
            real /= part
            if os.path.islink(real):  # noqa: PTH114
                link, real = self.path(real), real_path(real)
                if not link.is_symlink():
                    link.symlink_to(self.path(real))
        return real

    def add(self, original: Path) -> None:
        """Copy a file, or a folder with all that is in it. One that is missing is for kustomize to report."""
        if not os.path.exists(original):  # noqa: PTH110
            return
        real = self.reach(original)
        if real in self._copied:
            return
        self._copied.add(real)
        if real.is_dir():
            self.path(real).mkdir(parents=True, exist_ok=True)
            for entry in real.iterdir():
                if entry.name != ".git":
                    self.add(entry)
        elif real.is_file():
            self.path(real).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(real, self.path(real))


def render_kustomization(request: RenderRequest) -> list[Resource]:
    directory = request.workspace.directory
    if not any((directory / name).is_file() for name in KUSTOMIZATION_NAMES):
        raise StewardError(
            f"{request.describe()} has no kustomization.yaml. Check the path, or remove the Kustomize settings"
        )
    commands, patches = _edit_commands(request), _patches(request)
    scan = KustomizationScan(request)
    scan.kustomization(directory)
    scan.content(directory, {"components": _components(request), "patches": patches})
    program, options, doing = _program(request), _build_options(request, scan), f"building {request.describe()}"
    with scratch_directory() as scratch:
        home, copy = HelmHome(request, scratch), WorkingCopy(scratch / "copy")
        env = home.environment(network=True) | _variables(request, options)
        if commands or patches or scan.charts or (scan.computed and "--enable-helm" in options):
            _copy_inputs(copy, scan, home)
            directory = copy.path(directory)
        try:
            for command in commands:
                run_program(request, [program, "edit", *command], directory, env, doing)
            _add_patches(directory, patches)
            output = run_program(request, [program, "build", ".", *options], directory, env, doing)
        except ProcessError as error:
            raise StewardError(_FIRST_TRY.sub("", str(error).replace(str(copy.base), ""))) from error
    return read_manifests(output, f"the build of {request.describe()}", strict=request.parameters.get("strict", False))


def _variables(request: RenderRequest, options: list[str]) -> dict[str, str]:
    """What Argo CD adds to kustomize's environment: the build's variables, and Git's credentials for remote bases."""
    if "--enable-alpha-plugins" in options:
        request.substitute("$ARGOCD_APP_REVISION")  # only a plugin can read it, and it costs a call of git
    credentials = {name: os.environ[name] for name in GIT_CREDENTIALS if name in os.environ}
    if credentials.get("GIT_ASKPASS") == "argocd":
        credentials["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), ARGO_CD_PROGRAMS])
    return request.build.variables() | credentials


def _program(request: RenderRequest) -> str:
    """The kustomize to run: the one on PATH, or the version that the administrator has registered."""
    wanted = request.parameters.get("kustomize.version")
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


def _build_options(request: RenderRequest, scan: KustomizationScan) -> list[str]:
    parameters = request.parameters
    options = os.environ.get("CMP_KUSTOMIZE_BUILD_OPTIONS", "").split()
    if restrictor := parameters.get("kustomize.loadRestrictor"):
        options.append(f"--load-restrictor={restrictor}")
    if scan.computed and request.has_sidecar_rules:
        # What such a generator will read is known only once kustomize has run.
        if scan.charts or "LoadRestrictionsNone" in " ".join(options):
            raise StewardError(
                f"{request.workspace.show(scan.computed[0])} is a generator or transformer that is not a plain file, "
                "so it cannot be checked. List its files, or do without helmCharts and LoadRestrictionsNone"
            )
        options.append("--enable-helm=false")
    elif scan.charts or "--enable-helm" in options:
        options.append("--enable-helm")
        if version := plain_kube_version(parameters.get("kustomize.kubeVersion") or request.build.kube_version):
            options.append(f"--helm-kube-version={version}")
        options += [
            f"--helm-api-versions={api}"
            for api in parameters.get("kustomize.apiVersions") or request.build.api_versions
        ]
    return options


def _copy_inputs(copy: WorkingCopy, scan: KustomizationScan, home: HelmHome) -> None:
    """Copy all that the scan found, and pull the charts that are missing."""
    request = home.request
    for folder in scan.folders:
        copy.reach(folder)
    for path in scan.paths:
        if os.path.isdir(path):  # noqa: PTH112
            request.read_tree(request.workspace.confine(path, request.workspace.show(path)))
        copy.add(path)
    missing = [chart for chart in scan.charts if chart.repository and not chart.directory.is_dir()]
    for chart in scan.charts:
        if chart.directory.is_dir():
            check_chart(request, chart.directory)
    if missing:
        # Kustomize pulls only what is not there yet, and would use neither the cache nor the credentials.
        from cmp.clients.archive import unpack
        from cmp.source.helm.dependencies import chart_archive
        from cmp.source.helm.pull import ChartPuller, ChartReference

        puller = ChartPuller(home)
        for chart in dict.fromkeys(missing):
            reference = ChartReference(chart.repository, chart.name, chart.version)
            unpack(chart_archive(puller, reference), copy.path(chart.directory), str(reference), strip=1)
            if request.mapped(chart.repository):  # kustomize reads this file, which a stand-in may lack
                copy.path(chart.directory / "values.yaml").touch()
    for chart in scan.charts:
        if request.offline and needs_the_network(copy.path(chart.directory)):
            raise NotCached(f"the chart {chart.name} has a schema that helm would download", "Run without --offline")


def _add_patches(directory: Path, patches: list[dict[str, Any]]) -> None:
    if not patches:
        return
    path = next(directory / name for name in KUSTOMIZATION_NAMES if (directory / name).is_file())
    content = load_one(path.read_bytes(), path.name)
    if not isinstance(content, dict) or not isinstance(content.get("patches") or [], list):
        raise StewardError(f"{path.name} must hold a mapping whose patches are a list")
    path.write_bytes(dump({**content, "patches": [*(content.get("patches") or []), *patches]}))


def _edit_commands(request: RenderRequest) -> list[list[str]]:
    """The `kustomize edit` commands that Argo CD runs, in its order. `--` keeps a value from passing for a flag."""
    parameters = request.parameters

    def single(name: str) -> list[str]:
        return [parameters[name]] if parameters.get(name) else []

    def pairs(name: str, substituted: bool) -> list[str]:
        return [
            f"{key}:{request.substitute(text) if substituted else text}"
            for key, text in parameters.get(name, {}).items()
        ]

    commands = (
        (["set", "nameprefix"], single("kustomize.namePrefix")),
        (["set", "namesuffix"], single("kustomize.nameSuffix")),
        (["set", "image"], [request.substitute(image) for image in parameters.get("kustomize.images", ())]),
        (["set", "replicas"], _replicas(request)),
        (
            ["add", "label", *(flag for name, flag in LABEL_SWITCHES.items() if parameters.get(name))],
            pairs("kustomize.commonLabels", True),
        ),
        (
            ["add", "annotation", *(["--force"] if parameters.get("kustomize.forceCommonAnnotations") else [])],
            pairs("kustomize.commonAnnotations", parameters.get("kustomize.commonAnnotationsEnvsubst", False)),
        ),
        (["set", "namespace"], single("kustomize.namespace")),
        (["add", "component"], _components(request)),
    )
    return [[*command, "--", *values] for command, values in commands if values]


def _components(request: RenderRequest) -> list[str]:
    names = list(request.parameters.get("kustomize.components", ()))
    if not request.parameters.get("kustomize.ignoreMissingComponents"):
        return names
    paths = [request.workspace.confine(request.workspace.directory / name, f"the component {name}") for name in names]
    request.inputs.update(paths)
    return [name for name, path in zip(names, paths, strict=True) if os.path.exists(path)]  # noqa: PTH110


def _patches(request: RenderRequest) -> list[dict[str, Any]]:
    entries = (
        load_one(request.parameters.get("kustomize.patches", "").encode(), "the parameter kustomize.patches") or []
    )
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise StewardError("kustomize.patches must be a YAML list whose entries have a patch or a path, and a target")
    return entries


def _replicas(request: RenderRequest) -> list[str]:
    counts = request.parameters.get("kustomize.replicas", {})
    for name, count in counts.items():
        if not count.isdecimal():
            raise StewardError(f"kustomize.replicas gives {name} the count {count!r}. Give a whole number")
    return [f"{name}={count}" for name, count in counts.items()]
