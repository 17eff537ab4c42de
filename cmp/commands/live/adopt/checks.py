"""An adoption plan, and the rules that check it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cmp.argocd import sync
from cmp.commands.live.adopt.examine import AdoptAction, PlannedObject
from cmp.commands.live.adopt.stages import AdoptionStage
from cmp.commands.live.metadata import PROTECTIVE_OPTIONS
from cmp.commands.live.queries import live_unknown
from cmp.findings import Checks, Finding, Problem
from cmp.kube.resource import ResourceKey
from cmp.output.wording import listing


@dataclass(frozen=True)
class Prunes:
    """The live objects that a sync with pruning would delete, as they are tracked to the app and not rendered."""

    certain: list[ResourceKey]
    # These are pruned only if Argo CD tracks by label, which is not known.
    by_label: list[ResourceKey]
    # The kinds that could not be listed.
    unlisted: list[str]


@dataclass
class Adoption:
    """What the first sync would do to the selected objects, and what `--apply` did."""

    app: str
    objects: list[PlannedObject]
    stages: list[AdoptionStage]
    only: list[str]
    prunes: Prunes
    # The objects that `--apply` wrote to, or None without it; and why it could not write to the others.
    marked: list[ResourceKey] | None = None
    failures: dict[ResourceKey, str] = field(default_factory=dict)

    def count(self, action: AdoptAction) -> int:
        return sum(item.action == action for item in self.objects)

    @property
    def summary(self) -> dict[str, int]:
        counts = {"adopt": self.count("adopt"), "add": self.count("add"), "change": self.count("change")}
        return {**counts, "destroy": len(self.prunes.certain)}

    @property
    def is_certain(self) -> bool:
        """Whether the server itself judged every selected object."""
        return not any(item.unsure_because for item in self.objects)

    @property
    def is_complete(self) -> bool:
        """Whether it is certain, and all that a prune would delete is known too."""
        return self.is_certain and not self.prunes.unlisted and not self.prunes.by_label


ADOPTION_CHECKS: Checks[[Adoption], Problem] = Checks()


def check_adoption(adoption: Adoption) -> list[Finding]:
    findings = [finding._replace(apps=(adoption.app,)) for finding in ADOPTION_CHECKS(adoption)]
    return [*findings, *_unknown_findings(adoption)]


@ADOPTION_CHECKS.rule(
    "adopt-generated",
    "warning",
    "An operator generates the object, so it is left to that operator. Take it out of the render.",
)
def adopt_generated(adoption: Adoption) -> Iterator[Problem]:
    for item in adoption.objects:
        if item.live and item.is_generated:
            yield Problem(
                item.live.subject,
                f"{listing(item.live.owner_references)} generates it, so it is not adopted; take it out of the render, "
                "or each sync and its operator will overwrite one another",
            )


@ADOPTION_CHECKS.rule(
    "adopt-held",
    "error",
    "Another app or Helm release holds the object, so it is not adopted. Take it out of the render, or pass "
    "`--take-ownership`.",
)
def adopt_held(adoption: Adoption) -> Iterator[Problem]:
    for item in adoption.objects:
        if item.live is None or item.is_generated:
            continue
        holders = "; ".join(f"{holder} ({holder.evidence})" for holder in item.other_holders)
        if item.is_refused:
            fix = "run `cmp handover`" if item.live.is_crd or item.live.is_namespace else "take it out of the render"
            yield Problem(item.live.subject, f"held by {holders}; {fix}, or pass --take-ownership")
        elif any(holder.state != "released" for holder in item.other_holders):
            yield Problem(
                item.live.subject,
                f"also held by {holders}, which can still overwrite or delete it; stop that holder from managing it, "
                "without an uninstall or a prune",
                severity="warning",
            )


@ADOPTION_CHECKS.rule(
    "adopt-rejected",
    "error",
    "The API server refuses the rendered object, usually for an immutable field. Make the render match the live one.",
)
def adopt_rejected(adoption: Adoption) -> Iterator[Problem]:
    for item in adoption.objects:
        if item.live and item.rejection:
            yield Problem(
                item.live.subject,
                f"the server refuses the rendered object: {item.rejection}; make the render match the live object",
            )


@ADOPTION_CHECKS.rule(
    "adopt-destroy",
    "error",
    "The first sync would delete a live object: it is tracked to the app but not rendered, or is rendered as a hook or "
    "with `Force=true,Replace=true`. Render it as an ordinary object, or remove its tracking.",
)
def adopt_destroy(adoption: Adoption) -> Iterator[Problem]:
    for item in adoption.objects:
        if item.live and item.is_recreated:
            how = "as a hook" if sync.is_hook(item.rendered) else "with Force=true,Replace=true"
            yield Problem(
                item.live.subject,
                f"is rendered {how}, so each sync deletes it and creates it again; render it as an ordinary object",
            )
    for key in adoption.prunes.certain:
        yield Problem(
            str(key),
            f"is tracked to {adoption.app} and not rendered, so a sync with pruning deletes it; render it, or remove "
            "its tracking",
        )
    for key in adoption.prunes.by_label:
        yield Problem(
            str(key),
            f"has {adoption.app} as its instance label and is not rendered, so a prune deletes it if Argo CD tracks by "
            "label; say how it tracks with --tracking",
            severity="warning",
        )


@ADOPTION_CHECKS.rule(
    "adopt-unprotected",
    "warning",
    "The render's own sync options will replace the protection that adoption sets. Add `Prune=false,Delete=false` to "
    "them in Git.",
)
def adopt_unprotected(adoption: Adoption) -> Iterator[Problem]:
    for item in adoption.objects:
        written = sync.sync_options(item.rendered)
        if item.live and item.live.is_namespace and written and not set(PROTECTIVE_OPTIONS) <= set(written):
            yield Problem(
                item.live.subject,
                f"its rendered sync options will replace the protection; add {','.join(PROTECTIVE_OPTIONS)} to them "
                "in Git",
            )


@ADOPTION_CHECKS.rule(
    "adopt-failed", "error", "`cmp adopt --apply` could not mark an object. Fix the cause and run it again."
)
def adopt_failed(adoption: Adoption) -> Iterator[Problem]:
    for key, reason in adoption.failures.items():
        yield Problem(str(key), f"could not be marked: {reason}; fix that and run again")


def _unknown_findings(adoption: Adoption) -> Iterator[Finding]:
    unread = [item for item in adoption.objects if item.action == "unknown"]
    estimated = [item for item in adoption.objects if item.unsure_because and item.action != "unknown"]
    for subject, effect, items in (
        ("live objects", "could not be read", unread),
        ("dry runs", "had no dry run, so their changes are estimates that leave out defaults and admission", estimated),
    ):
        if items:
            names = listing(str(item.key) for item in items)
            yield from live_unknown(subject, f"{names} {effect} ({items[0].unsure_because})")
    if kinds := listing(adoption.prunes.unlisted):
        yield from live_unknown(
            "prunes", f"cannot list {kinds}, so whether a prune would delete any of those is unknown"
        )
