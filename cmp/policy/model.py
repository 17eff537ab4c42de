"""A policy, and the questions that it answers."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from glob import escape
from typing import Any, Literal, NamedTuple, TypeVar

from cmp.argocd.tracking import INSTANCE_LABELS, AppRef
from cmp.errors import StewardError
from cmp.findings import Finding, Severity
from cmp.kube.crd import plurals
from cmp.policy.kinds import KindEntry, KindTable
from cmp.policy.patterns import PatternIndex, is_literal, once_for_each, specificity
from cmp.policy.settings import AppEntry, AppSettings, combine
from cmp.policy.waits import Wait

OwnerKind = Literal["app", "operator", "external"]
# Empty for an app that the proxy passes on.
ProxyMode = Literal["rewrite", "observe", ""]
T = TypeVar("T")


class OwnerRule(NamedTuple):
    kind: OwnerKind
    names: tuple[str, ...]
    crds: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    file: str = ""
    line: int = 0
    from_administrator: bool = False

    @property
    def label(self) -> str:
        return ", ".join(self.names)

    @property
    def title(self) -> str:
        """The owner in a few words, for a table's cell."""
        return self.label if self.kind == "app" else f"{self.label} ({self.kind})"

    @property
    def description(self) -> str:
        forms = {"app": "the app {}", "operator": "the operator of {}", "external": "{}, outside Argo CD"}
        return forms[self.kind].format(self.label)

    def is_app(self, app: AppRef) -> bool:
        """Whether the rule names this app, as the one that applies the objects or the one that runs their operator.

        No tenant can take what the administrator assigns by giving an app of its own that name.
        """
        means = app.is_named if self.from_administrator else app.matches
        return self.kind != "external" and bool(app.name) and any(map(means, self.names))

    def has_same_owner(self, other: "OwnerRule") -> bool:
        return self.kind == other.kind and set(self.names) == set(other.names)


class Waiver(NamedTuple):
    rule: str
    reason: str
    subject: str = "*"
    app: str = "*"

    def covers(self, finding: Finding) -> bool:
        return (
            finding.rule == self.rule
            and any(fnmatchcase(finding.subject, pattern) for pattern in self.patterns)
            and any(AppRef.parse(app).matches(self.app) for app in finding.apps or ("",))
        )

    @property
    def patterns(self) -> set[str]:
        """Its subject as a glob and as plain text, and each part of it, as copied from a finding that lists several."""
        return {self.subject, *map(escape, (self.subject, *self.subject.split(", ")))}


class Release(NamedTuple):
    spec: dict[str, Any]
    file: str
    line: int


class ProxySettings(NamedTuple):
    apps: tuple[str, ...] = ()
    excepted: tuple[str, ...] = ()
    mode: ProxyMode = "rewrite"

    def mode_for(self, app: AppRef) -> ProxyMode:
        is_selected = bool(app.name) and any(map(app.matches, self.apps)) and not any(map(app.matches, self.excepted))
        return self.mode if is_selected else ""


class AuditSettings(NamedTuple):
    """The key `audit`. Its paths start at `base`."""

    base: str = ""
    place: str = ""
    roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    clusters: str = ""
    repo_map: tuple[tuple[str, str], ...] = ()
    renderers: tuple[tuple[str, str], ...] = ()
    allow_incomplete: tuple[str, ...] = ()
    proxy: ProxySettings = ProxySettings()
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    report_dir: str = ""


class OwnerTie(StewardError):
    """Two rules are equally specific and name different owners."""


