"""Runs `cmp bundle`: builds the bundle in memory, compares it with its directory or writes it, and reports."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.bundle.build import Bundle, build_bundle
from cmp.commands.bundle.directory import BundleDirectory, changed_files, drift, write_bundle
from cmp.commands.bundle.layout import apply_command
from cmp.commands.bundle.policy_update import policy_pending, updated_policy
from cmp.commands.bundle.record import OBJECTS, BundleOptions
from cmp.findings import Finding, exit_status, sort_findings
from cmp.output.escape import one_line
from cmp.output.text import findings_text
from cmp.output.wording import counted
from cmp.repository.model import RenderFailure, Repository

BundleState = Literal["written", "current", "stale", "refused"]

_HEADLINES = {
    "written": "Wrote {bundle} to {directory}.",
    "current": "{bundle} in {directory} is up to date.",
    "stale": "{bundle} in {directory} is out of date.",
    "refused": "Nothing was written.",
}


class BundleReport(NamedTuple):
    """What `cmp bundle` prints."""

    state: BundleState
    directory: Path
    bundle: Bundle
    changes: Mapping[str, str]
    findings: Sequence[Finding]
    failures: Sequence[RenderFailure]
    updated_policy: Path | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.bundle.record.to_json(),
            "state": self.state,
            "directory": str(self.directory),
            "changed": list(self.changes),
            "updatedPolicy": str(self.updated_policy) if self.updated_policy else None,
            "coverage": {"missed": [{"app": failure.app, "reason": failure.explanation} for failure in self.failures]},
            "findings": [finding.to_json() for finding in self.findings],
        }

    def to_text(self, colour: bool) -> str:
        record = self.bundle.record
        lines = [_HEADLINES[self.state].format(bundle=f"{record.name} {record.version}", directory=self.directory)]
        if self.state in ("written", "current"):
            shares = Counter((entry.source, entry.is_crd) for entry in record.entries)
            for (source, is_crd), count in shares.items():
                lines.append(f"  {counted(count, 'CRD' if is_crd else 'companion')} from {source}")
        if self.updated_policy:
            lines.append(f"Updated {self.updated_policy}: the bundle owns these CRDs.")
        if self.state == "written":
            lines += ["", "Apply it with:", f"  {shlex.join(apply_command(record, str(self.directory / OBJECTS)))}"]
        findings = "\n" + findings_text(self.findings, colour=colour) if self.findings else ""
        return "\n".join(map(one_line, lines)) + "\n" + findings


def check_bundle(repository: Repository, options: BundleOptions, stored: BundleDirectory) -> BundleReport:
    """Report whether the directory holds what a build would write now."""
    bundle = build_bundle(repository, options, stored, may_raise_version=False)
    changes = changed_files(stored, bundle.files) if bundle.is_complete else {}
    found = [*bundle.findings, *drift(stored, changes), *policy_pending(repository, bundle.record, None)]
    findings = sort_findings(repository.policy.review(found))
    state: BundleState = "current" if bundle.is_complete and not changes else "stale"
    return BundleReport(state, stored.directory, bundle, changes, findings, repository.failures)


def make_bundle(
    repository: Repository,
    options: BundleOptions,
    stored: BundleDirectory,
    *,
    may_raise_version: bool,
    policy_file: Path | None,
) -> BundleReport:
    """Build and write the bundle. With `policy_file`, also edit that policy to give the bundle its CRDs."""
    bundle = build_bundle(repository, options, stored, may_raise_version=may_raise_version)
    findings = repository.policy.review(bundle.findings)
    if not bundle.is_complete or exit_status(findings):
        # No waiver can supply a missing CRD, so those errors stand.
        errors = [] if exit_status(findings) else [item for item in bundle.findings if item.severity == "error"]
        return BundleReport(
            "refused", stored.directory, bundle, {}, sort_findings([*findings, *errors]), repository.failures
        )

    new_policy = _new_policy(repository, bundle, policy_file) if policy_file else None
    changes = changed_files(stored, bundle.files)
    write_bundle(stored, bundle.files)
    if policy_file and new_policy:
        write_atomic(policy_file, new_policy)

    findings += repository.policy.review(policy_pending(repository, bundle.record, policy_file))
    state: BundleState = "written" if changes else "current"
    updated_file = policy_file if new_policy else None
    return BundleReport(
        state, stored.directory, bundle, changes, sort_findings(findings), repository.failures, updated_file
    )


def _new_policy(repository: Repository, bundle: Bundle, policy_file: Path) -> bytes | None:
    old = read_bytes(policy_file) if policy_file.exists() else b""
    shipped = {name for cluster in repository.clusters for name in cluster.crds}
    new = updated_policy(old, str(policy_file), bundle.record, bundle.record.crds, shipped)
    return None if new == old else new
