"""Checks that a chart's values.schema.json refers only to itself and to URLs on the sidecar's allow-list.

Helm loads whatever a schema refers to, local files included, and quotes it in its errors.
"""

import json
import re
from pathlib import PurePosixPath

from cmp.errors import StewardError

REFERRING_KEYS = ("$ref", "$dynamicRef", "$recursiveRef", "$schema")
NEVER_FETCHED = re.compile(r"#|urn:|https?://json-schema\.org/|$")
MAX_NESTING = 8
WAY_OUT = "or set helm.skipSchemaValidation"


def check_file(name: str, data: bytes, where: str, depth: int = 0) -> None:
    """Check a schema, or the schemas in a chart archive."""
    if not name.endswith(".tgz"):
        _check_schema(data, where)
        return
    if not data.startswith(b"\x1f\x8b"):
        return  # No chart, whatever its name says.
    if depth > MAX_NESTING:
        raise StewardError(f"{where} nests chart archives more than {MAX_NESTING} deep")
    from cmp.clients.archive import members

    for member, read in members(data, where):
        inner = PurePosixPath(member.name.replace("\\", "/")).name
        if inner == "values.schema.json" or inner.endswith(".tgz"):
            check_file(inner, read(), f"{member.name} in {where}", depth + 1)


def _check_schema(data: bytes, where: str) -> None:
    references: list[str] = []

    def collect(pairs: list[tuple[str, object]]) -> None:
        references.extend(value for key, value in pairs if key in REFERRING_KEYS and isinstance(value, str))

    try:
        json.loads(data.decode("utf-8-sig", errors="replace").strip() or "{}", object_pairs_hook=collect)
    except (ValueError, RecursionError) as error:
        raise StewardError(f"{where} is not valid JSON: {error}. Correct it, {WAY_OUT}") from None
    for reference in references:
        if NEVER_FETCHED.match(reference):
            continue
        from cmp.clients.urls import is_allowed, redact

        if not reference.startswith(("http://", "https://")):
            raise StewardError(f"{where} refers to the file {reference!r}, outside the chart. Inline it, {WAY_OUT}")
        if not is_allowed(reference):
            raise StewardError(
                f"{where} refers to {redact(reference)}, which is not on the sidecar's allow-list. "
                f"Ask the administrator to add it to CMP_ALLOWED_URLS, {WAY_OUT}"
            )
