"""`cmp audit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cmp.cli.options import context_option, examples, format_option, print_json
from cmp.cli.repository_options import progress_bar, repository_and_options, repository_options
from cmp.clients.files import write_stdout
from cmp.commands.audit import rules
from cmp.commands.audit.report import kept
from cmp.commands.audit.report.data import report_json
from cmp.commands.audit.verdict import AuditResult, judge, judge_change
from cmp.errors import StewardError
from cmp.findings import exit_status
from cmp.output.text import wants_colour
from cmp.output.wording import counted
from cmp.repository.load import load_repository
from cmp.repository.model import Repository
from cmp.repository.options import RepositoryOptions

if TYPE_CHECKING:
    from cmp.clients.cluster import Cluster
    from cmp.commands.live.audit import LiveAudit


@click.command(
    epilog=examples(
        "cmp audit",
        "cmp audit --base origin/main --format markdown",
        "cmp audit --root bootstrap/root.yaml --write",
        "cmp audit --live --context production",
    )
)
@click.argument("repo", default=".")
@repository_options
@click.option("--base", metavar="REF", help="Also report what has changed since this Git revision.")
@click.option("--write", is_flag=True, help="Keep OWNERSHIP.md and ownership.json up to date.")
@click.option("--check", is_flag=True, help="Exit 1 if OWNERSHIP.md or ownership.json is out of date.")
@click.option("--report-dir", type=click.Path(file_okay=False, path_type=Path), help="Where those two are kept.")
@click.option("--publish", metavar="URL", help="Post the JSON report here, with the token in CMP_PUBLISH_TOKEN.")
@click.option("--live", is_flag=True, help="Also ask a cluster who holds each CRD. It only reads.")
@context_option
@click.option("--cluster", metavar="NAME", help="With --live: which of the repository's destinations the cluster is.")
@click.option("--helm-secrets/--no-helm-secrets", default=True, help="With --live: read Helm's release Secrets.")
@format_option("text", "json", "markdown", "sarif")
def command(repo: str, output_format: str, **options: Any) -> int:
    """Render every app in REPO, and report who ships, owns and uses each CRD on each cluster.

    An app that cannot be rendered is a gap: the report is still printed, and the exit status is 2.
    """
    _check_usage(options)
    root, chosen = repository_and_options(repo, options)
    cluster = _connect(options["context"]) if options["live"] else None
    commit = _base_commit(root, options["base"])
    with progress_bar("Rendering apps") as progress:
        survey = load_repository(root, chosen, progress)
    if not (survey.clusters or survey.failures or cluster):
        raise StewardError(f"no Application was found in {repo}. Name the entry point with --root")

    verdict = _keep_files(judge(survey), options["report_dir"] or Path(repo), options)
    if commit:
        verdict = _since(verdict, commit, chosen)
    live = _ask(cluster, survey, options) if cluster else None
    verdict = verdict.with_findings(live.findings) if live else verdict

    _print(verdict, live, output_format)
    if options["publish"]:
        from cmp.commands.audit.report.publish import publish

        publish(options["publish"], _json(verdict, live))
    if live and not live.was_read:
        raise StewardError(f"the CRDs of {live.cluster} could not be read; the finding live-unknown says why")
    if survey.failures and not options["allow_incomplete"]:
        gaps = counted(len(survey.failures), "gap")
        raise StewardError(f"the audit has {gaps}; fix what the report names, or give --allow-incomplete")
    return exit_status(verdict.findings)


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


def _base_commit(root: Path, ref: str | None) -> str:
    from cmp.repository.base import resolve_base

    return resolve_base(root, ref) if ref else ""


def _since(verdict: AuditResult, commit: str, options: RepositoryOptions) -> AuditResult:
    from cmp.repository.base import load_base

    with progress_bar("Rendering the base") as progress:
        return judge_change(verdict, load_base(verdict.survey.root, commit, options, progress))


def _keep_files(verdict: AuditResult, folder: Path, options: dict[str, Any]) -> AuditResult:
    """A report with gaps would drop apps from the files, so it replaces them only when gaps are accepted."""
    if options["write"] and (options["allow_incomplete"] or not verdict.survey.failures):
        for path in kept.write(verdict, folder):
            click.echo(f"wrote {path}", err=True)
    return verdict.with_findings(kept.check(verdict, folder)) if options["check"] else verdict


def _ask(cluster: "Cluster", survey: Repository, options: dict[str, Any]) -> "LiveAudit":
    from cmp.commands.live.audit import audit_cluster
    from cmp.commands.live.from_git import choose_cluster, git_apps

    apps = git_apps(survey, choose_cluster(survey, options["cluster"], cluster.server, cluster.context))
    return audit_cluster(cluster, apps, survey.policy, helm_secrets=options["helm_secrets"])


def _json(verdict: AuditResult, live: "LiveAudit | None") -> dict[str, Any]:
    return {**report_json(verdict), **({"live": live.to_json()} if live else {})}


def _print(verdict: AuditResult, live: "LiveAudit | None", output_format: str) -> None:
    if output_format == "json":
        print_json(_json(verdict, live))
    elif output_format == "markdown":
        from cmp.commands.audit.report.markdown import report_markdown

        write_stdout(report_markdown(verdict) + (f"\n{live.to_markdown()}" if live else ""))
    elif output_format == "sarif":
        from cmp.catalogue import all_rules
        from cmp.output.sarif import findings_sarif

        gaps = [
            rules.APP_NOT_AUDITED.finding(g.app, g.reason, file=g.file, line=g.line) for g in verdict.survey.failures
        ]
        print_json(findings_sarif([*verdict.findings, *gaps], all_rules(), root=verdict.survey.root))
    else:
        from cmp.commands.audit.report.terminal import report_text

        write_stdout(report_text(verdict, wants_colour(sys.stdout), live.to_text() if live else ""))
