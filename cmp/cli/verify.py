"""`cmp verify`: check a plan against a cluster."""

import functools
import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import context_option, examples, format_option, policy_option, print_json
from cmp.cli.source_options import render_from_options, source_options
from cmp.clients.cluster import connect
from cmp.clients.files import read_bytes, read_stdin, write_atomic, write_stdout
from cmp.commands.plan.parity import Renders
from cmp.commands.plan.plan_file import Plan, read_plan
from cmp.commands.plan.receipt import digest
from cmp.commands.plan.verify import VerifyRequest, verify
from cmp.output.escape import one_line
from cmp.output.progress import show_progress
from cmp.output.text import wants_colour
from cmp.rewrite.run import rewrite_rendered
from cmp.yamltext.emitter import dump

DEFAULT_WAIT_SECONDS = 300


def _parse_duration(_: click.Context, __: click.Parameter, value: str | None) -> float | None:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smh]?)", value or "")
    if value is not None and not match:
        raise click.BadParameter(f"'{value}' is no duration; use one such as 90, 90s or 5m")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1) if match else None


@click.command(
    epilog=examples(
        "cmp verify plan.yaml --before-sync",
        "cmp verify plan.yaml --wait --receipt receipt.json",
        "cmp verify plan.yaml ./chart -f values.yaml",
    )
)
@click.argument("plan_file", metavar="PLAN")
@click.argument("source", required=False)
@click.option("--before-sync", is_flag=True, help="Check only what others must provide before the app is synced.")
@click.option("--wait", is_flag=True, help="Wait until the plan's items are ready.")
@click.option(
    "--timeout", metavar="TIME", callback=_parse_duration, help="How long to wait; implies --wait. Default: 5m."
)
@click.option(
    "--receipt",
    "receipt_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the receipt here, as JSON, or as YAML if the name says so.",
)
@click.option("--base", metavar="NAME", help="Which of the plan's bases to check, where it has several.")
@context_option
@source_options
@policy_option
@format_option()
def command(
    plan_file: str,
    source: str | None,
    before_sync: bool,
    wait: bool,
    timeout: float | None,
    receipt_file: Path | None,
    base: str | None,
    context: str | None,
    policy_file: Path | None,
    output_format: str,
    **options: Any,
) -> int:
    """Check PLAN against a cluster, and print a receipt. It only reads.

    Given the SOURCE too (whatever `cmp render` takes, or --application), it also compares the plain render, the
    rewritten one and the live objects. What cannot be checked is listed as not checked.
    """
    if plan_file == source == "-":
        raise click.UsageError("only one of PLAN and SOURCE can come from stdin")
    data = read_stdin() if plan_file == "-" else read_bytes(Path(plan_file))
    plan = read_plan(data, "stdin" if plan_file == "-" else plan_file, base)
    renders = _render(source, plan, options, policy_file) if source or options["application"] else None
    seconds = timeout if timeout is not None else DEFAULT_WAIT_SECONDS * wait

    request = VerifyRequest(plan, digest(data), renders, before_sync, seconds)
    with show_progress("steps") as progress:
        receipt, error = verify(connect(context), request, progress)

    stored = receipt.to_json()
    if receipt_file:
        is_yaml = receipt_file.suffix in (".yaml", ".yml")
        write_atomic(receipt_file, dump(stored) if is_yaml else json.dumps(stored, indent=2) + "\n")
    if output_format == "json":
        print_json(stored)
    else:
        write_stdout(receipt.to_text(wants_colour(sys.stdout)))
    if error:
        click.echo(f"error: {one_line(error)}", err=True)
    return receipt.exit_status


def _render(path: str | None, plan: Plan, options: dict[str, Any], policy_file: Path | None) -> Renders:
    if not options["application"]:
        app, namespace = plan.metadata.app, plan.metadata.destination_namespace
        options |= {"app": options["app"] or app, "namespace": options["namespace"] or namespace}
    rendered = render_from_options(path, options)
    again = functools.cache(lambda: rendered.resources if path == "-" else render_from_options(path, options).resources)
    return Renders(
        rendered.resources,
        rewrite_rendered(rendered, policy_file, offline=options["offline"]),
        rendered.namespace,
        again,
    )
