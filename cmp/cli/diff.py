"""`cmp diff`."""

from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples
from cmp.cli.review_options import helm_flags, policy_for, print_review, review_options
from cmp.errors import StewardError
from cmp.review.upgrade import DiffRequest, review_upgrade


@click.command(
    epilog=examples(
        "cmp diff old.yaml new.yaml",
        "cmp diff git:main:crds crds --format markdown",
        "cmp diff cluster ./chart --set crds.enabled=true --live",
    )
)
@click.argument("old")
@click.argument("new")
@click.option(
    "--resources",
    multiple=True,
    type=click.Path(exists=True, allow_dash=True, path_type=Path),
    help="Check the custom resources in this file, folder, chart or kustomization. Default: the repository's.",
)
@click.option("--no-resources", is_flag=True, help="Do not search the repository for custom resources.")
@click.option("--live", is_flag=True, help="Also check the cluster's custom resources and stored versions.")
@review_options
def command(old: str, new: str, resources: tuple[Path, ...], no_resources: bool, live: bool, **options: Any) -> int:
    """Find the changes from OLD to NEW that break a CRD's users, and the objects that they break.

    Each side is a file, a directory, a chart, a kustomization, git:REF:PATH, - for stdin, or the word cluster.
    """
    policy = policy_for(new, options)
    paths = resources or (() if no_resources else None)
    review = review_upgrade(DiffRequest(old, new, paths, live, options["context"], helm_flags(options)))
    exact_lines = options["output_format"] == "sarif"
    status = print_review(review, policy, options, title=f"CRD changes from {old} to {new}", exact_lines=exact_lines)
    if not review.is_complete:
        raise StewardError("some of the cluster's custom resources could not be listed; see objects-unchecked")
    return status
