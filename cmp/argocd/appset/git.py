"""The Git generator: a row for each matching directory, or for each object in each matching file."""

import fnmatch
import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.appset.parameters import Row, flatten, normalize
from cmp.errors import StewardError
from cmp.kube.fields import mappings
from cmp.yamltext.loader import load_all


class Tree(NamedTuple):
    """A repository at one revision."""

    files: Sequence[str]
    read: Callable[[str], bytes]


def git_rows(generator: Mapping[str, Any], tree: Tree, nested: bool) -> list[Row]:
    """`nested` chooses the Go dialect's structured parameters over fasttemplate's dotted names."""
    prefix = str(generator.get("pathParamPrefix") or "")
    if generator.get("directories"):
        chosen = _choose(_directories(tree.files), generator["directories"], _matches_directory)
        return [_path_parameters(path, "", prefix, nested) for path in chosen]
    if generator.get("files"):
        return [
            {**(content if nested else flatten(content)), **_file_parameters(path, prefix, nested)}
            for path in _choose(tree.files, generator["files"], _matches_file)
            for content in _objects(tree.read(path), path)
        ]
    raise StewardError("a git generator needs `directories` or `files`")


def _directories(files: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for path in files:
        while (path := posixpath.dirname(path)) and path not in found:
            found.add(path)
    return {path for path in found if "/." not in f"/{path}"}


def _choose(paths: Sequence[str] | set[str], items: Any, matches: Callable[[str, str], bool]) -> list[str]:
    def matching(excluded: bool) -> set[str]:
        patterns = [str(item.get("path")) for item in mappings(items) if bool(item.get("exclude")) == excluded]
        return {path for pattern in patterns for path in paths if matches(pattern, path)}

    return sorted(matching(False) - matching(True))


def _matches_directory(pattern: str, path: str) -> bool:
    """Go's path.Match, in which `*` stops at a slash."""
    if pattern.count("/") != path.count("/"):
        return False
    return all(map(fnmatch.fnmatchcase, path.split("/"), pattern.replace("[^", "[!").split("/")))


def _matches_file(pattern: str, path: str) -> bool:
    """A Git pathspec, in which `*` crosses slashes and a directory stands for all that is under it."""
    pattern = posixpath.normpath(pattern)
    return fnmatch.fnmatchcase(path, pattern) or path.startswith(f"{pattern}/")


def _objects(data: bytes, path: str) -> list[Row]:
    content = next(iter(load_all(data, path)), None)
    items = content if isinstance(content, list) else [content or {}]
    if not all(isinstance(item, dict) for item in items):
        raise StewardError(f"{path} must hold a mapping or a list of mappings for the git generator")
    return items


def _file_parameters(path: str, prefix: str, nested: bool) -> Row:
    return _path_parameters(posixpath.dirname(path) or ".", posixpath.basename(path), prefix, nested)


def _path_parameters(directory: str, filename: str, prefix: str, nested: bool) -> Row:
    names = {"basename": posixpath.basename(directory), **({"filename": filename} if filename else {})}
    names |= {f"{key}Normalized": normalize(value) for key, value in names.items()}
    segments = directory.split("/")
    if nested:
        parameters = {"path": {"path": directory, "segments": segments, **names}}
        return {prefix: parameters} if prefix else parameters
    base = f"{prefix}.path" if prefix else "path"
    return {
        base: directory,
        **{f"{base}.{key}": value for key, value in names.items()},
        **{f"{base}[{index}]": segment for index, segment in enumerate(segments)},
    }
