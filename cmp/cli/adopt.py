"""`cmp adopt`: bring live objects under an app without changing them."""

from pathlib import Path
from typing import Any

import click

from cmp.argocd.application import read_applications
from cmp.argocd.tracking import AppRef
from cmp.cli.options import context_option, examples, format_option, policy_option, print_json
from cmp.cli.source_options import Options, render_from_options, source_options
from cmp.clients.cluster import connect
from cmp.clients.files import read_bytes, write_stdout
from cmp.commands.live.adopt.checks import check_adoption
from cmp.commands.live.adopt.report import adoption_json, adoption_text
from cmp.commands.live.adopt.run import AdoptionRequest, adopt, without_only
from cmp.errors import StewardError
from cmp.findings import exit_status, sort_findings
from cmp.kube import fields
from cmp.output.progress import show_progress
from cmp.rewrite.run import rewrite_rendered


@click.command(
    epilog=examples(
        "cmp adopt apps/calico --app calico -n tigera-operator",
        "cmp adopt apps/calico --app calico -n tigera-operator --only namespaces --apply",
        "cmp adopt --application apps/calico.yaml --format json",
    )
)
@click.argument("path", required=False)
@click.option(
    "--only",
    multiple=True,
    metavar="STAGE|KIND[/NAME]",
    help="A stage's name or number, or Kind, Kind/name or Kind/namespace/name with globs. Repeatable.",
)
@click.option("--apply", is_flag=True, help="Set the ownership metadata. Without it, nothing is written.")
@click.option("--take-ownership", is_flag=True, help="Also adopt what another app or Helm release holds.")
@click.option(
    "--tracking",
    type=click.Choice(["annotation", "label", "annotation+label"]),
    help="How Argo CD tracks objects. Default: as the policy or argocd-cm says, else by annotation.",
)
@click.option("--argo-context", metavar="NAME", help="The context of the cluster where Argo CD runs, if it is another.")
@source_options
@context_option
@policy_option
@format_option()
def command(
    path: str | None,
    only: tuple[str, ...],
    apply: bool,
    take_ownership: bool,
    tracking: str | None,
    argo_context: str | None,
    context: str | None,
    policy_file: Path | None,
    output_format: str,
    **options: Any,
) -> int:
    """Show what an app's first sync would do to live objects, and mark them as the app's.

    PATH is rendered as `cmp render` does it. The plan comes from server-side dry runs. --apply writes ownership
    metadata only: it changes no spec, creates nothing and deletes nothing.

    Exits 1 when an object is refused, rejected or would be deleted, and 2 when one could not be judged or marked.
    """
    if not (options["app"] or options["application"]):
        raise StewardError("name the app that adopts the objects with --app NAME, or give --application FILE")
    rendered = render_from_options(path, options)
    rewrite = rewrite_rendered(without_only(rendered), policy_file, offline=options["offline"])
    request = AdoptionRequest(
        resources=rewrite.resources,
        app=rendered.app,
        destination=rendered.namespace,
        only=[word.strip() for given in only for word in given.split(",") if word.strip()] or rendered.steward.only,
        apply=apply,
        take_ownership=take_ownership,
        tracking=tracking or rewrite.policy.tracking,
        spec=_application_spec(options, rendered.app),
        argo_cluster=connect(argo_context) if argo_context else None,
    )
    cluster = connect(context)
    with show_progress("quarters") as progress:
        adoption = adopt(cluster, request, progress)
    findings = sort_findings(rewrite.policy.review(check_adoption(adoption)))
    if output_format == "json":
        print_json(adoption_json(adoption, findings))
    else:
        write_stdout(adoption_text(adoption, findings, cluster.label))
    return 2 if adoption.failures or not adoption.is_certain else exit_status(findings)


def _application_spec(options: Options, ref: AppRef) -> dict[str, Any] | None:
    name = options["application"]
    if not name:
        return None
    if name == "-":
        raise StewardError("adopt also reads the Application's sync options, so give --application a file, not stdin")
    apps = read_applications(read_bytes(Path(name)), name)
    return next((fields.mapping(app.data, "spec") for app in apps if app.ref == ref), None)
