"""Warnings about the CRDs that were selected for a bundle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from shlex import quote

from cmp.commands.bundle.layout import conversion_target
from cmp.commands.bundle.selection import SelectedCopy
from cmp.findings import Checks, Problem
from cmp.review.copies import release_of, what_is_lost

CRD_CHECKS: Checks[[Sequence[SelectedCopy]], Problem] = Checks()


@CRD_CHECKS.rule(
    "bundle-conversion-webhook",
    "warning",
    "A bundled CRD converts its versions through a webhook, which does not run yet when the bundle is applied. Leave "
    "it with its operator (`--exclude`), or keep the Service's name and CA in step with that app.",
)
def conversion_webhook(crds: Sequence[SelectedCopy]) -> Iterator[Problem]:
    for copy, _, _ in crds:
        if target := conversion_target(copy.resource):
            yield Problem(
                copy.shipped.name,
                f"It has a conversion webhook at {target}, which does not run yet when the bundle is applied. While "
                "that is down or its CA is stale, objects cannot be read or deleted in a version other than the stored "
                f"one. Leave it with {copy.app.name} (`--exclude {quote(copy.shipped.name)}`), "
                "or keep the two in step.",
                [copy.app.name],
            )


@CRD_CHECKS.rule(
    "bundle-loses",
    "warning",
    "The bundled copy of a CRD lacks versions or fields that another app's copy has. "
    "Choose a newer source if they are in use.",
)
def loses(crds: Sequence[SelectedCopy]) -> Iterator[Problem]:
    for copy, _, others in crds:
        for other in others:
            if loss := what_is_lost(other.resource, copy.resource):
                yield Problem(
                    copy.shipped.name,
                    f"The copy from {copy.app.name} lacks {loss.describe()} of the copy in {other.app.name}. A cluster "
                    "drops removed fields from its objects, and refuses to lose a stored version. If any is in use, "
                    "choose a newer source.",
                    [copy.app.name],
                )


@CRD_CHECKS.rule(
    "bundle-mixed-releases",
    "warning",
    "CRDs of one API group come from different apps at different releases. Choose one app for the whole group.",
)
def mixed_releases(crds: Sequence[SelectedCopy]) -> Iterator[Problem]:
    releases: dict[str, dict[str, str]] = defaultdict(dict)
    for copy, _, _ in crds:
        if release := release_of(copy.resource):
            releases[copy.shipped.group].setdefault(copy.app.name, release)
    for group, by_app in releases.items():
        if len(set(by_app.values())) > 1:
            parts = ", ".join(f"{release} from {app}" for app, release in sorted(by_app.items()))
            yield Problem(
                group,
                f"Its CRDs come from several releases: {parts}. Choose one app for the group, or exclude the rest.",
                sorted(by_app),
            )


@CRD_CHECKS.rule(
    "bundle-source-unpinned",
    "warning",
    "A source follows a branch or a version range, so the bundle can change with no commit. Pin its revision.",
)
def source_unpinned(crds: Sequence[SelectedCopy]) -> Iterator[Problem]:
    for source, app in {copy.source: copy.app for copy, _, _ in crds if not copy.shipped.origin.is_pinned}.items():
        message = f"Its source ({source}) can change with no commit here. Pin it to an exact version or commit."
        yield Problem(app.name, message, [app.name], app.file, app.line)
