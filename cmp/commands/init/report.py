"""What `cmp init` says once it has a proposal: the owners, the waits, the warnings and the next steps."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cmp.commands.init.checks import needs_migration, proposal_incomplete
from cmp.commands.init.policy_text import EXPLAINED_CLUSTERS, explanation, grouped, policy_key
from cmp.commands.init.proposal import NonOwner, OwnerDecision, Proposal
from cmp.findings import SCHEMA_VERSION, Finding
from cmp.kube.fields import string
from cmp.output.escape import one_line
from cmp.output.text import findings_text, indented
from cmp.output.wording import columns, listing

_ALREADY_SAID = proposal_incomplete.name  # on stderr


def proposal_json(proposal: Proposal, findings: Sequence[Finding], repository: Path) -> dict[str, Any]:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "owners": [_rule_json(decisions) for decisions in grouped(proposal.decisions)],
        "waits": [wait.to_entry() for wait in proposal.waits.waits],
        "gateNamespaces": dict(proposal.waits.gate_namespaces),
        "audit": dict(proposal.settings),
        "migrate": [
            {
                "app": non_owner.app.name,
                "cluster": non_owner.app.cluster,
                "file": non_owner.app.file,
                "line": non_owner.app.line,
                "command": _migrate_command(non_owner, repository),
            }
            for non_owner in proposal.migrations
        ],
        "coverage": {"missed": [{"app": failure.app, "reason": failure.explanation} for failure in proposal.failures]},
        "findings": [finding.to_json() for finding in findings],
    }


def proposal_text(proposal: Proposal, findings: Sequence[Finding], repository: Path, colour: bool) -> str:
    lines = [] if proposal.decisions else ["No CRD or Namespace lacks an owner while two apps ship it."]
    for decisions in grouped(proposal.decisions):
        first = decisions[0]
        lines.append(first.key.name + (f" and {len(decisions) - 1} more" if decisions[1:] else ""))
        for choice in first.choices[:EXPLAINED_CLUSTERS]:
            lines.append(f"  {f'on {choice.cluster}, ' if first.choices[1:] else ''}{explanation(choice)}")
    lines += _waits(proposal)
    if proposal.settings:
        lines += ["", f"Check the key `audit`, which sets {listing(proposal.settings, 9)} for later commands."]
    if proposal.migrations:
        lines += ["", "These apps apply their copies until the proxy covers them. To use the plugin instead, run:"]
        lines += dict.fromkeys(f"  {_migrate_command(non_owner, repository)}" for non_owner in proposal.migrations)
    listed = {(needs_migration.name, non_owner.app.name) for non_owner in proposal.migrations}
    others = [each for each in findings if (each.rule, each.subject) not in listed and each.rule != _ALREADY_SAID]
    fitted = (line if line.startswith("  cmp ") else indented(line) for line in map(one_line, lines))
    return "\n".join(fitted) + "\n" + ("\n" + findings_text(others, colour=colour) if others else "")


def _waits(proposal: Proposal) -> list[str]:
    waiting: dict[str, set[str]] = {}
    for wait in proposal.waits.waits:
        waiting.setdefault(wait.provider, set()).update(wait.apps)
    rows = [[provider, "<-", listing(sorted(apps), 8)] for provider, apps in waiting.items()]
    lines = ["", "Who waits for whom:", *columns(rows, "  ")] if rows else []
    if places := [[app, "->", namespace] for app, namespace in proposal.waits.gate_namespaces.items()]:
        lines += [
            "",
            "No object of these apps shows a namespace for their gates and guards, so each gets one:",
            *columns(places, "  "),
        ]
    if not all(any(origin.is_rewritten for origin in app.origins) for app in proposal.waits.apps):
        lines.append("An app obeys its waits once it is behind the proxy, or names the plugin.")
    return lines


def _rule_json(decisions: list[OwnerDecision]) -> dict[str, Any]:
    first = decisions[0]
    return {
        policy_key(first): [decision.key.name for decision in decisions],
        "apps": list(first.apps),
        "clusters": [
            {
                "cluster": choice.cluster,
                "owner": choice.owner.app.name,
                "reason": choice.reason,
                "alsoShippedBy": sorted(other.app.name for other in choice.others),
            }
            for choice in first.choices
        ],
    }


def _migrate_command(non_owner: NonOwner, repository: Path) -> str:
    """The command that migrates the app, or the ApplicationSet that generates it."""
    app = non_owner.app
    name = next((step.name for step in app.lineage[-2:-1] if step.kind == "ApplicationSet"), "")
    name = name or string(dict(app.manifest), "metadata", "name") or app.name
    return shlex.join(["cmp", "migrate", str(repository / app.file), "--app", name, "--write"])
