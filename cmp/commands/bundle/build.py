"""From a survey to the files of a bundle, and the findings about them."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from cmp.argocd.tracking import AppRef
from cmp.commands.bundle import layout, rules
from cmp.commands.bundle.cautions import cautions, conversion_target
from cmp.commands.bundle.directory import Stored, sha256, strays
from cmp.commands.bundle.offers import Offers, gather_offers
from cmp.commands.bundle.record import Entry, Record, Settings, next_version
from cmp.commands.bundle.selection import select
from cmp.commands.bundle.stamp import stamped_text
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding, exit_status
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule
from cmp.repository.model import CRD_KIND, Repository


class Bundle(NamedTuple):
    """`is_whole` is False when a CRD is missing for want of a choice or a source. Such a bundle is never written."""

    record: Record
    files: dict[str, bytes]
    findings: list[Finding]
    is_whole: bool

    @property
    def crds(self) -> list[str]:
        return [entry.name for entry in self.record.entries if entry.kind == CRD_KIND]


def build_bundle(survey: Repository, settings: Settings, stored: Stored, *, may_raise_version: bool) -> Bundle:
    settings.check()
    offers = gather_offers(survey, settings)
    _refuse_idle_patterns(offers, settings, stored.record.settings if stored.record else Settings())
    picks, findings = select(offers, settings, stored.record)
    is_whole = not exit_status(findings)
    if is_whole and not picks:
        raise StewardError("no app ships a CRD that could be bundled. `cmp audit` shows what each app ships")

    files, entries, webhooks = {}, [], {}
    for pick in picks:
        key, resource = pick.offer.shipped.key, pick.offer.resource
        name = layout.file_for(key)
        files[name] = stamped_text(resource, settings, pick.offer.source)
        entries.append(Entry(name, key.kind, key.name, sha256(files[name]), pick.offer.source, pick.is_chosen))
        if resource.is_crd:
            webhooks[key.name] = conversion_target(resource)

    if may_raise_version and stored.record and {entry.file: entry.sha256 for entry in entries} != stored.object_files:
        settings = replace(settings, version=next_version(settings.version))
    record = Record(settings, tuple(entries))
    findings += [*cautions(picks, dict(_replaced(stored, entries))), *strays(stored, files)]
    return Bundle(record, files | layout.supporting_files(record, webhooks), findings, is_whole)


def owned_by_others(survey: Repository, bundle: Bundle) -> dict[str, OwnerRule | None]:
    """The bundled CRDs that the repository's policy does not give to the bundle, with the rule that it has instead."""
    rules_found = ((name, cluster.owner_of_crd(name)) for name in bundle.crds for cluster in survey.clusters)
    return {name: rule for name, rule in rules_found if not is_bundle_rule(rule, bundle.record.settings)}


def is_bundle_rule(rule: OwnerRule | None, settings: Settings) -> bool:
    if rule is None or rule.kind != ("app" if settings.apps else "external"):
        return False
    if settings.apps:
        return all(app in rule.names or rule.is_app(AppRef.parse(app)) for app in settings.apps)
    return settings.name in rule.names or "bundle" in rule.label.lower()


def policy_pending(pending: dict[str, OwnerRule | None], bundle: Bundle, tried: bool) -> Iterator[Finding]:
    """After `--update-policy` was `tried`, only rules in other files are left, and each is named."""
    if pending and not tried:
        message = (
            f"The policy gives {len(bundle.crds) - len(pending)} of its {len(bundle.crds)} CRDs to the bundle, "
            "and apps "
            "still apply the rest. Once the bundle is applied, run `cmp bundle --update-policy`."
        )
        yield rules.POLICY_PENDING.finding(bundle.record.settings.name, message)
    elif tried:
        for name, rule in pending.items():
            if rule:
                message = f"A rule in another file gives it to {rule.label}. Remove it from that rule."
                yield rules.POLICY_PENDING.finding(name, message, file=rule.file, line=rule.line)


def _replaced(stored: Stored, entries: list[Entry]) -> Iterator[tuple[str, Resource]]:
    recorded = stored.object_files
    for entry in entries:
        if recorded.get(entry.file, entry.sha256) != entry.sha256:
            text = stored.read(entry.file)
            if text and sha256(text) == recorded[entry.file]:
                yield entry.name, read_manifests(text, entry.file)[0]


def _refuse_idle_patterns(offers: Offers, settings: Settings, recorded: Settings) -> None:
    """A new flag that does nothing is a typo. A recorded one may outlive its CRDs."""
    for pattern in {*settings.include, *settings.choices} - {*recorded.include, *recorded.choices}:
        if not any(fnmatchcase(name, pattern) for name in offers.crds):
            raise StewardError(f"no app ships a CRD that matches '{pattern}'. Patterns look like '*.example.com'")
    for pattern, app in settings.choices.items() - recorded.choices.items():
        apps = {offer.app.name for name in offers.crds if fnmatchcase(name, pattern) for offer in offers.crds[name]}
        if app not in apps:
            raise StewardError(f"--choose: '{app}' ships no CRD that matches '{pattern}'; {suggestion(app, apps)}")
