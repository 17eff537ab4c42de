"""Argo CD's two kinds of glob.

In an AppProject, and in a directory's `include` and `exclude`, `*` crosses `/`. In `valueFiles` it doesn't, and `**`
stands for any folders. Python's own matchers know no `{a,b}`, and order their results differently, which would change
which values win.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

TOKEN = re.compile(r"\\.|\[[!^]?(?:\\.|[^\]\\])+\]|\*+|.", re.DOTALL)


def is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")


def matches(pattern: str, text: str) -> bool:
    """Whether `text` matches the glob, in which `*` crosses `/`. An invalid glob matches nothing."""
    parts, depth = [], 0
    for token in TOKEN.findall(pattern):
        if token == "[":
            return False
        if token == "{" or (depth and token in ",}"):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            parts.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            parts.append(_translate(token))
    try:
        return re.fullmatch("".join(parts), text, re.DOTALL) is not None
    except (re.error, RecursionError):
        return False


def is_listed(namespace: str, patterns: Iterable[str]) -> bool:
    """Whether a list of namespaces, as for Applications in any namespace, has one. `/.../` is a regular expression."""
    for pattern in patterns:
        with contextlib.suppress(re.error):
            is_expression = len(pattern) > 2 and pattern[0] == pattern[-1] == "/"
            if (is_expression and re.search(pattern[1:-1], namespace)) or matches(pattern, namespace):
                return True
    return False


def split(pattern: Path, root: Path) -> tuple[Path, tuple[str, ...]]:
    """The folder under `root` in which a pattern starts to vary, and its segments from there."""
    parts = pattern.relative_to(root).parts
    fixed = next((index for index, part in enumerate(parts) if is_glob(part) or "{" in part), 0)
    return root.joinpath(*parts[:fixed]), parts[fixed:]


def expand(directory: Path, segments: tuple[str, ...]) -> Iterator[Path]:
    """The files that match, in lexical order, a folder's own before those of its subfolders."""
    if not segments:
        if directory.is_file():
            yield directory
        return
    names = sorted(os.listdir(directory), key=os.fsencode) if directory.is_dir() else []  # noqa: PTH208
    if segments[0] == "**":
        yield from expand(directory, segments[1:] or ("*",))
    for name in names:
        if segments[0] != "**" and matches(segments[0], name):
            yield from expand(directory / name, segments[1:])
        elif segments[0] == "**" and not _leads_back(directory / name):
            yield from expand(directory / name, segments) if (directory / name).is_dir() else ()


def _leads_back(path: Path) -> bool:
    """Whether `path` is a link to a folder above it, which a search would follow for ever."""
    return path.is_symlink() and any(os.path.realpath(path) == os.path.realpath(above) for above in path.parents)


def _translate(token: str) -> str:
    if token[0] == "*":
        return ".*"
    if token == "?":
        return "."
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = re.findall(r"\\.|.", token[1 + negated : -1], re.DOTALL)
    return "[" + "^" * negated + "".join("-" if member == "-" else re.escape(member[-1]) for member in members) + "]"
