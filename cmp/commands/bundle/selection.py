"""Decides which CRDs go into the bundle, and whose copy of each. Between copies that differ it never guesses."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL
from cmp.clients.urls import redact
from cmp.commands.bundle.record import BundleEntry, BundleOptions, BundleRecord, BundleSource
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import mappings
from cmp.kube.resource import Resource, ResourceKey
from cmp.policy.model import OwnerRule
from cmp.repository.model import App, Repository, ShippedResource
from cmp.review.copies import release_of, same_definition, what_is_lost


@dataclass(frozen=True, eq=False)
class AppCopy:
    """One app's copy of a CRD or companion, as rendered before any stripping. It is read on first use."""

    app: App
    shipped: ShippedResource
    load: Callable[[ShippedResource], Resource]

    @cached_property
    def resource(self) -> Resource:
        return self.load(self.shipped)

    @property
    def source(self) -> BundleSource:
        origin = self.shipped.origin
        if origin.is_local:
            # The commit that holds the bundle pins it, whichever remote the checkout came from.
            return BundleSource(self.app.name, path=origin.path or origin.chart or ".")
        return BundleSource(self.app.name, redact(origin.repo_url), origin.chart, origin.path, origin.revision)


class AppCopies(NamedTuple):
    """Every copy that could go into the bundle, and the policy's owner of each CRD."""

    crds: dict[str, list[AppCopy]]
    companions: list[AppCopy]
    owners: dict[str, OwnerRule]


def gather_copies(repository: Repository, options: BundleOptions) -> AppCopies:
    known = [cluster.name for cluster in repository.clusters]
    for name in options.selection.clusters:
        if name not in known:
            raise StewardError(f"no app is aimed at a cluster called '{name}'; {suggestion(name, known)}")
    copies = AppCopies(defaultdict(list), [], {})
    for cluster in repository.clusters:
        if options.selection.clusters and cluster.name not in options.selection.clusters:
            continue
        for app in cluster.apps:
            if any(fnmatchcase(app.name, pattern) for pattern in options.deployed_by):
                continue
            for shipped in app.contents.shipped:
                if shipped.is_crd:
                    copies.crds[shipped.name].append(AppCopy(app, shipped, repository.resource))
                elif shipped.companion_of:
                    copies.companions.append(AppCopy(app, shipped, repository.resource))
        for name in cluster.crds:
            if owner := cluster.owner_of_crd(name):
                copies.owners.setdefault(name, owner)
    return copies._replace(crds=dict(sorted(copies.crds.items())))


class SelectedCopy(NamedTuple):
    """A copy that goes into the bundle. `others` has one copy of each different definition that was passed over."""

    copy: AppCopy
    is_chosen: bool = False
    others: tuple[AppCopy, ...] = ()


class _Decision(NamedTuple):
    """What there is to choose from for one CRD."""

    name: str
    previous: BundleEntry | None  # Its entry in the last build.
    copies: list[AppCopy]
    chosen: list[AppCopy]  # The copies of the app that a person picked, if any.
    variants: list[AppCopy]  # One for each definition that is still in question, best first.


def select(
    copies: AppCopies, options: BundleOptions, record: BundleRecord | None
) -> tuple[list[SelectedCopy], list[Finding]]:
    """The copy of each CRD that goes into the bundle, then their companions; and why any CRD is missing."""
    entries = {entry.name: entry for entry in (record.entries if record else ()) if entry.is_crd}
    selected, findings = [], []
    for name in sorted({*copies.crds, *entries}):
        owner, previous = copies.owners.get(name), entries.get(name)
        found = left_out(name, owner, previous, options)
        if not found and _is_selected(name, options):
            crd = _decide(name, copies.crds.get(name, []), owner, options, previous)
            found = source_gone(crd) or choice_needed(crd)
            if not found and crd.variants:
                best, *others = _distinct([crd.variants[0], *crd.copies])
                selected.append(SelectedCopy(best, bool(crd.chosen), tuple(others)))
        findings += found
    return [*selected, *_companions(copies.companions, selected)], findings


@rule(
    "bundle-left-out",
    "info",
    "A CRD is not in the bundle: the policy gives it to an operator or to something outside Argo CD, or it has just "
    "been excluded. Name it with `--crd` to bundle it.",
)
def left_out(
    name: str, owner: OwnerRule | None, previous: BundleEntry | None, options: BundleOptions
) -> Iterator[Problem]:
    if not _is_selected(name, options):
        if previous:
            message = "It leaves the bundle, and stays in clusters that have it. Give it another owner in the policy."
            yield Problem(name, message, severity="warning")
    elif owner and owner.kind != "app" and not (names_bundle(owner, options) or options.selection.include or previous):
        message = f"The policy gives it to {owner.label}. Name it with --crd to bundle it all the same."
        yield Problem(name, message, file=owner.file, line=owner.line)


