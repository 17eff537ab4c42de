"""A policy, and the questions that it answers."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from cmp.argocd.tracking import INSTANCE_LABELS, AppRef
from cmp.errors import StewardError
from cmp.findings import Finding, Severity
from cmp.kube.crd import covers_kind
from cmp.policy import patterns
from cmp.policy.settings import AppEntry, AppSettings, combine

OwnerKind = Literal["app", "operator", "external"]
# Empty for an app that the proxy passes on.
ProxyMode = Literal["rewrite", "observe", ""]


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
        """Whether the rule names this app, as the one that applies the objects or the one that runs their operator."""
        return self.kind != "external" and bool(app.name) and any(map(app.matches, self.names))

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
            and (finding.subject == self.subject or fnmatchcase(finding.subject, self.subject))
            and any(AppRef.parse(app).matches(self.app) for app in finding.apps or ("",))
        )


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


class OwnerTie(StewardError):
    """Two rules are equally specific and name different owners."""


class Policy(NamedTuple):
    files: tuple[str, ...] = ()
    owners: tuple[OwnerRule, ...] = ()
    unowned: str = "keep"
    strip: str = "auto"
    tracking: str = ""
    # The labels that Argo CD may track by. No file gives these, but the proxy is told the real one.
    label_keys: tuple[str, ...] = INSTANCE_LABELS
    proxy: ProxySettings = ProxySettings()
    apps: tuple[AppEntry, ...] = ()
    severities: tuple[tuple[str, Severity | None], ...] = ()
    waivers: tuple[Waiver, ...] = ()
    releases: tuple[Release, ...] = ()
    licence_header: str = ""
    # The top-level keys that a file gave, which tells a default from a choice when layers meet.
    given: frozenset[str] = frozenset()
    # Whether there is more than the administrator's file, which reaches every app and so proves nothing.
    has_own_layer: bool = False

    def owner_of_crd(self, name: str) -> OwnerRule | None:
        return self._owner(name, "crds", lambda pattern: fnmatchcase(name, pattern))

    def owner_of_namespace(self, name: str) -> OwnerRule | None:
        return self._owner(name, "namespaces", lambda pattern: fnmatchcase(name, pattern))

    def owner_of_kind(self, group: str, kind: str) -> OwnerRule | None:
        """The owner of a CRD that is known only by its resources."""
        return self._owner(f"{kind}.{group}", "crds", lambda pattern: covers_kind(pattern, group, kind))

    def without_administrator(self) -> "Policy":
        return self._replace(owners=tuple(rule for rule in self.owners if not rule.from_administrator))

    def settings_for(self, app: AppRef) -> AppSettings:
        return combine(entry for entry in self.apps if app.matches(entry.pattern))

    def review(self, findings: Iterable[Finding]) -> list[Finding]:
        """Apply `rules:` and `waivers:`. A waived finding stays, as info, so that the reason is seen."""
        severities = dict(self.severities)
        reviewed = []
        for finding in findings:
            severity = severities.get(finding.rule, finding.severity)
            if severity is None:
                continue
            if waiver := next((waiver for waiver in self.waivers if waiver.covers(finding)), None):
                note = f" Waived: {waiver.reason}"
                reviewed.append(finding._replace(severity="info", message=finding.message.removesuffix(note) + note))
            else:
                reviewed.append(finding._replace(severity=severity))
        return reviewed

    def _owner(self, subject: str, field: str, matches: Callable[[str], bool]) -> OwnerRule | None:
        ranked = [
            ((rule.from_administrator, patterns.specificity(pattern)), rule)
            for rule in self.owners
            for pattern in getattr(rule, field)
            if matches(pattern)
        ]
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
