"""Decides which CRDs go into the bundle, and whose copy of each. Between copies that differ it never guesses."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL
from cmp.argocd.tracking import AppRef
from cmp.commands.bundle import rules
from cmp.commands.bundle.offers import Offer, Offers
from cmp.commands.bundle.record import Entry, Record, Settings
from cmp.findings import Finding
from cmp.kube.fields import mappings
from cmp.kube.resource import Resource, ResourceKey
from cmp.policy.model import OwnerRule
from cmp.repository.model import CRD_KIND
from cmp.review.losses import same_definition, what_is_lost
from cmp.review.releases import release_of


class Pick(NamedTuple):
    """`others` holds one offer for each different definition that was passed over."""

    offer: Offer
    is_chosen: bool = False
    others: tuple[Offer, ...] = ()


class Selection(NamedTuple):
    picks: list[Pick]
    findings: list[Finding]


def select(offers: Offers, settings: Settings, previous: Record | None) -> Selection:
    before = {entry.name: entry for entry in (previous.entries if previous else ()) if entry.kind == CRD_KIND}
    picks, findings = [], []
    for name in sorted({*offers.crds, *before}):
        owner = offers.owners.get(name)
        if not is_selected(name, settings):
            if name in before:
                message = (
                    "It leaves the bundle, and stays in clusters that have it. Give it another owner in the policy."
                )
                findings.append(rules.LEFT_OUT.finding(name, message, severity="warning"))
        elif owner and _belongs_elsewhere(owner, settings) and not settings.include and name not in before:
            message = f"The policy gives it to {owner.label}. Name it with --crd to bundle it all the same."
            findings.append(rules.LEFT_OUT.finding(name, message, file=owner.file, line=owner.line))
        elif outcome := _pick(name, offers.crds.get(name, []), owner, settings, before.get(name)):
            if isinstance(outcome, Pick):
                picks.append(outcome)
            else:
                findings.append(outcome)
    return Selection([*picks, *_companions(offers.companions, picks)], findings)


def is_selected(name: str, settings: Settings) -> bool:
    return _matches(name, settings.include or ("*",)) and not _matches(name, settings.exclude)


def _belongs_elsewhere(owner: OwnerRule, settings: Settings) -> bool:
    """A rule such as `external: CRD bundle` was written with this bundle in mind."""
    is_bundle = owner.kind == "external" and (settings.name in owner.names or "bundle" in owner.label.lower())
    return owner.kind != "app" and not is_bundle


def _pick(
    name: str, offers: list[Offer], owner: OwnerRule | None, settings: Settings, before: Entry | None
) -> Pick | Finding | None:
    offers = [offer for offer in offers if _is_real_source(offer, settings)]
    chosen = _chosen(name, offers, owner, settings, before)
    if before and not chosen and (before.is_chosen or not offers):
        others = f"`--choose {name}={offers[0].app.name}`" if offers else "restore that source"
        message = f"It came from {before.source.app}, which no longer ships it. Either {others}, or `--exclude {name}`."
        return rules.SOURCE_GONE.finding(name, message, [before.source.app])
    if not offers:
        return None

    def steadiness(offer: Offer) -> tuple[bool, bool, str]:
        return offer.app.name != (before and before.source.app), not offer.app.is_crd_only, offer.app.name

    variants = _distinct(sorted(chosen or offers, key=steadiness))
    if variants[1:]:
        return _choice_needed(name, variants, chosen or offers)
    return Pick(variants[0], bool(chosen), tuple(_distinct([variants[0], *offers])[1:]))


def _is_real_source(offer: Offer, settings: Settings) -> bool:
    """An app that deploys this very bundle is no source for it, and nor is a test hook."""
    return offer.resource.labels.get(BUNDLE_LABEL) != settings.name and sync.is_applied(offer.resource)


def _chosen(
    name: str, offers: list[Offer], owner: OwnerRule | None, settings: Settings, before: Entry | None
) -> list[Offer]:
    """The offers of the app that a person picked: with --choose, else in the policy, else for the last build."""
    patterns = sorted(settings.choices, key=lambda pattern: (pattern != name, -len(pattern), pattern))
    wanted = [settings.choices[pattern] for pattern in patterns if fnmatchcase(name, pattern)]
    if owner and owner.kind == "app":
        owned = [offer for offer in offers if owner.is_app(AppRef.parse(offer.app.name))]
        if owned and not any(offer.app.name in wanted for offer in offers):
            return owned
    if before and before.is_chosen:
        wanted.append(before.source.app)
    return next(filter(None, ([offer for offer in offers if offer.app.name == app] for app in wanted)), [])


def _distinct(offers: list[Offer]) -> list[Offer]:
    """The first offer of each definition."""
    variants: list[Offer] = []
    seen = set()
    for offer in offers:
        is_new_text = offer.shipped.digest not in seen
        if is_new_text and not any(_are_alike(offer.resource, known.resource) for known in variants):
            variants.append(offer)
        seen.add(offer.shipped.digest)
    return variants


def _are_alike(one: Resource, other: Resource) -> bool:
    def columns(crd: Resource) -> list[object]:
        return [version.get("additionalPrinterColumns") or [] for version in mappings(crd.data, "spec", "versions")]

    return same_definition(one, other) and columns(one) == columns(other)


def _choice_needed(name: str, variants: list[Offer], offers: list[Offer]) -> Finding:
    def summary(offer: Offer) -> str:
        release = release_of(offer.resource)
        losses = [what_is_lost(other.resource, offer.resource) for other in variants if other is not offer]
        lacks = "; ".join(loss.describe() for loss in losses if loss)
        where = f" on {offer.app.cluster}" if len(apps) < len(variants) else ""
        return f"{offer.app.name}{where}{f' ({release})' if release else ''} lacks {lacks or 'nothing'}."

    apps = {offer.app.name for offer in variants}
    if len(apps) == 1:
        fix = "Pick a cluster with --cluster."
    else:
        choice = shlex.quote(f"*.{variants[0].shipped.group}=APP")
        fix = f"Pick one with `--choose {choice}`, or name an owner in the policy."
    message = " ".join(["Its copies differ.", *map(summary, variants), fix])
    return rules.CHOICE_NEEDED.finding(name, message, sorted({offer.app.name for offer in offers}))


def _companions(offers: list[Offer], picks: list[Pick]) -> Iterator[Pick]:
    """A companion comes from the app that supplies most of its CRDs: it may refuse those of another release."""
    supplier = {pick.offer.shipped.name: pick.offer.app for pick in picks}
    share = Counter(
        {offer: sum(supplier.get(name) is offer.app for name in offer.shipped.companion_of) for offer in offers}
    )
    best: dict[ResourceKey, Offer] = {}
    for offer, count in share.most_common():
        if count:
            best.setdefault(offer.shipped.key, offer)
    return (Pick(offer) for _, offer in sorted(best.items()))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
