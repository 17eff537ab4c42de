"""Looks at a chart before helm does: whether it stays inside the repository, and what it depends on."""

from pathlib import Path
from typing import Any, NamedTuple

from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.source.helm.schemas import check_file, is_suspect
from cmp.source.request import RenderRequest
from cmp.yamltext.loader import load_all


class ChartDependency(NamedTuple):
    name: str
    version: str
    repository: str
    fields: dict[str, Any]  # The entry as it was written.


def check_chart(request: RenderRequest, directory: Path) -> None:
    """Refuse a chart whose links or schemas lead outside the repository, as helm would follow them."""
    files = request.read_tree(directory)
    for name, path in files:
        if request.checks_schemas and is_suspect(name):
            check_file(name, read_bytes(path), request.workspace.show(path))


def read_dependencies(directory: Path) -> list[ChartDependency]:
    """The chart's dependencies. A requirements.yaml, from before Helm 3, wins over Chart.yaml."""
    legacy = directory / "requirements.yaml"
    found = dependencies_in(read_mapping(legacy), legacy) if legacy.is_file() else []
    return found or dependencies_in(read_mapping(directory / "Chart.yaml"), directory / "Chart.yaml")


def lacks_dependencies(directory: Path, dependencies: list[ChartDependency]) -> bool:
    """Whether charts/ has too few entries to hold them all."""
    return len(list(directory.glob("charts/*"))) < len({dependency.name for dependency in dependencies})


def read_mapping(path: Path) -> dict[str, Any]:
    content: Any = next(iter(load_all(read_bytes(path), str(path))), {})
    if not isinstance(content, dict):
        raise StewardError(f"{path} must hold a mapping")
    return content


def dependencies_in(content: dict[str, Any], path: Path) -> list[ChartDependency]:
    entries = content.get("dependencies") or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) and entry.get("name") for entry in entries):
        raise StewardError(f"{path}: dependencies must be a list, and each entry needs a name")
    return [
        ChartDependency(str(entry["name"]), _text(entry.get("version")), _text(entry.get("repository")), entry)
        for entry in entries
    ]


def _text(value: object) -> str:
    return "" if value is None else str(value)
