"""`cmp init`."""

import sys
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, format_option, print_json
from cmp.cli.repository_options import flag_options, load, repository_and_options, repository_options, require_coverage
from cmp.clients.files import write_stdout
from cmp.commands.init.checks import findings_of
from cmp.commands.init.proposal import propose
from cmp.commands.init.report import proposal_json, proposal_text
from cmp.commands.init.settings import by_file, cures, given_settings, seen_settings, with_cures, with_no_parent
from cmp.commands.init.update import PolicyFile, refuse_existing
from cmp.findings import exit_status
from cmp.output.escape import one_line
from cmp.output.text import wants_colour
from cmp.output.wording import listing
from cmp.policy.layers import FILE_NAME
from cmp.repository.model import Repository, RepositoryOptions
from cmp.yamltext.encoding import to_utf8


@click.command(epilog=examples("cmp init", "cmp init --update", "cmp init gitops --root bootstrap/root.yaml --dry-run"))
@click.argument("repo", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--update", is_flag=True, help="Bring an existing policy up to date, and keep its comments.")
@click.option("--all", "everything", is_flag=True, help="Also name the owners of CRDs that only one app ships.")
@click.option("--dry-run", is_flag=True, help="Print the policy and write nothing. Works beside an existing policy.")
@repository_options
@format_option()
def command(repo: Path, update: bool, everything: bool, dry_run: bool, output_format: str, **options: Any) -> int:
    """Write REPO/.cmp.yaml: one owner for each CRD that several apps ship, and what no render can know.

    The file also keeps this command's flags for later audits. On a terminal, it asks about Applications that no parent
    deploys. Only --update changes an existing policy, or the one that --policy names.
    """
    target = (update and options["policy_file"]) or repo / FILE_NAME
    if not dry_run and not update:
        refuse_existing(target)
    root, chosen = repository_and_options(repo, options)
    if target.exists():
        repository, settings = load(root, chosen), dict[str, Any]()
        require_coverage(repository)
    else:
        repository, settings = _explore(repo, root, chosen, flag_options(repo, options))
    proposal = propose(repository, everything=everything)._replace(settings=settings)
    findings = findings_of(proposal, repository.policy)
    file = (PolicyFile.updated if update else PolicyFile.proposed)(target, proposal)
    policy = to_utf8(file.new, str(target)).decode()
    has_changed = not dry_run and file.write()

    if output_format == "json":
        print_json(
            {**proposal_json(proposal, findings, repo), "file": None if dry_run else str(target), "policy": policy}
        )
    elif dry_run:
        write_stdout(policy)
        click.echo(proposal_text(proposal, findings, repo, wants_colour(sys.stderr)), err=True, nl=False)
    else:
        state = f"Wrote {target}" if has_changed else f"{target} is up to date"
        write_stdout(f"{state}.\n\n{proposal_text(proposal, findings, repo, wants_colour(sys.stdout))}")
    return exit_status(findings)


def _explore(
    repo: Path, root: Path, options: RepositoryOptions, flags: RepositoryOptions
) -> tuple[Repository, dict[str, Any]]:
    """Load a repository that has no policy yet, and find the `audit` settings that it needs."""
    settings, repository = given_settings(flags, repo), load(root, options)
    while (cured := with_cures(options, found := cures(repository), root)) != options:
        for key, entries in found.items():
            settings[key] = entries | settings.get(key, {})
        options, repository = cured, load(root, cured)
    require_coverage(repository)
    if not options.roots and (retired := _ask_what_is_retired(repository)):
        settings["exclude"] = retired
        repository = load(root, options._replace(excluded=tuple(root / name for name in retired)))
    return repository, settings | seen_settings(repository)


def _ask_what_is_retired(repository: Repository) -> list[str]:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return []
    return [
        path
        for path, apps in by_file(with_no_parent(repository), repository).items()
        if not click.confirm(
            one_line(f"No parent deploys {listing(app.name for app in apps)} ({path}). Is it applied by hand?"),
            default=True,
            err=True,
        )
    ]
