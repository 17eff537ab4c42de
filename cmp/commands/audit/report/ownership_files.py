"""OWNERSHIP.md and ownership.json, which a repository keeps so that a change of owner shows in review."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cmp import __version__
from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.audit.report.data import ownership_json
from cmp.commands.audit.report.markdown import ownership_markdown
from cmp.commands.audit.result import AuditResult
from cmp.errors import StewardError
from cmp.findings import Problem, rule
from cmp.kube.fields import mapping, mappings
from cmp.yamltext.encoding import to_utf8

MARKDOWN, JSON = "OWNERSHIP.md", "ownership.json"
_RELEASE = "writtenBy"


def write_ownership_files(audit: AuditResult, directory: Path) -> list[Path]:
    """Write the files that are out of date, and return their paths."""
    stale = {path: text for path, text in _wanted(audit, directory).items() if _current(path) != text}
    for path in stale:
        if path.is_symlink():
            raise StewardError(f"{path} is a link; remove it, or choose another place with --report-dir")
    for path, text in stale.items():
        write_atomic(path, text)
    return list(stale)


@rule(
    "ownership-stale",
    "error",
    "OWNERSHIP.md or ownership.json differs from what the repository renders. Run `cmp update` and commit.",
)
def ownership_stale(audit: AuditResult, directory: Path, command: str) -> Iterator[Problem]:
    """Report the files that `command` would change.

    Files of another release count as current while they name the same owners, so an upgrade fails nobody's CI.
    """
    wanted = _wanted(audit, directory)
    stored, fresh = _parsed(_current(directory / JSON)), json.loads(wanted[directory / JSON])
    is_still_true = stored.get(_RELEASE) != __version__ and _facts(stored) == _facts(fresh)
    for path, text in wanted.items():
        if not path.exists() or (_current(path) != text and not is_still_true):
            state = "differs from what the repository renders" if path.exists() else "does not exist"
            yield Problem(path.name, f"It {state}. Run `{command}` and commit the result.", file=str(path))


def _wanted(audit: AuditResult, directory: Path) -> dict[Path, str]:
    return {
        directory / MARKDOWN: ownership_markdown(audit),
        directory / JSON: json.dumps(ownership_json(audit) | {_RELEASE: __version__}, indent=2) + "\n",
    }


def _parsed(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return mapping(json.loads(text))
    return {}


def _facts(report: dict[str, Any]) -> list[object]:
    """List each cluster's apps, and who owns, ships and strips each CRD."""
    return [
        (
            cluster.get("name"),
            [app.get("name") for app in mappings(cluster, "apps")],
            [
                [crd.get(key) for key in ("name", "owner", "shippedBy", "strippedBy")]
                for crd in mappings(cluster, "crds")
            ],
        )
        for cluster in mappings(report, "clusters")
    ]


def _current(path: Path) -> str:
    """The file's text with LF line ends, or "" if there is none. Git may check a file out with CRLF."""
    if not path.exists():
        return ""
    return to_utf8(read_bytes(path), str(path)).decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
