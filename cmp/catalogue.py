"""Every rule, under the commands that report it."""

import importlib
import pkgutil

import cmp
from cmp.findings import REGISTRY, AnyRule

# A rule is listed under the first of these that its module's name starts with.
_COMMANDS = {
    "cmp.rewrite": "render",
    "cmp.commands.plan": "verify",
    "cmp.commands.migrate": "migrate",
    "cmp.commands.init": "init",
    "cmp.commands.audit": "audit",
    "cmp.repository": "audit",
    "cmp.commands.bundle": "bundle",
    "cmp.commands.live": "audit --live, handover and adopt",
    "cmp.review.lint": "lint",
    "cmp.review": "diff",
}


def all_rules() -> list[AnyRule]:
    """Import the whole package, so that every rule registers itself, and return them by name."""
    tables: dict[str, AnyRule] = {}
    for module in pkgutil.walk_packages(cmp.__path__, "cmp."):
        if not module.name.endswith(("__main__", "_worker")):
            found = vars(importlib.import_module(module.name)).values()
            tables |= {each.name: each for each in found if type(each).__module__ == "cmp.rule_tables"}
    return sorted({**tables, **REGISTRY}.values(), key=lambda rule: rule.name)


def rules_by_command() -> dict[str, list[AnyRule]]:
    by_command: dict[str, list[AnyRule]] = {command: [] for command in _COMMANDS.values()}
    for rule in all_rules():
        module = rule.check.__module__ if rule.name in REGISTRY else "cmp.review"
        by_command[next(command for package, command in _COMMANDS.items() if module.startswith(package))].append(rule)
    return by_command
