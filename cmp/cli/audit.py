"""`cmp audit`."""

import sys
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any

import click

from cmp.cli.options import context_option, examples, format_option, print_json
from cmp.cli.repository_options import ACCEPTING, load, repository_and_options, repository_options
from cmp.clients.files import write_stdout
from cmp.commands.audit.report.data import app_not_audited, report_json
from cmp.commands.audit.report.ownership_files import ownership_stale, write_ownership_files
from cmp.commands.audit.result import AuditResult
from cmp.commands.audit.run import audit_change, audit_repository
from cmp.errors import StewardError
from cmp.findings import exit_status
from cmp.output.progress import show_progress
from cmp.output.text import wants_colour
from cmp.output.wording import counted
from cmp.repository.load import load_base, resolve_base
from cmp.repository.model import Repository

if TYPE_CHECKING:
    from cmp.clients.cluster import Cluster
    from cmp.commands.live.audit import LiveAudit


@click.command(
    epilog=examples(
        "cmp audit",
        "cmp audit --format html > report.html",
        "cmp audit --base origin/main --format markdown",
        "cmp audit --root bootstrap/root.yaml --write",
        "cmp audit --live --context production",
    )
)
@click.argument("repo", default=".")
@repository_options
@click.option("--base", metavar="REF", help="Show only what has changed since this Git revision.")
@click.option("--write", is_flag=True, help="Keep OWNERSHIP.md and ownership.json up to date.")
@click.option("--check", is_flag=True, help="Exit 1 if OWNERSHIP.md or ownership.json is out of date.")
@click.option("--report-dir", type=click.Path(file_okay=False, path_type=Path), help="Where those two are kept.")
@click.option("--publish", metavar="URL", help="Post the JSON report here, with the token in CMP_PUBLISH_TOKEN.")
@click.option("--live", is_flag=True, help="Also ask a cluster who holds each CRD. It only reads.")
@context_option
@click.option("--cluster", metavar="NAME", help="With --live: which of the repository's destinations the cluster is.")
@click.option("--helm-secrets/--no-helm-secrets", default=True, help="With --live: read Helm's release Secrets.")
@format_option("text", "json", "markdown", "html", "sarif")
def command(repo: str, output_format: str, **options: Any) -> int:
    """Render every app in REPO, and report who ships, owns and uses each CRD on each cluster.

    If an app cannot be rendered, the report is still printed, and the exit status is 2.
    """
    _check_usage(options)
    root, chosen = repository_and_options(repo, options)
    cluster = _connect(options["context"]) if options["live"] else None
    commit = resolve_base(root, options["base"]) if options["base"] else ""
    repository = load(root, chosen)
    if not (repository.clusters or repository.failures or cluster):
        raise StewardError(f"no Application was found in {repo}. Name the entry point with --root")

    audit = _write_or_check(
        audit_repository(repository), options["report_dir"] or chosen.report_dir or Path(repo), options
    )
    if commit:
        with show_progress() as progress:
            audit = audit_change(audit, load_base(repository.root, commit, chosen, progress))
    live = _audit_live(cluster, repository, options) if cluster else None
    audit = (audit.with_findings(live.findings) if live else audit).by_cause()

    _print(audit, live, output_format)
    if options["publish"]:
        from cmp.commands.audit.report.publish import publish

        publish(options["publish"], _json(audit, live))
    if live and not live.was_read:
        raise StewardError(f"the CRDs of {live.cluster} could not be read; the finding live-unknown says why")
    if missed := repository.unaccepted_failures:
        raise StewardError(f"{counted(len(missed), 'app')} could not be audited. {ACCEPTING}")
    return exit_status(audit.findings)


def _check_usage(options: dict[str, Any]) -> None:
    if options["write"] and options["check"]:
        raise click.UsageError("give --write or --check, not both")
    if (options["context"] or options["cluster"]) and not options["live"]:
        raise click.UsageError("--context and --cluster need --live")
    if options["publish"]:
        from cmp.commands.audit.report.publish import check_destination

        check_destination(options["publish"])


def _connect(context: str | None) -> "Cluster":
    from cmp.clients.cluster import connect

    return connect(context)


def _write_or_check(audit: AuditResult, folder: Path, options: dict[str, Any]) -> AuditResult:
    """Carry out --write or --check. An incomplete audit would drop apps from the files, so it needs consent."""
    if options["write"] and not audit.repository.unaccepted_failures:
        for path in write_ownership_files(audit, folder):
            click.echo(f"wrote {path}", err=True)
    # `cmp update` knows only the folder that the policy names.
    command = f"cmp audit --write --report-dir {quote(str(folder))}" if options["report_dir"] else "cmp update"
    return audit.with_findings(ownership_stale(audit, folder, command)) if options["check"] else audit


def _audit_live(cluster: "Cluster", repository: Repository, options: dict[str, Any]) -> "LiveAudit":
    from cmp.commands.live.audit import audit_cluster
    from cmp.commands.live.from_git import choose_cluster, git_apps

    apps = git_apps(repository, choose_cluster(repository, options["cluster"], cluster.server, cluster.context))
    return audit_cluster(cluster, apps, repository.policy, helm_secrets=options["helm_secrets"])


def _json(audit: AuditResult, live: "LiveAudit | None") -> dict[str, Any]:
    return {**report_json(audit), **({"live": live.to_json()} if live else {})}


def _print(audit: AuditResult, live: "LiveAudit | None", output_format: str) -> None:
    if output_format == "json":
        print_json(_json(audit, live))
    elif output_format == "markdown":
        from cmp.commands.audit.report.markdown import report_markdown

        write_stdout(report_markdown(audit) + (f"\n{live.to_markdown()}" if live else ""))
    elif output_format == "html":
        from cmp.commands.audit.report.page import report_html

        write_stdout(report_html(audit))
    elif output_format == "sarif":
        from cmp.catalogue import all_rules
        from cmp.output.sarif import findings_sarif

        gaps, baseline = app_not_audited(audit), audit.baseline
        old = baseline.old | {gap for gap in gaps if gap.subject in baseline.missed} if baseline else None
        print_json(findings_sarif([*audit.findings, *gaps], all_rules(), root=audit.repository.root, old=old))
    else:
        from cmp.commands.audit.report.terminal import report_text

        write_stdout(report_text(audit, wants_colour(sys.stdout), live.to_text() if live else ""))
