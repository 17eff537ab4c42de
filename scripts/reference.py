"""Writes what is generated from the code's own tables: docs/reference, and the rule names in the policy's schema."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from cmp.catalogue import all_rules, rules_by_command
from cmp.cli.commands import SUMMARIES
from cmp.cli.main import cli
from cmp.output.markdown import markdown_table
from cmp.policy.schema import SCHEMA_FILE, load_schema, resolved
from cmp.source.parameters import PARAMETERS

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by scripts/reference.py. -->"


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "Exit status: 0 nothing wrong, 1 findings of severity `error`, 2 could not do the job."
    for name in SUMMARIES:
        command = cli.get_command(click.Context(cli), name)
        assert command
        context = click.Context(command, info_name=f"cmp {name}", terminal_width=110, help_option_names=[])
        yield f"## cmp {name}"
        yield f"```text\n{command.get_help(context)}\n```"


def parameters() -> Iterator[str]:
    yield "# Plugin parameters"
    yield "Give them under `spec.source.plugin.parameters`, or locally with `--param`."
    rows = (
        (f"`{each.name}`", each.shape, each.help + (f" One of: {', '.join(each.choices)}." if each.choices else ""))
        for each in PARAMETERS
    )
    yield markdown_table(("Name", "Type", "Meaning"), ([cell.replace("*", "\\*") for cell in row] for row in rows))


def rules() -> Iterator[str]:
    yield "# Rules"
    yield "A rule's name is its key under `rules` and `waivers` in the [policy](policy.md#severities-and-waivers)."
    for command, own in rules_by_command().items():
        yield f"## cmp {command}"
        for rule in own:
            yield f"### {rule.name}"
            yield f"{rule.severity.capitalize()}. {rule.summary}"


def policy_keys() -> Iterator[str]:
    def walk(schema: dict[str, Any], path: str) -> Iterator[tuple[str, str, str]]:
        schema = resolved(schema)
        for name, child in schema.get("properties", {}).items():
            key = f"{path}.{name}".lstrip(".")
            if "description" in child:
                default = f"`{json.dumps(child['default']).strip(chr(34))}`" if "default" in child else ""
                yield f"`{key}`", default, child["description"]
            yield from walk(child, key)
        for keyword, step in (("items", "[]"), ("additionalProperties", ".NAME")):
            if isinstance(schema.get(keyword), dict):
                yield from walk(schema[keyword], path + step)

    yield "# Policy keys"
    yield markdown_table(("Key", "Default", "Meaning"), walk(load_schema(), ""))


def schema_with_rule_names() -> str:
    schema, names = json.loads(SCHEMA_FILE.read_text()), sorted({rule.name for rule in all_rules()})
    schema["$defs"]["rule"] = {"enum": names}
    return json.dumps(schema, indent=2) + "\n"


def generated() -> dict[Path, str]:
    pages = {"commands": commands, "parameters": parameters, "rules": rules, "policy-keys": policy_keys}
    return {SCHEMA_FILE: schema_with_rule_names()} | {
        ROOT / "docs/reference" / f"{name}.md": "\n\n".join(block.rstrip("\n") for block in (NOTICE, *page())) + "\n"
        for name, page in pages.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
