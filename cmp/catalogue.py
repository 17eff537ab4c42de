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
    "cmp.commands.live.storage": "migrate-storage",
    "cmp.commands.live": "audit --live, handover and adopt",
    "cmp.review.lint": "lint",
    "cmp.review": "diff",
}


def all_rules() -> list[AnyRule]:
    """Import the whole package, so that every rule registers itself, and return the rules by name."""
    for module in pkgutil.walk_packages(cmp.__path__, "cmp."):
        importlib.import_module(module.name)
    return sorted(REGISTRY.values(), key=lambda rule: rule.name)


def rules_by_command() -> dict[str, list[AnyRule]]:
    by_command: dict[str, list[AnyRule]] = {command: [] for command in _COMMANDS.values()}
    for rule in all_rules():
        package = next(package for package in _COMMANDS if rule.check.__module__.startswith(package))
        by_command[_COMMANDS[package]].append(rule)
    return by_command
