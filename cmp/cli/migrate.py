"""`cmp migrate`."""

from pathlib import Path
from typing import Any

import click

from cmp.argocd.clusters import read_clusters
from cmp.cli.options import examples, format_option, policy_option, print_json
from cmp.cli.repository_options import clusters_option
from cmp.cli.source_options import api_versions, capability_options, repo_map_option
from cmp.clients.files import read_bytes, read_stdin, write_stdout
from cmp.commands.migrate.convert import ConversionOptions
from cmp.commands.migrate.run import CheckOptions, migrate, write_migration
from cmp.findings import exit_status, sort_findings
from cmp.output.text import finding_line
from cmp.policy.layers import load_policy
from cmp.source.repositories import Repositories, parse_repo_map
from cmp.source.workspace import find_root, real_path


@click.command(
    epilog=examples(
        "cmp migrate apps/loki.yaml",
        "cmp migrate apps/loki.yaml --inline-values --write",
        "cmp migrate apps/loki.yaml --wrapper charts/loki --write",
    )
)
@click.argument("file")
@click.option("--app", "only", multiple=True, metavar="NAME", help="Migrate only this one of the file's. Repeatable.")
@click.option("--write", is_flag=True, help="Edit FILE in place, and print nothing.")
@click.option("--inline-values", is_flag=True, help="Copy $values files into the Application.")
@click.option(
    "--wrapper", type=click.Path(file_okay=False, path_type=Path), help="Write a wrapper chart with $values files here."
)
@click.option("--no-check", is_flag=True, help="Do not render and compare the two forms.")
@repo_map_option
@capability_options
@clusters_option
@click.option("--offline", is_flag=True, help="Download nothing: use only what is cached.")
@policy_option
@format_option()
def command(file: str, only: tuple[str, ...], write: bool, output_format: str, **options: Any) -> int:
    """Print the Applications and ApplicationSets in FILE in plugin form, with their comments.

    Both forms are rendered first. If they differ, nothing is printed or written, and the exit status is 1.
    """
    if write and file == "-":
        raise click.UsageError("--write needs a file")
    if options["inline_values"] and options["wrapper"]:
        raise click.UsageError("give --inline-values or --wrapper, not both")
    data = read_stdin() if file == "-" else read_bytes(Path(file))
    root = find_root(Path(file)) or find_root(Path()) or real_path(".")
    repositories = Repositories(root, parse_repo_map(options["repo_map"]), options["offline"])
    policy = load_policy(root, root, explicit=options["policy_file"])
    conversion = ConversionOptions(repositories, policy, options["inline_values"], options["wrapper"])
    result = migrate(data, "stdin" if file == "-" else file, only, conversion, _checking(options))

    findings = sort_findings(policy.review(result.findings))
    write_migration(result, Path(file) if write else None)
    if output_format == "json":
        print_json(result.to_json(findings))
    else:
        click.echo("\n".join([*map(finding_line, findings), result.summary]), err=True)
        write_stdout(result.text if result.is_safe and not write else b"")
    return exit_status(findings) if result.is_safe else 1


def _checking(options: dict[str, Any]) -> CheckOptions | None:
    if options["no_check"]:
        return None
    path = options["clusters_file"]
    clusters = read_clusters(read_bytes(path), str(path)) if path else None
    return CheckOptions(options["kube_version"] or "", api_versions(options), clusters, options["policy_file"])
