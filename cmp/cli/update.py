"""`cmp update`."""

import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples
from cmp.cli.repository_options import load, repository_and_options, repository_options, require_coverage
from cmp.clients.files import write_stdout
from cmp.commands.audit.report.ownership_files import write_ownership_files
from cmp.commands.audit.run import audit_repository
from cmp.commands.init.proposal import propose
from cmp.commands.init.update import PolicyFile
from cmp.findings import exit_status
from cmp.output.text import findings_text, wants_colour
from cmp.policy.layers import FILE_NAME


@click.command(epilog=examples("cmp update", "cmp update gitops --offline"))
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@repository_options
def command(repo: Path, **options: Any) -> int:
    """Bring .cmp.yaml, OWNERSHIP.md and ownership.json up to date, and print the errors that are left.

    It does what `cmp init --update` and then `cmp audit --write` do.
    """
    root, chosen = repository_and_options(repo, options)
    repository = load(root, chosen)
    require_coverage(repository)
    policy = PolicyFile.updated(options["policy_file"] or repo / FILE_NAME, propose(repository))
    written = []
    if policy.write():
        written.append(policy.path)
        repository = load(root, chosen)
        require_coverage(repository, quietly=True)
    audit = audit_repository(repository)
    written += write_ownership_files(audit, chosen.report_dir or repo)
    write_stdout("".join(f"Wrote {path}.\n" for path in written) or "Everything is up to date.\n")
    if errors := [finding for finding in audit.by_cause().findings if finding.severity == "error"]:
        write_stdout("\n" + findings_text(errors, colour=wants_colour(sys.stdout)))
    return exit_status(errors)
