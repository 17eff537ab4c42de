"""`cmp migrate`."""

from pathlib import Path
from typing import Any

import click

from cmp.argocd.clusters import read_clusters
from cmp.cli.options import examples, format_option, policy_option, print_json
from cmp.cli.repository_options import clusters_option
from cmp.cli.source_options import api_versions, capability_options, repo_map_option
from cmp.clients.files import read_bytes, read_stdin, write_atomic, write_stdout
from cmp.commands.migrate import rules
from cmp.commands.migrate.convert import Choices
from cmp.commands.migrate.run import Checking, Migration, migrate
from cmp.errors import StewardError
from cmp.findings import SCHEMA_VERSION, exit_status, sort_findings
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
    choices = Choices(repositories, policy, options["inline_values"], options["wrapper"])
    result = migrate(data, "stdin" if file == "-" else file, only, choices, _checking(options))

    is_safe = all(finding.rule != rules.DIFFERS.name for finding in result.findings)
    findings = sort_findings(policy.review(result.findings))
    if is_safe:
        _write_wrapper(result)
        if write and result.migrated:
            write_atomic(Path(file), result.text)
    if output_format == "json":
        report = {"migrated": result.migrated if is_safe else [], "checked": result.checked}
        manifest = result.text.decode() if is_safe else None
        print_json(
            {
                "schemaVersion": SCHEMA_VERSION,
                **report,
                "manifest": manifest,
                "findings": [f.to_json() for f in findings],
            }
        )
    else:
        click.echo("\n".join([*map(finding_line, findings), _outcome(result, is_safe)]), err=True)
        write_stdout(result.text if is_safe and not write else b"")
    return exit_status(findings) if is_safe else 1


def _checking(options: dict[str, Any]) -> Checking | None:
    if options["no_check"]:
        return None
    path = options["clusters_file"]
    clusters = read_clusters(read_bytes(path), str(path)) if path else None
    return Checking(options["kube_version"] or "", api_versions(options), clusters, options["policy_file"])


def _write_wrapper(result: Migration) -> None:
    """The printed Application points at the wrapper, so the wrapper is written with or without --write."""
    files = {wrapper.folder / name: data for wrapper in result.wrappers for name, data in wrapper.files.items()}
    for path, data in files.items():
        if path.exists() and read_bytes(path) != data:
            raise StewardError(f"{path} exists, and is never overwritten; give --wrapper a new folder")
    for path, data in files.items():
        write_atomic(path, data)


def _outcome(result: Migration, is_safe: bool) -> str:
    if not is_safe:
        return "Nothing was migrated."
    if not result.migrated:
        return "Every source uses the plugin already."
    proof = "both forms render the same objects" if result.checked else "not checked"
    return f"Migrated {', '.join(result.migrated)}: {proof}."
