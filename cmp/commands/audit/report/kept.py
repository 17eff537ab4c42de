"""OWNERSHIP.md and ownership.json, which a repository keeps so that a change of owner shows in review."""

import json
from collections.abc import Iterator
from pathlib import Path

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.audit import rules
from cmp.commands.audit.report.data import ownership_json
from cmp.commands.audit.report.markdown import ownership_markdown
from cmp.commands.audit.verdict import AuditResult
from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.yamltext.encoding import to_utf8

MARKDOWN, JSON = "OWNERSHIP.md", "ownership.json"


def write(verdict: AuditResult, directory: Path) -> list[Path]:
    """Returns the files that had to change."""
    stale = _stale(verdict, directory)
    for path in stale:
        if path.is_symlink():
            raise StewardError(f"{path} is a link; remove it, or choose another place with --report-dir")
    for path, text in stale.items():
        write_atomic(path, text)
    return list(stale)


def check(verdict: AuditResult, directory: Path) -> Iterator[Finding]:
    for path in _stale(verdict, directory):
        state = "differs from what the repository renders" if path.exists() else "does not exist"
        message = f"It {state}. Run `cmp audit --write` and commit the result."
        yield rules.OWNERSHIP_STALE.finding(path.name, message, file=str(path))


def _stale(verdict: AuditResult, directory: Path) -> dict[Path, str]:
    wanted = {
        directory / MARKDOWN: ownership_markdown(verdict),
        directory / JSON: json.dumps(ownership_json(verdict), indent=2) + "\n",
    }
    return {path: text for path, text in wanted.items() if _current(path) != text}


def _current(path: Path) -> str:
    """Git may check a file out with CRLF, which does not make it stale."""
    if not path.exists():
        return ""
    return to_utf8(read_bytes(path), str(path)).decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
