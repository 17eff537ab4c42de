"""Findings, the rules that raise them, and the registry of rules.

A rule is one function, and the decorator is all its registration:

    @HAZARDS.rule("no-replicas", "warning", "A Deployment asks for no pods.")
    def no_replicas(app: RenderedApp) -> Iterator[Problem]:
        for deployment in app.index.of_kind("apps", "Deployment"):
            if deployment.get("spec", "replicas") == 0:
                yield Problem(deployment.subject, "It has no pods, so nothing answers. Set replicas.")

Calling a `Checks` group, such as `HAZARDS(app)`, runs all its rules. A rule that reports what a decision came upon
belongs to no group: it is declared with `@rule`, and the decision calls it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, NamedTuple, ParamSpec, TypeVar

SCHEMA_VERSION = 1

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")

P = ParamSpec("P")
T = TypeVar("T")


class Finding(NamedTuple):
    rule: str
    severity: Severity
    subject: str
    message: str
    apps: tuple[str, ...] = ()
    file: str = ""
    line: int = 0

    def to_json(self) -> dict[str, Any]:
        place = {name: value for name, value in (("file", self.file), ("line", self.line)) if value}
        return {
            "rule": self.rule,
            "severity": self.severity,
            "subject": self.subject,
            "apps": list(self.apps),
            "message": self.message,
            **place,
        }


class Problem(NamedTuple):
    """What a check yields. Its rule adds the name and, unless one is given here, the severity."""

    subject: str
    message: str
    apps: Sequence[str] = ()
    file: str = ""
    line: int = 0
    severity: Severity | None = None


class Rule(Generic[P, T]):
    """A kind of finding, with the check that raises it. Its name is its key in the policy and its heading in the docs.

    `advice` is a fix that suits every finding of the rule, so that a report can print it once. With `joins`, a render
    makes one finding of those that differ only in their subject, as when one cause affects many kinds. With
    `joins_apps`, an audit does so for those that have the same message, as when one cause affects many apps.
    """

    def __init__(
        self,
        name: str,
        severity: Severity,
        summary: str,
        check: Callable[P, Iterable[T]],
        advice: str = "",
        joins: bool = False,
        joins_apps: bool = False,
    ) -> None:
        self.name = name
        self.severity = severity
        self.summary = f"{summary} {advice}".strip()
        self.check = check
        self.advice = advice
        self.joins = joins
        self.joins_apps = joins_apps

    def __repr__(self) -> str:
        return f"<rule {self.name}>"

    def __call__(self: "Rule[P, Problem]", *args: P.args, **kwargs: P.kwargs) -> list[Finding]:
        return [self.finding(problem) for problem in self.check(*args, **kwargs)]

    def finding(self, problem: Problem) -> Finding:
        subject, message, apps, file, line, severity = problem
        return Finding(self.name, severity or self.severity, subject, message, tuple(apps), file, line)


AnyRule = Rule[..., Any]

# The rules of the modules that have been imported. `cmp.catalogue` imports them all.
REGISTRY: dict[str, AnyRule] = {}


def rule(
    name: str, severity: Severity, summary: str, advice: str = "", *, joins: bool = False, joins_apps: bool = False
) -> Callable[[Callable[P, Iterable[T]]], Rule[P, T]]:
    """Register the decorated function as a rule's check. A name can be registered only once."""

    def register(check: Callable[P, Iterable[T]]) -> Rule[P, T]:
        if name in REGISTRY:
            raise ValueError(f"{check.__module__} and {REGISTRY[name].check.__module__} both define the rule {name}")
        REGISTRY[name] = new = Rule(name, severity, summary, check, advice, joins, joins_apps)
        return new

    return register


class Checks(Generic[P, T]):
    """Rules whose checks take the same arguments, and run together in the order of their definition."""

    def __init__(self) -> None:
        self._rules: list[Rule[P, T]] = []

    def __iter__(self) -> Iterator[Rule[P, T]]:
        return iter(self._rules)

    def __call__(self: "Checks[P, Problem]", *args: P.args, **kwargs: P.kwargs) -> list[Finding]:
        return [finding for each in self._rules for finding in each(*args, **kwargs)]

    def rule(
        self,
        name: str,
        severity: Severity,
        summary: str,
        advice: str = "",
        *,
        joins: bool = False,
        joins_apps: bool = False,
    ) -> Callable[[Callable[P, Iterable[T]]], Rule[P, T]]:
        """As `rule`, and add the rule to this group."""

        def register(check: Callable[P, Iterable[T]]) -> Rule[P, T]:
            self._rules.append(rule(name, severity, summary, advice, joins=joins, joins_apps=joins_apps)(check))
            return self._rules[-1]

        return register


def sort_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first, without repeats, and in the same order on every run."""
    return sorted(set(findings), key=lambda finding: (SEVERITIES.index(finding.severity), finding))


def join_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """Make one finding of those that differ only in their subject, where their rule `joins` them."""
    subjects: dict[tuple[Finding, str], set[str]] = {}
    for each in findings:
        key = each._replace(subject=""), "" if REGISTRY[each.rule].joins else each.subject
        subjects.setdefault(key, set()).add(each.subject)
    return [finding._replace(subject=", ".join(sorted(each))) for (finding, _), each in subjects.items()]


def join_by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Make one finding of those with the same message, where their rule `joins_apps`. It has the first one's place."""
    groups: dict[object, list[Finding]] = {}
    for each in sorted(findings):
        key = (each.rule, each.severity, each.message) if REGISTRY[each.rule].joins_apps else each
        groups.setdefault(key, []).append(each)
    return [
        group[0]._replace(
            subject=", ".join(dict.fromkeys(each.subject for each in group)),
            apps=tuple(sorted({app for each in group for app in each.apps})) if group[1:] else group[0].apps,
        )
        for group in groups.values()
    ]


def exit_status(findings: Iterable[Finding]) -> int:
    return int(any(finding.severity == "error" for finding in findings))
