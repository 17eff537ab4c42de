"""`cmp init`."""

import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, format_option, print_json
from cmp.cli.repository_options import repository_from_options, repository_options, require_coverage
from cmp.clients.files import read_bytes, write_atomic, write_stdout
from cmp.commands.init.checks import findings_of
from cmp.commands.init.policy_text import policy_text
from cmp.commands.init.proposal import propose
from cmp.commands.init.report import proposal_json, proposal_text
from cmp.commands.init.update import updated_policy
from cmp.errors import StewardError
from cmp.findings import exit_status
from cmp.limits import MAX_POLICY_BYTES
from cmp.output.text import wants_colour
from cmp.policy.layers import FILE_NAME
from cmp.yamltext.encoding import to_utf8


@click.command(epilog=examples("cmp init", "cmp init --update", "cmp init gitops --root bootstrap/root.yaml --dry-run"))
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--update", is_flag=True, help="Bring an existing policy up to date, and keep its comments.")
@click.option("--all", "everything", is_flag=True, help="Also name the owners of CRDs that only one app ships.")
@click.option("--dry-run", is_flag=True, help="Print the policy and write nothing. Works beside an existing policy.")
@repository_options
@format_option()
def command(repo: Path, update: bool, everything: bool, dry_run: bool, output_format: str, **options: Any) -> int:
    """Write REPO/.cmp.yaml: one owner for each CRD and Namespace that several apps ship, and the waits between apps.

    Only --update changes an existing policy, or the one that --policy names.
    """
    target = (update and options["policy_file"]) or repo / FILE_NAME
    if not dry_run and not update:
        _refuse_existing(target)
    if update and target.is_symlink():
        raise StewardError(f"{target} is a link; name the file that it points to with --policy")
    repository = repository_from_options(repo, options)
    require_coverage(repository, options["allow_incomplete"])
    proposal = propose(repository, everything=everything)
    findings = findings_of(proposal, repository.policy)
    old = read_bytes(target, MAX_POLICY_BYTES) if update and target.exists() else None
    new = policy_text(proposal).encode() if old is None else updated_policy(old, str(target), proposal)
    policy = to_utf8(new, str(target)).decode()
    if not dry_run and new != old:
        if old is None:
            _refuse_existing(target)  # rendering may have taken minutes
        write_atomic(target, new)

    if output_format == "json":
        print_json(
            {**proposal_json(proposal, findings, repo), "file": None if dry_run else str(target), "policy": policy}
        )
    elif dry_run:
        write_stdout(policy)
        click.echo(proposal_text(proposal, findings, repo, wants_colour(sys.stderr)), err=True, nl=False)
    else:
        state = f"{target} is up to date" if new == old else f"Wrote {target}"
        write_stdout(f"{state}.\n\n{proposal_text(proposal, findings, repo, wants_colour(sys.stdout))}")
    return exit_status(findings)


def _refuse_existing(target: Path) -> None:
    if target.exists() or target.is_symlink():
        raise StewardError(
            f"{target} exists, and is never overwritten. `cmp init --update` adds what it lacks, and "
            "`cmp init --dry-run` prints that"
        )
