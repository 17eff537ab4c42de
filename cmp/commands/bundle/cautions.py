"""What somebody should know before applying the bundle."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cmp.commands.bundle import rules
from cmp.commands.bundle.offers import Offer
from cmp.commands.bundle.selection import Pick
from cmp.findings import Finding
from cmp.kube.fields import mapping, string
from cmp.kube.resource import Resource
from cmp.review.compare import compare_crds
from cmp.review.losses import what_is_lost
from cmp.review.releases import release_of


def cautions(picks: Sequence[Pick], replaced: Mapping[str, Resource]) -> Iterator[Finding]:
    """`replaced` holds the previous bundle's copies of the CRDs that change."""
    crds = [pick for pick in picks if pick.offer.shipped.is_crd]
    for pick in crds:
        yield from _conversion(pick.offer)
        yield from _losses(pick)
        if previous := replaced.get(pick.offer.shipped.name):
            # An error would keep the bundle from following its sources, which `cmp audit --base` has judged already.
            for finding in compare_crds(previous, pick.offer.resource):
                yield finding._replace(severity="warning", apps=(pick.offer.app.name,))
    yield from _mixed_releases([pick.offer for pick in crds])
    for offer in {pick.offer.source: pick.offer for pick in crds if not pick.offer.shipped.origin.is_pinned}.values():
        message = f"Its source ({offer.source}) can change with no commit here. Pin it to an exact version or commit."
        yield rules.UNPINNED.finding(offer.app.name, message, [offer.app.name], offer.app.file, offer.app.line)


def conversion_target(crd: Resource) -> str:
    """Where the CRD's conversion webhook is served, or nothing if it has none."""
    conversion = crd.get("spec", "conversion")
    if string(conversion, "strategy") != "Webhook":
        return ""
    service = mapping(conversion, "webhook", "clientConfig", "service")
    return f"Service {string(service, 'namespace')}/{string(service, 'name')}" if service else "a URL"


def _conversion(offer: Offer) -> Iterator[Finding]:
    if target := conversion_target(offer.resource):
        name = offer.shipped.name
        message = (
            f"It has a conversion webhook at {target}, which does not run yet when the bundle is applied. While that "
            "is down or its CA is stale, objects cannot be read or deleted in a version other than the stored one. "
            f"Leave it with {offer.app.name} (`--exclude {name}`), or keep the two in step."
        )
        yield rules.CONVERSION_WEBHOOK.finding(name, message, [offer.app.name])


def _losses(pick: Pick) -> Iterator[Finding]:
    offer = pick.offer
    for other in pick.others:
        if loss := what_is_lost(other.resource, offer.resource):
            message = (
                f"The copy from {offer.app.name} lacks {loss.describe()} of the copy in {other.app.name}. A cluster "
                "drops removed fields from its objects, and refuses to lose a stored version. If any is in use, "
                "choose a newer source."
            )
            yield rules.LOSS.finding(offer.shipped.name, message, [offer.app.name])


def _mixed_releases(offers: Sequence[Offer]) -> Iterator[Finding]:
    releases: dict[str, dict[str, str]] = defaultdict(dict)
    for offer in offers:
        if release := release_of(offer.resource):
            releases[offer.shipped.group].setdefault(offer.app.name, release)
    for group, by_app in releases.items():
        if len(set(by_app.values())) > 1:
            parts = ", ".join(f"{release} from {app}" for app, release in sorted(by_app.items()))
            message = (
                f"Its CRDs come from several releases: {parts}. Choose one app for the group, or exclude the rest."
            )
            yield rules.MIXED_RELEASES.finding(group, message, sorted(by_app))
