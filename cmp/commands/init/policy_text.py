"""A proposal as a `.cmp.yaml` that its reviewers can follow: each rule says why, and what it costs."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from cmp.commands.init.proposal import ClusterChoice, OwnerDecision, Proposal
from cmp.kube.resource import CRD_KIND
from cmp.output.escape import one_line
from cmp.policy.waits import Wait
from cmp.yamltext.emitter import block_scalar, inline

WIDTH = 100
EXPLAINED_CLUSTERS = 5

_PLAIN_ADDRESS = re.compile(r"[a-z][a-z0-9.-]*:[0-9]+")
_WAITS = (
    "Apps wait for kinds, stores and well-known injectors by themselves. These are the waits that no render can know. "
    "`cmp update` keeps them up to date. Waits of your own go under `apps`."
)
_GATE_NAMESPACES = (
    "No object of these apps shows a namespace that is there in time, so their gates and guards need one."
)
_SETTINGS = {
    "repoMap": "The local folder that stands for each of these repositories.",
    "renderers": "What each of these plugins is taken to run, going by the files of its apps.",
    "allowIncomplete": "These could not be rendered, so what they ship is unknown.",
    "exclude": "No Application here is applied.",
}
_NO_PARENT = "No parent deploys the Applications here. Exclude those that nobody applies by hand."
_NO_PROXY = "Name the apps that the proxy rewrites, and the audit sees what Argo CD will."
_HEADER = """\
# The policy that the crd-steward proxy and plugin obey.
# Proposed by `cmp init`; review it, and check it with `cmp audit`.
version: 1

# A copy that an app does not own stays in its render as `hook: Skip`, so that Argo CD cannot prune
# a CRD that it still tracks. `cmp audit --live` says when `strip: auto` is safe.
strip: skip

