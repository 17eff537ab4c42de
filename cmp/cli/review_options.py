"""The options that `diff` and `lint` share, and how they print their result."""

import sys
from typing import TYPE_CHECKING, Any

import click

from cmp.cli.options import Command, context_option, format_option, policy_option
from cmp.clients.files import write_stdout
from cmp.findings import exit_status
from cmp.output.text import wants_colour
from cmp.policy.layers import load_policy
from cmp.policy.model import Policy
from cmp.review.inputs.sides import home_of
from cmp.review.report.entries import Review, review_entries
from cmp.review.report.formats import FORMATS, format_review

if TYPE_CHECKING:
    from cmp.source.parameters import HelmFlags


def review_options(command: Command) -> Command:
    options = (
        click.option("--values", "-f", multiple=True, metavar="FILE", help="A values file for the charts. Repeatable."),
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A value for the charts."),
        context_option,
        policy_option,
        format_option(*FORMATS),
        click.option("--all", "everything", is_flag=True, help="List every finding in full, and print no digest."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def helm_flags(options: dict[str, Any]) -> "HelmFlags | None":
    if not options["values"] and not options["assignments"]:
        return None
    from cmp.source.parameters import HelmFlags

    return HelmFlags(values=options["values"], set=options["assignments"])


def policy_for(side: str, options: dict[str, Any]) -> Policy:
    return load_policy(*home_of(side), explicit=options["policy_file"])


def print_review(review: Review, policy: Policy, options: dict[str, Any], *, title: str, exact_lines: bool) -> int:
    """Returns the exit status."""
    entries = review_entries(review, policy, exact_lines=exact_lines)
    colour = sys.stdout is not None and wants_colour(sys.stdout)
    everything, output_format = options["everything"], options["output_format"]
    write_stdout(format_review(review, entries, output_format, title=title, everything=everything, colour=colour))
    return exit_status(entry.finding for entry in entries)
