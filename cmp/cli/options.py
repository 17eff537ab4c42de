"""Options and output that several commands share, so that each is spelled one way."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from cmp.clients.files import write_stdout

Command = TypeVar("Command", bound=Callable[..., Any])

policy_option = click.option(
    "--policy",
    "policy_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Use this policy in place of the repository's .cmp.yaml files.",
)

argocd_namespace_option = click.option(
    "--namespace",
    "-n",
    default="argocd",
    envvar="CMP_ARGOCD_NAMESPACE",
    show_default=True,
    show_envvar=True,
    help="Where Argo CD runs.",
)

context_option = click.option("--context", metavar="NAME", help="The kubeconfig context. Default: the current one.")


def backup_options(command: Command) -> Command:
    """`--backup-dir` and `--no-backup`."""
    folder = click.option(
        "--backup-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default="crd-steward-backups",
        show_default=True,
        help="Where the backups go, readable by you alone.",
    )
    return folder(click.option("--no-backup", is_flag=True, help="Go on without a backup.")(command))


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, passed on as `output_format`. The first format is the default."""
    choices = formats or ("text", "json")
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices, case_sensitive=False),
        default=choices[0],
        show_default=True,
        help="How to print the result.",
    )


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def print_json(value: Any) -> None:
    import json

    write_stdout(json.dumps(value, indent=2) + "\n")


def parse_address(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, int] | None:
    from urllib.parse import urlsplit

    if text is None:
        return None
    try:
        parts = urlsplit(f"//{text}")
        if parts.port and parts.netloc == text:
            return parts.hostname or "", parts.port
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not HOST:PORT, such as localhost:8081")


def api_versions(options: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(word.strip() for given in options.get("api_versions") or () for word in given.split(",") if word)