# A CRD that no rule names is kept. `fail` makes it an error.
unowned: keep
"""


def policy_text(proposal: Proposal) -> str:
    lines = [_HEADER]
    lines += [*_audit_lines(proposal), ""]
    if not proposal.decisions:
        lines += [*_comment("No CRD is shipped twice. `cmp init --all` names an owner for every one."), "owners: []"]
    else:
        lines += _comment(
            "A rule holds on every cluster, so `app` lists one owner for each. When you add a cluster, add its owner, "
            'or use a pattern such as "*-crds".'
        )
        lines += ["owners:", *(line and f"  {line}" for line in owner_lines(proposal))]
    if names := ", ".join(dict.fromkeys(non_owner.app.name for non_owner in proposal.migrations)):
        lines += ["", *_comment(f"These apps apply their copies until they use the proxy or the plugin: {names}.")]
    if places := proposal.waits.gate_namespaces:
        lines += ["", *_comment(_GATE_NAMESPACES), "apps:"]
        lines += (f"  {block_scalar(app)}: {_flow({'gate': {'namespace': place}})}" for app, place in places.items())
    lines += ["", *_comment(_WAITS)]
    waits = wait_lines(proposal.waits.waits)
    lines += ["waits:", *(f"  {line}" for line in waits)] if waits else ["waits: []"]
    return "\n".join(lines) + "\n"


def _audit_lines(proposal: Proposal) -> list[str]:
    """The settings in force, and as comments those that a person must decide."""
    settings, lines = proposal.settings, _comment("What local commands need to know of this repository.")
    if not settings and not proposal.with_no_parent:
        return [*_comment(_NO_PROXY), '# audit: {proxy: {apps: ["*"]}}']
    lines += ["audit:"] if settings else ["# audit:"]
    for key, value in settings.items():
        lines += [*_comment(_SETTINGS.get(key, ""), "  "), f"  {key}:"]
        if isinstance(value, dict):
            lines += (f"    {block_scalar(name)}: {_flow(item)}" for name, item in value.items())
        elif isinstance(value, list):
            lines += (f"    - {block_scalar(item)}" for item in value)
        else:
            lines[-1] += f" {block_scalar(value)}"
    if proposal.with_no_parent and "exclude" not in settings:
        lines += [*_comment(_NO_PARENT, "  "), "  # exclude:"]
        lines += (f"  #   - {one_line(block_scalar(path))}" for path in sorted(proposal.with_no_parent))
    if "proxy" not in settings:
        lines += [*_comment(_NO_PROXY, "  "), '  # proxy: {apps: ["*"]}']
    return lines


def owner_lines(proposal: Proposal) -> list[str]:
    """The items of `owners`, not yet indented."""
    rules = ([line.removeprefix("  ") for line in _rule(decisions)] for decisions in grouped(proposal.decisions))
    return [line for rule in rules for line in ("", *rule)][1:]


def wait_lines(waits: Sequence[Wait]) -> list[str]:
    """The items of `waits`, not yet indented. A list has a line for each item unless it is short."""
    lines = []
    for wait in waits:
        entry = []
        for key, value in wait.to_entry().items():
            items = list(map(_flow, value)) if isinstance(value, list) else []
            if key == "kinds" or sum(map(len, items)) > WIDTH / 2:
                entry += [f"{key}:", *(f"  - {item}" for item in items)]
            elif key in ("webhook", "injector"):
                entry.append(f"{key}: {value}" if _PLAIN_ADDRESS.fullmatch(value) else f"{key}: {inline(value)}")
            else:
                entry.append(f"{key}: {_flow(value)}")
        lines += [f"- {entry[0]}", *(f"  {line}" for line in entry[1:])]
    return lines


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return inline(value) if "," in str(value) else block_scalar(value)


def grouped(decisions: Sequence[OwnerDecision]) -> list[list[OwnerDecision]]:
    """Group the decisions that share a rule: those of one API group, with the same owners for the same reasons."""
    groups: dict[object, list[OwnerDecision]] = {}
    for decision in decisions:
        reasons = tuple((choice.cluster, explanation(choice)) for choice in decision.choices)
        group = (decision.key.kind, decision.key.name.partition(".")[2])
        groups.setdefault((group, decision.apps, reasons), []).append(decision)
    return list(groups.values())


def explanation(choice: ClusterChoice) -> str:
    others = ", ".join(sorted(other.app.name for other in choice.others))
    if choice.owner.shipped.is_namespace:
        return f"Shipped by {choice.owner.app.name}, {others}: {choice.reason}."
    return f"{choice.owner.app.name}: {choice.reason}." + (f" Also shipped by {others}." if others else "")


def policy_key(decision: OwnerDecision) -> str:
    return "crds" if decision.key.kind == CRD_KIND else "namespaces"


def _rule(decisions: list[OwnerDecision]) -> Iterator[str]:
    first = decisions[0]
    choices = sorted(first.choices, key=lambda choice: (not choice.owner.lost, not choice.others))
    for choice in choices[:EXPLAINED_CLUSTERS]:
        yield from _comment((f"On {choice.cluster}, " if choices[1:] else "") + explanation(choice), "  ")
    if rest := choices[EXPLAINED_CLUSTERS:]:
        yield from _comment(f"The owners on {len(rest)} more clusters were chosen in the same way.", "  ")
    if first.unrendered:
        names = ", ".join(first.unrendered)
        yield from _comment(
            f"Not rendered, and named in case they are the only source on their cluster: {names}.", "  "
        )

    yield f"  - {policy_key(first)}:"
    for decision in decisions:
        losses = {item.description: item.app for choice in decision.choices for item in choice.owner.lost}
        for description, app in losses.items():
            yield from _comment(f"Loses {description} of the copy in {app}.", "      ")
        yield f"      - {block_scalar(decision.key.name)}"
    if first.apps[1:]:
        yield from ["    app:", *(f"      - {block_scalar(app)}" for app in first.apps)]
    else:
        yield f"    app: {block_scalar(first.apps[0])}"


def _comment(text: str, indent: str = "") -> list[str]:
    prefix = f"{indent}# "
    return textwrap.wrap(
        one_line(text),
        WIDTH,
        initial_indent=prefix,
        subsequent_indent=prefix,
        break_long_words=False,
        break_on_hyphens=False,
    )
