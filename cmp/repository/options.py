"""What the user can say about a survey."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class RepositoryOptions(NamedTuple):
    roots: tuple[Path, ...] = ()  # entry points; without any, the repository is searched
    policy_file: Path | None = None
    clusters_file: Path | None = None
    rendered: Path | None = None
    repo_map: Mapping[str, Path] = {}
    offline: bool = False
    jobs: int = 0  # 0 means one for each core
    use_cache: bool = True
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
