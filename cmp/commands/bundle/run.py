"""One run of `cmp bundle`: build in memory, then compare with the directory or write it."""

from pathlib import Path

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.bundle import rules
from cmp.commands.bundle.build import Bundle, build_bundle, owned_by_others, policy_pending
from cmp.commands.bundle.directory import Stored, drift, write_bundle
from cmp.commands.bundle.policy_update import updated_policy
from cmp.commands.bundle.record import Settings
from cmp.commands.bundle.report import Report, State
from cmp.findings import exit_status, sort_findings
from cmp.repository.model import Repository


def check_bundle(survey: Repository, settings: Settings, stored: Stored) -> Report:
    bundle = build_bundle(survey, settings, stored, may_raise_version=False)
    changes = drift(stored, bundle.files) if bundle.is_whole else {}
    drifted = [
        rules.DRIFT.finding(
            name, f"It {why}. Run `cmp bundle` and commit the result.", file=str(stored.directory / name)
        )
        for name, why in changes.items()
    ]
    pending = policy_pending(owned_by_others(survey, bundle), bundle, tried=False)
    findings = sort_findings(survey.policy.review([*bundle.findings, *drifted, *pending]))
    state: State = "current" if bundle.is_whole and not changes else "stale"
    return Report(state, stored.directory, bundle, changes, findings, survey.failures)


def make_bundle(
    survey: Repository, settings: Settings, stored: Stored, *, may_raise_version: bool, policy_file: Path | None
) -> Report:
    """With `policy_file`, that policy is made to give the bundle its CRDs."""
    bundle = build_bundle(survey, settings, stored, may_raise_version=may_raise_version)
    findings = survey.policy.review(bundle.findings)
    if not bundle.is_whole or exit_status(findings):
        # No waiver can supply a missing CRD, so those errors stand.
        errors = [] if exit_status(findings) else [item for item in bundle.findings if item.severity == "error"]
        return Report("refused", stored.directory, bundle, {}, sort_findings([*findings, *errors]), survey.failures)

    new_policy = _new_policy(survey, bundle, policy_file) if policy_file else None
    changes = drift(stored, bundle.files)
    write_bundle(stored, bundle.files)
    if policy_file and new_policy:
        write_atomic(policy_file, new_policy)

    pending = owned_by_others(survey, bundle)
    if policy_file:
        updated = policy_file.resolve()
        pending = {
            name: rule
            for name, rule in pending.items()
            if rule and updated not in (Path(rule.file).resolve(), (survey.root / rule.file).resolve())
        }
    findings += survey.policy.review(policy_pending(pending, bundle, tried=policy_file is not None))
    state: State = "written" if changes else "current"
    updated_file = policy_file if new_policy else None
    return Report(state, stored.directory, bundle, changes, sort_findings(findings), survey.failures, updated_file)


def _new_policy(survey: Repository, bundle: Bundle, policy_file: Path) -> bytes | None:
    old = read_bytes(policy_file) if policy_file.exists() else b""
    shipped = {name for cluster in survey.clusters for name in cluster.crds}
    new = updated_policy(old, str(policy_file), bundle.record.settings, bundle.crds, shipped)
    return None if new == old else new
