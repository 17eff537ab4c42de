"""`cmp migrate`."""

from pathlib import Path
from typing import Any

import click

from cmp.cli.options import api_versions, examples, format_option, policy_option, print_json
from cmp.cli.source_options import capability_options, clusters_option, listed_clusters, repo_map_option
from cmp.clients.files import read_bytes, read_stdin, write_stdout
from cmp.commands.migrate.convert import ConversionOptions
from cmp.commands.migrate.folders import migrate_paths, together
from cmp.commands.migrate.run import CheckOptions, migrate, write_migration
from cmp.findings import exit_status, sort_findings
from cmp.output.escape import one_line
from cmp.output.text import finding_line
from cmp.policy.layers import load_policy
from cmp.source.repositories import Repositories, parse_repo_map
from cmp.source.workspace import find_root, real_path


@click.command(
    epilog=examples(
        "cmp migrate apps/loki.yaml",
        "cmp migrate apps --write",
        "cmp migrate apps/loki.yaml --inline-values --write",
        "cmp migrate apps/loki.yaml --wrapper charts/loki --write",
    )
)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--app", "only", multiple=True, metavar="NAME", help="Migrate only this app or set. Repeatable.")
@click.option("--write", is_flag=True, help="Edit the files in place, and print nothing.")
@click.option("--inline-values", is_flag=True, help="Copy $values files into the Application.")
@click.option(
    "--wrapper", type=click.Path(file_okay=False, path_type=Path), help="Write a wrapper chart with $values files here."
)
@click.option("--no-check", is_flag=True, help="Do not render and compare the two forms.")
@click.option("--no-discovery", is_flag=True, help="Confirm that no other plugin discovers these apps.")
@repo_map_option
@capability_options
@clusters_option
@click.option("--offline", is_flag=True, help="Download nothing: use only what is cached.")
@policy_option
@format_option()
def command(paths: tuple[str, ...], only: tuple[str, ...], write: bool, output_format: str, **options: Any) -> int:
    """Print the Applications and ApplicationSets in PATH in plugin form, with their comments.

    PATH is a file, a folder, or - for stdin. Both forms are rendered first. If they differ, that file is neither
    printed nor written, and the exit status is 1.
    """
    first, is_one_file = paths[0], len(paths) == 1 and not Path(paths[0]).is_dir()
    if "-" in paths and (write or not is_one_file):
        raise click.UsageError("--write needs a file" if write else "give - or paths, not both")
    if options["wrapper"] and (options["inline_values"] or not is_one_file):
        raise click.UsageError(
            "give --inline-values or --wrapper, not both" if is_one_file else "--wrapper takes one file"
        )
    root = find_root(Path(first)) or find_root(Path()) or real_path(".")
    repositories = Repositories(root, parse_repo_map(options["repo_map"]), options["offline"])
    policy = load_policy(root, root, explicit=options["policy_file"])
    conversion = ConversionOptions(
        repositories, policy, options["inline_values"], options["wrapper"], options["no_discovery"]
    )
    if is_one_file:
        data, origin = (read_stdin(), "stdin") if first == "-" else (read_bytes(Path(first)), first)
        results = {Path(first): migrate(data, origin, only, conversion, _checking(options))}
    else:
        results = migrate_paths(list(map(Path, paths)), only, conversion, _checking(options))

    for file, result in results.items():
        write_migration(result, file if write else None)
    whole = results[Path(first)] if is_one_file else together(results)
    findings = sort_findings(policy.review(finding for each in results.values() for finding in each.findings))
    if output_format == "json":
        print_json(whole.to_json(findings))
    else:
        summaries = [
            each.summary(write) if is_one_file else one_line(f"{file}: {each.summary(write)}")
            for file, each in results.items()
        ]
        click.echo("\n".join([*map(finding_line, findings), *summaries]), err=True)
        write_stdout(whole.text if whole.is_safe and not write else b"")
    return exit_status(findings) if all(each.is_safe for each in results.values()) else 1


def _checking(options: dict[str, Any]) -> CheckOptions | None:
    if options["no_check"]:
        return None
    clusters = listed_clusters(options)
    return CheckOptions(options["kube_version"] or "", api_versions(options), clusters, options["policy_file"])
