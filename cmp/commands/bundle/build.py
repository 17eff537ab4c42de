"""Builds the files of a bundle from a repository's apps, in memory."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from cmp.commands.bundle import layout
from cmp.commands.bundle.checks import CRD_CHECKS
from cmp.commands.bundle.directory import BundleDirectory, stray_file
from cmp.commands.bundle.record import BundleEntry, BundleOptions, BundleRecord, next_version
from cmp.commands.bundle.selection import AppCopies, AppCopy, gather_copies, select
from cmp.digest import sha256
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding, exit_status
from cmp.kube.manifests import read_manifests
from cmp.repository.model import Repository
from cmp.review.compare import compare_crds


class Bundle(NamedTuple):
    """A built bundle. `is_complete` is False when a CRD lacks a source or a choice, and then it is never written."""

    record: BundleRecord
    files: dict[str, bytes]
    findings: list[Finding]
    is_complete: bool


def build_bundle(
    repository: Repository, options: BundleOptions, stored: BundleDirectory, *, may_raise_version: bool
) -> Bundle:
    """Select the CRDs and make their files. With `may_raise_version`, changed objects raise the chart's version."""
    copies = gather_copies(repository, options)
    _refuse_unmatched_patterns(copies, options, stored.record or BundleOptions())
    selected, findings = select(copies, options, stored.record)
    is_complete = not exit_status(findings)
    if is_complete and not selected:
        raise StewardError("no app ships a CRD that could be bundled. `cmp audit` shows what each app ships")

    files, entries, webhooks = {}, [], {}
    for copy, is_chosen, _ in selected:
        key, name = copy.shipped.key, layout.file_for(copy.shipped.key)
        files[name] = layout.bundled_text(copy.resource, options, copy.source)
        entries.append(BundleEntry(name, key.kind, key.name, sha256(files[name]), copy.source, is_chosen))
        if copy.resource.is_crd:
            webhooks[key.name] = layout.conversion_target(copy.resource)
            findings += _compare_with_last_build(stored, copy, entries[-1])
    findings += CRD_CHECKS([each for each in selected if each.copy.shipped.is_crd])
    findings += stray_file(stored, files)

    has_changed = stored.record and {entry.file: entry.sha256 for entry in entries} != stored.object_files
    version = next_version(options.version) if may_raise_version and has_changed else options.version
    record = BundleRecord(options.name, version, options.selection, options.deployed_by, tuple(entries))
    return Bundle(record, files | layout.supporting_files(record, webhooks), findings, is_complete)


def _compare_with_last_build(stored: BundleDirectory, copy: AppCopy, entry: BundleEntry) -> list[Finding]:
    """What `cmp diff` finds between the CRD's file from the last build and its new copy."""
    recorded = stored.object_files.get(entry.file, entry.sha256)
    text = stored.read(entry.file) if recorded != entry.sha256 else None
    if not text or sha256(text) != recorded:
        return []
    # An error would keep the bundle from following its sources, which `cmp audit --base` has judged already.
    findings = compare_crds(read_manifests(text, entry.file)[0], copy.resource)
    return [finding._replace(severity="warning", apps=(copy.app.name,)) for finding in findings]


def _refuse_unmatched_patterns(copies: AppCopies, options: BundleOptions, recorded: BundleOptions) -> None:
    """Refuse a new pattern that matches nothing, as it is a typo. A recorded one may outlive its CRDs."""
    for pattern in {*options.selection.include, *options.selection.choices} - {
        *recorded.selection.include,
        *recorded.selection.choices,
    }:
        if not any(fnmatchcase(name, pattern) for name in copies.crds):
            raise StewardError(f"no app ships a CRD that matches '{pattern}'. Patterns look like '*.example.com'")
    for pattern, app in options.selection.choices.items() - recorded.selection.choices.items():
        apps = {copy.app.name for name in copies.crds if fnmatchcase(name, pattern) for copy in copies.crds[name]}
        if app not in apps:
            raise StewardError(f"--choose: '{app}' ships no CRD that matches '{pattern}'; {suggestion(app, apps)}")
