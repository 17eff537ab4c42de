"""Finds what a chart's values.schema.json refers to outside itself.

Helm loads whatever a schema refers to, URLs and local files alike, and quotes it in its errors.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from cmp.clients.files import read_bytes
from cmp.errors import StewardError

REFERRING_KEYS = ("$ref", "$dynamicRef", "$recursiveRef", "$schema")
NEVER_FETCHED = re.compile(r"#|urn:|https?://json-schema\.org/|$")
MAX_NESTING = 8
_URLS = ("http://", "https://")
WAY_OUT = "or set helm.skipSchemaValidation"


def is_suspect(name: str) -> bool:
    """Whether a file of a chart is a schema, or may hold some."""
    return name == "values.schema.json" or name.endswith(".tgz")


def check_file(name: str, data: bytes, where: str) -> None:
    """Refuse a schema, or a chart archive, that refers to a file or to a URL that is not on the allow-list."""
    for reference, place in _references(name, data, where):
        from cmp.clients.urls import is_allowed, redact

        if not reference.startswith(_URLS):
            raise StewardError(f"{place} refers to the file {reference!r}, outside the chart. Inline it, {WAY_OUT}")
        if not is_allowed(reference):
            raise StewardError(
                f"{place} refers to {redact(reference)}, which is not on the sidecar's allow-list. "
                f"Ask the administrator to add it to CMP_ALLOWED_URLS, {WAY_OUT}"
            )


def needs_the_network(chart: Path) -> bool:
    """Whether helm would download a schema to check this chart's values."""
    for folder, _, names in os.walk(chart, followlinks=True):
        for path in (Path(folder, name) for name in names if is_suspect(name)):
            with suppress(StewardError):  # helm says what is wrong with it
                if any(each.startswith(_URLS) for each, _ in _references(path.name, read_bytes(path), "")):
                    return True
    return False


def _references(name: str, data: bytes, where: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield each reference that helm would load, and the schema that has it."""
    if not name.endswith(".tgz"):
        yield from ((reference, where) for reference in _in_schema(data, where) if not NEVER_FETCHED.match(reference))
    elif data.startswith(b"\x1f\x8b"):  # otherwise it is no chart, whatever its name says
        if depth > MAX_NESTING:
            raise StewardError(f"{where} nests chart archives more than {MAX_NESTING} deep")
        from cmp.clients.archive import members

        for member, read in members(data, where):
            if is_suspect(inner := PurePosixPath(member.name.replace("\\", "/")).name):
                yield from _references(inner, read(), f"{member.name} in {where}", depth + 1)


def _in_schema(data: bytes, where: str) -> list[str]:
    references: list[str] = []

    def collect(pairs: list[tuple[str, object]]) -> None:
        references.extend(value for key, value in pairs if key in REFERRING_KEYS and isinstance(value, str))

    try:
        json.loads(data.decode("utf-8-sig", errors="replace").strip() or "{}", object_pairs_hook=collect)
    except (ValueError, RecursionError) as error:
        raise StewardError(f"{where} is not valid JSON: {error}. Correct it, {WAY_OUT}") from None
    return references
