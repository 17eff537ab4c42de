"""A chart's values, as helm's arguments. Weakest first: files, inline values, then single values."""

import os
import re
from pathlib import Path

from cmp.argocd import globs
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace, real_path
from cmp.yamltext.encoding import to_utf8

# Helm splits its flags at commas and unquotes them, so a file with any other character is passed as a copy.
PLAIN_PATH = r"[\w/.@+-]+"
FETCH_SECONDS = 30.0

PathOrUrl = Path | str  # A str is a URL.


def value_arguments(request: RenderRequest, scratch: Path) -> list[str]:
    parameters, flags, files = request.parameters, request.flags, _Files(request, scratch)
    arguments = [f"--values={files.values(location)}" for location in value_files(request)]
    if inline := parameters.get("helm.values"):
        arguments.append(f"--values={files.write(inline.encode(errors='surrogateescape'), 'helm.values')}")
    arguments += [f"--values={files.values(_users_file(request, name))}" for name in flags.values]
    for flag, parameter in (("--set", "helm.parameters"), ("--set-string", "helm.stringParameters")):
        for key, value in parameters.get(parameter, {}).items():
            arguments.append(f"{flag}={key}={escape_commas(request.substitute(value))}")
    for key, name in parameters.get("helm.fileParameters", {}).items():
        if "=" in key or "," in key:  # It would name a second file, unchecked.
            raise StewardError(f"the file parameter {key!r} has '=' or ',' in its name. Set it in a values file")
        arguments.append(f"--set-file={key}={files.name(_existing(request, name, 'the file parameter'))}")
    arguments += [f"--set={word}" for word in flags.set] + [f"--set-string={word}" for word in flags.set_string]
    for key, _, name in (word.partition("=") for word in flags.set_file):
        arguments.append(f"--set-file={key}={files.name(_users_file(request, name))}")
    return arguments


def escape_commas(value: str) -> str:
    """Escape the commas in a `--set` value, unless it is a `{list}`, as Argo CD does."""
    return value if value.startswith("{") and value.endswith("}") else re.sub(r"(?<!\\),", r"\\,", value)


def value_files(request: RenderRequest) -> list[PathOrUrl]:
    """The values files in order, each once. One listed by name keeps that place, even if an earlier glob has it."""
    lenient = request.parameters.get("helm.ignoreMissingValueFiles", False)
    entries = [
        (name, *_locate(request, name, "the values file")) for name in request.parameters.get("helm.valueFiles", ())
    ]
    named = {location for _, _, location in entries}
    found: list[PathOrUrl] = []
    for name, workspace, location in entries:
        if isinstance(location, Path) and globs.is_glob(workspace.show(location)):
            matched = _expand(request, workspace, location)
            if not matched and not lenient:
                raise StewardError(f"no values file matches {name}. Correct it, or set helm.ignoreMissingValueFiles")
            found += [path for path in matched if path not in named]
        elif isinstance(location, str) or location.exists():
            found.append(location)
        elif not lenient:
            raise StewardError(
                f"the values file {workspace.show(location)} does not exist. "
                "Correct the path, or set helm.ignoreMissingValueFiles"
            )
    return list(dict.fromkeys(found))


def _expand(request: RenderRequest, workspace: Workspace, pattern: Path) -> list[Path]:
    start, segments = globs.split(pattern, workspace.root or Path(os.path.commonpath([workspace.directory, pattern])))
    request.inputs.add(start)
    if "**" in segments and workspace.root and start.is_dir():
        workspace.files_under(start)  # Refuses a link to the outside before the search can wander through it.
    paths = [
        workspace.confine(path, f"the values file {workspace.show(path)}") for path in globs.expand(start, segments)
    ]
    request.inputs.update(paths)
    return paths


def _existing(request: RenderRequest, name: str, what: str) -> PathOrUrl:
    workspace, location = _locate(request, name, what)
    if isinstance(location, Path) and not location.is_file():
        raise StewardError(f"{what} {workspace.show(location)} does not exist. Correct the path")
    return location


def _locate(request: RenderRequest, name: str, what: str) -> tuple[Workspace, PathOrUrl]:
    """Resolve a file's name to a path or URL, and to the workspace that it lies in: a `$ref` has its own."""
    workspace = request.workspace
    first, _, rest = name.partition("/")
    if first in request.references:
        root = request.references[first]()
        workspace, name = Workspace(root, root), f"/{rest}"
    elif re.fullmatch(r"\$(?!ARGOCD_APP_)[\w-]+", first):
        # Substitution would make this a path from the root, and a lenient render would go on with default values.
        raise StewardError(
            f"{what} {name} refers to another source, and {first} is not visible here. "
            "A plugin never sees other sources: `cmp migrate` can inline the values or write a wrapper chart. "
            f"A native Application needs a source with `ref: {first[1:]}`"
        )
    name = request.substitute(name)
    if scheme := re.match(r"([A-Za-z][A-Za-z0-9+.-]*):", name):
        if scheme[1].lower() not in ("http", "https"):
            raise StewardError(f"{what} has the URL scheme {scheme[1]!r}. Only http and https are allowed")
        return workspace, name
    path = workspace.resolve(name, what)
    request.inputs.add(path)
    return workspace, path


def _users_file(request: RenderRequest, name: str) -> PathOrUrl:
    """A file from the command line, which may lie anywhere."""
    if name.startswith(("http://", "https://")):
        return name
    path = Path("/dev/stdin" if name == "-" else name)
    if not path.exists():
        raise StewardError(f"the values file {name} does not exist. Its path counts from the working directory")
    request.inputs.add(real_path(path))
    return path.absolute()


class _Files:
    """Gives each file a name that helm reads as one local path."""

    def __init__(self, request: RenderRequest, scratch: Path) -> None:
        self.request = request
        self.scratch = scratch
        self.count = 0

    def values(self, location: PathOrUrl) -> str:
        """As `name`, for a values file. UTF-16 is converted, as Helm 4 cannot read it."""
        name = self.name(location)
        data = read_bytes(Path(name))
        return self.write(to_utf8(data, str(location)), "values") if b"\0" in data[:4] else name

    def name(self, location: PathOrUrl) -> str:
        self.request.value_files.add(Path(name := self._name(location)))
        return name

    def _name(self, location: PathOrUrl) -> str:
        if isinstance(location, str):
            from cmp.clients.http import fetch

            request = self.request
            request.pinned = False
            seconds = min(FETCH_SECONDS, request.deadline.remaining("fetching a values file"))
            return self.write(
                fetch(location, in_sidecar=request.has_sidecar_rules, offline=request.offline, timeout=seconds), "url"
            )
        if re.fullmatch(PLAIN_PATH, str(location)) and location.is_file() and not location.is_relative_to("/dev"):
            return str(location)
        return self.write(read_bytes(location), re.sub(r"[^\w.-]", "_", location.name)[-100:])

    def write(self, data: bytes, label: str) -> str:
        self.count += 1
        path = self.scratch / f"{self.count}-{label}"
        path.write_bytes(data)
        return str(path)
