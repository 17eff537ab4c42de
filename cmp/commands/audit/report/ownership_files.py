"""OWNERSHIP.md and ownership.json, which a repository keeps so that a change of owner shows in review."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.audit.report.data import ownership_json
from cmp.commands.audit.report.markdown import ownership_markdown
from cmp.commands.audit.result import AuditResult
from cmp.errors import StewardError
from cmp.findings import Problem, rule
from cmp.yamltext.encoding import to_utf8

MARKDOWN, JSON = "OWNERSHIP.md", "ownership.json"
_MESSAGE = re.compile(r'^ +"message": ".*",?$', re.MULTILINE)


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
    "OWNERSHIP.md or ownership.json differs from what the repository renders. Run `cmp audit --write` and commit.",
)
def ownership_stale(audit: AuditResult, directory: Path) -> Iterator[Problem]:
    for path, text in _wanted(audit, directory).items():
        if _without_messages(_current(path)) != _without_messages(text):
            state = "differs from what the repository renders" if path.exists() else "does not exist"
            yield Problem(path.name, f"It {state}. Run `cmp audit --write` and commit the result.", file=str(path))


def _wanted(audit: AuditResult, directory: Path) -> dict[Path, str]:
    return {
        directory / MARKDOWN: ownership_markdown(audit),
        directory / JSON: json.dumps(ownership_json(audit), indent=2) + "\n",
    }


def _without_messages(text: str) -> str:
    """The text without the findings' messages, so that a release which rewords one does not fail anybody's CI."""
    return _MESSAGE.sub("", text)


def _current(path: Path) -> str:
    """The file's text with LF line ends, or "" if there is none. Git may check a file out with CRLF."""
    if not path.exists():
        return ""
    return to_utf8(read_bytes(path), str(path)).decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
