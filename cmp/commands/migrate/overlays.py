"""Finds a Kustomize overlay that patches the native settings of the Applications in a file."""

import functools
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from cmp.clients.files import read_bytes
from cmp.findings import Problem, rule
from cmp.repository.discover.scan import includers, kustomization_users, mentions_application
from cmp.repository.files import list_files
from cmp.source.workspace import KUSTOMIZATION_NAMES, real_path

# In a JSON patch's path or a replacement's fieldPath; and in a patch that is an Application.
_IN_PATH = re.compile(rb"sources?(?:[/.][\d*]+)?[/.](?:helm|kustomize|directory)\b")
_AS_KEY = re.compile(rb"""\b(?:helm|kustomize|directory)["']?:""")


@rule(
    "migrate-overlay",
    "warning",
    "An overlay patches helm, kustomize or directory settings, which the file's Applications no longer have.",
)
def patched_by_overlay(file: Path, root: Path | None) -> Iterator[Problem]:
    if root is None or not real_path(file).is_relative_to(root):
        return
    name, users = real_path(file).relative_to(root).as_posix(), _users(root)
    folders = includers(name, users)
    folders |= {part for part, named_by in users.items() if named_by & folders and (root / part).is_dir()}  # components
    parts = {posixpath.normpath(f"{folder}/{each}") for folder in folders for each in KUSTOMIZATION_NAMES}
    for part in sorted(parts | {part for part, named_by in users.items() if named_by & folders} - {name}):
        text = read_bytes(root / part) if not part.startswith(("..", "/")) and (root / part).is_file() else b""
        is_patch = mentions_application(text) and b"destination" not in text
        if _IN_PATH.search(text) or (is_patch and _AS_KEY.search(text)):
            message = (
                f"{part} patches helm, kustomize or directory settings, and that was not checked. If it patches these "
                "apps, make it patch the plugin's parameters, or use `cmp proxy`."
            )
            yield Problem(name, message, file=part)


@functools.cache
def _users(root: Path) -> dict[str, set[str]]:
    return kustomization_users(root, list_files(root))
