"""`cmp bundle`."""

import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, format_option, print_json
from cmp.cli.repository_options import load, repository_and_options, repository_options, require_coverage
from cmp.clients.files import write_stdout
from cmp.commands.bundle.directory import open_bundle
from cmp.commands.bundle.record import BundleOptions, CrdSelection
from cmp.commands.bundle.run import check_bundle, make_bundle
from cmp.findings import exit_status
from cmp.output.text import wants_colour
from cmp.policy.layers import FILE_NAME


def _parse_choices(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    choices = {}
    for value in values:
        pattern, is_pair, app = value.rpartition("=")
        if not app or (is_pair and not pattern):
            raise click.BadParameter(f"'{value}' is neither CRD=APP nor APP")
        choices[pattern or "*"] = app
    return choices


@click.command(
    epilog=examples(
        "cmp bundle --crd '*.monitoring.coreos.com' --choose '*.monitoring.coreos.com=prometheus-crds'",
        "cmp bundle --update-policy",
        "cmp bundle --check",
    )
)
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The bundle's directory. Default: REPO/crd-bundle."
)
@click.option("--crd", "include", multiple=True, metavar="GLOB", help="Bundle only these CRDs. Default: all.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these CRDs with their apps.")
@click.option("--choose", multiple=True, metavar="[GLOB=]APP", callback=_parse_choices, help="Take this app's copies.")
@click.option(
    "--cluster", "only_clusters", multiple=True, metavar="NAME", help="Take copies from this cluster's apps only."
)
@click.option("--name", help="The chart's name. Default: crd-bundle.")
@click.option("--version", help="The chart's version. Default: the next patch number whenever the contents change.")
@click.option(
    "--app", "apps", multiple=True, metavar="NAME", help="The Application that deploys the bundle, if one does."
)
@click.option("--update-policy", is_flag=True, help="Make the bundle the only owner in REPO/.cmp.yaml.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the bundle is out of date.")
@repository_options
@format_option()
def command(
    repo: Path,
    output: Path | None,
    choose: dict[str, str],
    update_policy: bool,
    check: bool,
    output_format: str,
    **options: Any,
) -> int:
    """Build the CRD chart that is applied before everything else, from the apps in REPO.

    The bundle's bundle.json remembers the options, so a rebuild and --check need none.
    """
    if check and update_policy:
        raise click.UsageError("--check writes nothing, so it cannot go with --update-policy")
    stored = open_bundle(output or repo / BundleOptions().name)
    name, version = options.pop("name"), options.pop("version")
    selection = CrdSelection(options.pop("include"), options.pop("exclude"), choose, options.pop("only_clusters"))
    wanted = (stored.record or BundleOptions()).updated(name, version, selection, options.pop("apps"))

    repository = load(*repository_and_options(repo, options))
    require_coverage(repository)
    if check:
        report = check_bundle(repository, wanted, stored)
    else:
        policy_file = (options["policy_file"] or repo / FILE_NAME) if update_policy else None
        report = make_bundle(repository, wanted, stored, may_raise_version=not version, policy_file=policy_file)

    if output_format == "json":
        print_json(report.to_json())
    else:
        write_stdout(report.to_text(wants_colour(sys.stdout)))
    return exit_status(report.findings)
