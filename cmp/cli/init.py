"""`cmp init`."""

import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, format_option, print_json
from cmp.cli.repository_options import repository_from_options, repository_options, require_coverage
from cmp.clients.files import write_atomic, write_stdout
from cmp.commands.init.checks import findings_of
from cmp.commands.init.policy_text import policy_text
from cmp.commands.init.proposal import propose
from cmp.commands.init.report import proposal_json, proposal_text
from cmp.errors import StewardError
from cmp.findings import exit_status
from cmp.output.text import wants_colour
from cmp.policy.layers import FILE_NAME


@click.command(epilog=examples("cmp init", "cmp init --dry-run --all", "cmp init gitops --root bootstrap/root.yaml"))
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Also name the owners of CRDs that only one app ships.")
@click.option("--dry-run", is_flag=True, help="Print the policy and write nothing. Works beside an existing policy.")
@repository_options
@format_option()
def command(repo: Path, everything: bool, dry_run: bool, output_format: str, **options: Any) -> int:
    """Write REPO/.cmp.yaml, giving one owner to each CRD and Namespace that several apps ship.

    It never overwrites a policy.
    """
    target = repo / FILE_NAME
    if not dry_run:
        _refuse_existing(target)
    repository = repository_from_options(repo, options)
    require_coverage(repository, options["allow_incomplete"])
    proposal = propose(repository, everything=everything)
    policy, findings = policy_text(proposal), repository.policy.review(findings_of(proposal))
    if not dry_run:
        _refuse_existing(target)  # rendering may have taken minutes
        write_atomic(target, policy)

    if output_format == "json":
        print_json(
            {**proposal_json(proposal, findings, repo), "file": None if dry_run else str(target), "policy": policy}
        )
    elif dry_run:
        write_stdout(policy)
        click.echo(proposal_text(proposal, findings, repo, wants_colour(sys.stderr)), err=True, nl=False)
    else:
        write_stdout(f"Wrote {target}.\n\n{proposal_text(proposal, findings, repo, wants_colour(sys.stdout))}")
    return exit_status(findings)


def _refuse_existing(target: Path) -> None:
    if target.exists() or target.is_symlink():
        raise StewardError(
            f"{target} exists, and is never overwritten. `cmp init --dry-run` prints the rules that it lacks"
        )
