"""Chart.lock: the versions to use, provided that the lock still belongs to the chart's dependencies."""

import hashlib
import json
from pathlib import Path
from typing import Any

from cmp.errors import StewardError
from cmp.source.helm.chart import Dependency, dependencies_in, read_mapping

# Helm hashes the JSON of a Go struct: these fields, in this order, without the empty ones.
OPTIONAL_FIELDS = ("condition", "tags", "enabled", "import-values", "alias")
GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def read_lock(directory: Path, dependencies: list[Dependency], shown: str) -> list[Dependency] | None:
    """The locked dependencies, or None when there is no lock file."""
    path = next((path for path in (directory / "Chart.lock", directory / "requirements.lock") if path.is_file()), None)
    if path is None:
        return None
    content = read_mapping(path)
    locked = dependencies_in(content, path)
    wanted = [_as_go(dependency) for dependency in dependencies]
    current = _digest([wanted, [_as_go(dependency) for dependency in locked]])
    if content.get("digest") not in (current, _digest({"dependencies": wanted})):  # The second is Helm 2's.
        raise StewardError(
            f"{path.name} in {shown} is out of sync with the chart's dependencies. "
            "Run `helm dependency update` there and commit the result"
        )
    return locked


def _as_go(dependency: Dependency) -> dict[str, Any]:
    version = {"version": dependency.version} if dependency.version else {}
    optional = {name: _sorted(dependency.fields[name]) for name in OPTIONAL_FIELDS if dependency.fields.get(name)}
    return {"name": dependency.name, **version, "repository": dependency.repository, **optional}


def _sorted(value: Any) -> Any:
    return json.loads(json.dumps(value, sort_keys=True))


def _digest(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False).translate(GO_ESCAPES)
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()