class Policy(NamedTuple):
    files: tuple[str, ...] = ()
    owners: tuple[OwnerRule, ...] = ()
    unowned: str = "keep"
    strip: str = "skip"
    tracking: str = ""
    # The labels that Argo CD may track by. No file gives these, but the proxy is told the real one.
    label_keys: tuple[str, ...] = INSTANCE_LABELS
    # False where the install says that no controller runs, so that nothing would open a gate. No file gives this.
    has_controller: bool = True
    proxy: ProxySettings = ProxySettings()
    audit: AuditSettings = AuditSettings()
    apps: tuple[AppEntry, ...] = ()
    # None where no file has the key, so that nobody means them to be up to date.
    waits: tuple[Wait, ...] | None = None
    kinds: tuple[KindEntry, ...] = ()
    severities: tuple[tuple[str, Severity | None], ...] = ()
    waivers: tuple[Waiver, ...] = ()
    releases: tuple[Release, ...] = ()
    licence_header: str = ""
    # The top-level keys that a file gave, which tells a default from a choice when layers meet.
    given: frozenset[str] = frozenset()
    # Whether there is more than the administrator's file, which reaches every app and so proves nothing.
    has_own_layer: bool = False

    @property
    def proxied_apps(self) -> ProxySettings:
        """What a local command takes the proxy to cover. The proxy itself obeys only `proxy`."""
        return self.proxy if self.proxy.apps else self.audit.proxy

    def owner_of_crd(self, name: str) -> OwnerRule | None:
        return _most_specific(name, _by_crd(self.owners).matching(name))

    def owner_of_namespace(self, name: str) -> OwnerRule | None:
        return _most_specific(name, _by_namespace(self.owners).matching(name))

    def owner_of_kind(self, group: str, kind: str) -> OwnerRule | None:
        """The owner of a CRD that is known only by its resources."""
        names = (f"{plural}.{group}" for plural in plurals(kind))
        return _most_specific(f"{kind}.{group}", _by_crd(self.owners).matching(*names))

    def overruled_owner_of_crd(self, name: str) -> OwnerRule | None:
        """The owner that a CRD would have without the administrator's rules."""
        matches = _by_crd(self.owners).matching(name)
        return _most_specific(name, [(pattern, rule) for pattern, rule in matches if not rule.from_administrator])

    def rules_naming(self, app: AppRef) -> list[OwnerRule]:
        return [rule for rule in _near(_by_app(self.owners), app) if rule.is_app(app)]

    def settings_for(self, app: AppRef) -> AppSettings:
        settings = combine(entry for entry in _near(_entries_by_app(self.apps), app) if app.matches(entry.pattern))
        return settings if self.has_controller else settings._replace(gate=settings.gate._replace(enabled=False))

    def waits_of(self, app: AppRef) -> list[Wait]:
        """The waits that hold the app back: the top-level ones that name it, then its own under `apps`."""
        near = _near(_waits_by_app(self.waits), app) if self.waits and app.name else ()
        # An entry can list a thousand names, of which only globs and this app's own are worth matching.
        named = [
            wait
            for wait in near
            if any(app.matches(name) for name in wait.apps if app.name in name or not is_literal(name))
            if not (wait.provider and app.is_named(wait.provider))
        ]
        settings = self.settings_for(app)
        own = (wait for wait in settings.waits if not (wait.is_for_the_app and app.is_named(wait.provider)))
        return [*named, *own] if settings.gate.enabled else []

    def kind_table(self) -> KindTable:
        return KindTable(self.kinds)

    def review(self, findings: Iterable[Finding]) -> list[Finding]:
        """Apply `rules:` and `waivers:`. A waived finding stays, as info, so that the reason is seen."""
        severities = dict(self.severities)
        reviewed = []
        for finding in findings:
            severity = severities.get(finding.rule, finding.severity)
            if severity is None:
                continue
            waivers = _by_subject(self.waivers).matching(finding.subject)
            if waiver := next((waiver for _, waiver in waivers if waiver.covers(finding)), None):
                note = f" Waived: {waiver.reason}"
                reviewed.append(finding._replace(severity="info", message=finding.message.removesuffix(note) + note))
            else:
                reviewed.append(finding._replace(severity=severity))
        return reviewed


@once_for_each
def _by_crd(rules: tuple[OwnerRule, ...]) -> PatternIndex[OwnerRule]:
    return PatternIndex((pattern, rule) for rule in rules for pattern in rule.crds)


@once_for_each
def _by_namespace(rules: tuple[OwnerRule, ...]) -> PatternIndex[OwnerRule]:
    return PatternIndex((pattern, rule) for rule in rules for pattern in rule.namespaces)


@once_for_each
def _by_app(rules: tuple[OwnerRule, ...]) -> PatternIndex[OwnerRule]:
    return PatternIndex((AppRef.parse(name).name, rule) for rule in rules for name in rule.names)


@once_for_each
def _entries_by_app(entries: tuple[AppEntry, ...]) -> PatternIndex[AppEntry]:
    return PatternIndex((AppRef.parse(entry.pattern).name, entry) for entry in entries)


@once_for_each
def _waits_by_app(waits: tuple[Wait, ...]) -> PatternIndex[Wait]:
    return PatternIndex((AppRef.parse(name).name, wait) for wait in waits for name in wait.apps)


@once_for_each
def _by_subject(waivers: tuple[Waiver, ...]) -> PatternIndex[Waiver]:
    return PatternIndex((pattern, each) for each in waivers for pattern in each.patterns)


def _near(index: PatternIndex[T], app: AppRef) -> Iterable[T]:
    """The values filed under a name that may mean the app, each once."""
    return {id(value): value for _, value in index.matching(app.name, app.instance)}.values()


def _most_specific(subject: str, matches: list[tuple[str, OwnerRule]]) -> OwnerRule | None:
    ranked = [((rule.from_administrator, specificity(pattern)), rule) for pattern, rule in matches]
    if not ranked:
        return None
    best = max(rank for rank, _ in ranked)
    winner, *others = (rule for rank, rule in ranked if rank == best)
    if other := next((rule for rule in others if not rule.has_same_owner(winner)), None):
        raise tie(subject, winner, other)
    return winner


def tie(subject: str, first: OwnerRule, second: OwnerRule) -> OwnerTie:
    return OwnerTie(
        f"{second.file}:{second.line}: two equally specific rules name different owners for {subject}: this one "
        f"gives it to {second.description}, and {first.file}:{first.line} to {first.description}; remove one rule or "
        "make its pattern more specific"
    )