@rule(
    "bundle-source-gone",
    "error",
    "The app that a bundled CRD came from no longer ships it. Restore that source, `--choose` another app, or take the "
    "CRD out with `--exclude`.",
)
def source_gone(crd: _Decision) -> Iterator[Problem]:
    if crd.previous and not crd.chosen and (crd.previous.is_chosen or not crd.copies):
        app = crd.previous.source.app
        choices = [shlex.quote(f"{crd.name}={copy.app.name}") for copy in crd.copies]
        fix = f"`--choose {choices[0]}`" if choices else "restore that source"
        message = f"It came from {app}, which no longer ships it. Either {fix}, or `--exclude {shlex.quote(crd.name)}`."
        yield Problem(crd.name, message, [app])


@rule(
    "bundle-choice-needed",
    "error",
    "Apps ship copies of a CRD that differ, and nothing says which to bundle. Give `--choose CRD=APP`, or name an "
    "owner in the policy.",
)
def choice_needed(crd: _Decision) -> Iterator[Problem]:
    if len(crd.variants) < 2:
        return
    apps = {copy.app.name for copy in crd.variants}
    sentences = ["Its copies differ."]
    for copy in crd.variants:
        release = release_of(copy.resource)
        losses = [what_is_lost(other.resource, copy.resource) for other in crd.variants if other is not copy]
        lacks = "; ".join(loss.describe() for loss in losses if loss)
        where = f" on {copy.app.cluster}" if len(apps) < len(crd.variants) else ""
        sentences.append(f"{copy.app.name}{where}{f' ({release})' if release else ''} lacks {lacks or 'nothing'}.")
    if len(apps) == 1:
        sentences.append("Pick a cluster with --cluster.")
    else:
        choice = shlex.quote(f"*.{crd.variants[0].shipped.group}=APP")
        sentences.append(f"Pick one with `--choose {choice}`, or name an owner in the policy.")
    yield Problem(crd.name, " ".join(sentences), sorted({copy.app.name for copy in crd.chosen or crd.copies}))


def names_bundle(owner: OwnerRule, options: BundleOptions) -> bool:
    """Whether an `external` owner means this bundle: by its name, or by a label such as `CRD bundle`."""
    return owner.kind == "external" and (options.name in owner.names or "bundle" in owner.label.lower())


def _is_selected(name: str, options: BundleOptions) -> bool:
    return _matches(name, options.selection.include or ("*",)) and not _matches(name, options.selection.exclude)


def _decide(
    name: str, copies: list[AppCopy], owner: OwnerRule | None, options: BundleOptions, previous: BundleEntry | None
) -> _Decision:
    def preference(copy: AppCopy) -> tuple[bool, bool, str]:
        """The last build's app comes first, so that a rebuild changes nothing; then an app that ships only CRDs."""
        return copy.app.name != (previous and previous.source.app), not copy.app.is_crd_only, copy.app.name

    copies = [copy for copy in copies if _is_real_source(copy, options)]
    chosen = _chosen(name, copies, owner, options, previous)
    return _Decision(name, previous, copies, chosen, _distinct(sorted(chosen or copies, key=preference)))


def _is_real_source(copy: AppCopy, options: BundleOptions) -> bool:
    """False for a copy from an app that deploys this very bundle, and for one that no sync applies."""
    return copy.resource.labels.get(BUNDLE_LABEL) != options.name and sync.is_applied(copy.resource)


def _chosen(
    name: str, copies: list[AppCopy], owner: OwnerRule | None, options: BundleOptions, previous: BundleEntry | None
) -> list[AppCopy]:
    """The copies of the app that a person picked: with --choose, else in the policy, else for the last build."""
    patterns = sorted(options.selection.choices, key=lambda pattern: (pattern != name, -len(pattern), pattern))
    wanted = [options.selection.choices[pattern] for pattern in patterns if fnmatchcase(name, pattern)]
    if owner and owner.kind == "app":
        owned = [copy for copy in copies if copy.app.is_named_by(owner)]
        if owned and not any(copy.app.name in wanted for copy in copies):
            return owned
    if previous and previous.is_chosen:
        wanted.append(previous.source.app)
    return next(filter(None, ([copy for copy in copies if copy.app.name == app] for app in wanted)), [])


def _distinct(copies: list[AppCopy]) -> list[AppCopy]:
    """The first copy of each definition."""
    variants: list[AppCopy] = []
    seen = set()
    for copy in copies:
        is_new_text = copy.shipped.digest not in seen
        if is_new_text and not any(_are_alike(copy.resource, known.resource) for known in variants):
            variants.append(copy)
        seen.add(copy.shipped.digest)
    return variants


def _are_alike(one: Resource, other: Resource) -> bool:
    def columns(crd: Resource) -> list[object]:
        return [version.get("additionalPrinterColumns") or [] for version in mappings(crd.data, "spec", "versions")]

    return same_definition(one, other) and columns(one) == columns(other)


def _companions(copies: list[AppCopy], selected: list[SelectedCopy]) -> Iterator[SelectedCopy]:
    """Each companion, from the app that gives most of its CRDs, as it may refuse those of another release."""
    source_app = {choice.copy.shipped.name: choice.copy.app for choice in selected}
    share = Counter(
        {copy: sum(source_app.get(name) is copy.app for name in copy.shipped.companion_of) for copy in copies}
    )
    best: dict[ResourceKey, AppCopy] = {}
    for copy, count in share.most_common():
        if count:
            best.setdefault(copy.shipped.key, copy)
    return (SelectedCopy(copy) for _, copy in sorted(best.items()))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
