"""`cmp check`."""

import sys

import click

from cmp.cli.options import argocd_namespace_option, context_option, examples, format_option, print_json
from cmp.clients.cluster import connect
from cmp.clients.files import write_stdout
from cmp.commands.check.install import Install
from cmp.commands.check.outcome import outcomes_json, outcomes_text, verdict
from cmp.commands.check.run import check
from cmp.output.text import wants_colour

_EXIT_STATUS = {"ok": 0, "failed": 1, "unknown": 2}


@click.command(epilog=examples("cmp check --pre", "cmp check --context production"))
@click.option("--pre", is_flag=True, help="Check only what can stand in the way of an install.")
@argocd_namespace_option
@context_option
@format_option()
def command(pre: bool, namespace: str, context: str | None, output_format: str) -> int:
    """Say whether this Argo CD is set up right for crd-steward, and how to cure what is not. It only reads.

    Exits 0 when it is, 1 when a check fails, and 2 when one could not be made.
    """
    outcomes = check(Install(connect(context), namespace), pre)
    if output_format == "json":
        print_json(outcomes_json(outcomes, pre))
    else:
        write_stdout(outcomes_text(outcomes, pre, wants_colour(sys.stdout)))
    return _EXIT_STATUS[verdict(outcomes, pre)[0]]
