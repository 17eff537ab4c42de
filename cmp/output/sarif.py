"""Findings as SARIF 2.1.0, which code scanning services show beside the lines of a pull request."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cmp import __version__
from cmp.digest import sha256
from cmp.findings import AnyRule, Finding
from cmp.output.escape import one_line

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}

# In a SARIF message `[text](target)` is a link, and `{0}` is a placeholder.
_LINK = re.compile(r"\[([^\[\]]*)\](?=\()")
_PLACEHOLDER = re.compile(r"\{\d+\}")


def findings_sarif(
    findings: Sequence[Finding],
    rules: Iterable[AnyRule] = (),
    *,
    root: Path | None = None,
    default_file: str = ".",
    old: Container[Finding] | None = None,
) -> dict[str, Any]:
    """A SARIF log of the findings. Paths under `root` become relative, as a code scanning service needs them.

    GitHub refuses a result with no location, so a finding that names no file is placed at `default_file`.
    `old` are those that a base revision had too, if there is one.
    """
    known = {rule.name: rule for rule in rules}
    names = sorted({finding.rule for finding in findings})
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": names.index(finding.rule),
            "level": _LEVELS[finding.severity],
            "message": {"text": _plain(f"{finding.subject}: {finding.message}")},
            "locations": [_location(finding, root or Path.cwd(), default_file)],
            "partialFingerprints": {"crdSteward/v1": _fingerprint(finding)},
            "properties": {"subject": finding.subject, "apps": list(finding.apps)},
            **({} if old is None else {"baselineState": "unchanged" if finding in old else "new"}),
        }
        for finding in findings
    ]
    driver = {"name": "crd-steward", "version": __version__, "rules": [_rule(name, known.get(name)) for name in names]}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _rule(name: str, rule: AnyRule | None) -> dict[str, Any]:
    if rule is None:
        return {"id": name}
    return {
        "id": name,
        "shortDescription": {"text": rule.summary.split(". ")[0].rstrip(".") + "."},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.summary},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }


def _location(finding: Finding, root: Path, default_file: str) -> dict[str, Any]:
    path = Path(finding.file or default_file)
    if path.is_absolute() and path.is_relative_to(root):
        path = path.relative_to(root)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}},
        "logicalLocations": [{"name": finding.subject}],
    }


def _plain(text: str) -> str:
    return _PLACEHOLDER.sub(r"{\g<0>}", _LINK.sub(r"\\[\1\\]", one_line(text)))


def _fingerprint(finding: Finding) -> str:
    """A digest of the finding without its line, so that an alert survives an edit further up its file."""
    return sha256(ascii((finding.rule, finding.subject, finding.apps, finding.message)).encode())
