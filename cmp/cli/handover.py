"""`cmp handover`: move live CRDs and Namespaces to a new owner."""

from pathlib import Path

import click

from cmp.cli.options import backup_options, context_option, examples, format_option, policy_option, print_json
from cmp.clients.cluster import connect
from cmp.clients.files import write_stdout
from cmp.commands.live.handover.report import handover_json, handover_text
from cmp.commands.live.handover.run import HandoverRequest, hand_over
from cmp.commands.live.owners import parse_owner
from cmp.output.progress import show_progress
from cmp.policy.layers import load_policy
from cmp.review.inputs.sides import read_new_copies
from cmp.source.workspace import find_root


@click.command(
    epilog=examples(
        "cmp handover '*.monitoring.coreos.com' --to platform-crds",
        "cmp handover gates.example.com --to 'external:CRD bundle' --apply",
        "cmp handover Namespace/monitoring --to helm:monitoring/stack --apply",
        "cmp handover --apply    # everything that .cmp.yaml reassigns",
    )
)
@click.argument("names", nargs=-1, metavar="[CRD]...")
@click.option(
    "--to",
    metavar="OWNER",
    help="An app's name, helm:NAMESPACE/RELEASE, external:NAME or operator:APP. Default: the policy's owner.",
)
@click.option("--apply", is_flag=True, help="Do the steps that are safe now. Without it, nothing is written.")
@backup_options
@click.option(
    "--let-go",
    multiple=True,
    metavar="HOLDER",
    help="Confirm that this holder no longer manages the object, where the cluster cannot show it. Repeatable.",
)
@click.option(
    "--new-copy", metavar="PATH", help="The new owner's CRDs, to compare with the live ones as `cmp diff` does."
)
@click.option("--field-manager", default="", metavar="NAME", help="The new owner's field manager, to be left alone.")
@click.option("--argo-context", metavar="NAME", help="The context of the cluster where Argo CD runs, if it is another.")
@context_option
@policy_option
@format_option()
def command(
    names: tuple[str, ...],
    to: str | None,
    apply: bool,
    backup_dir: Path,
    no_backup: bool,
    let_go: tuple[str, ...],
    new_copy: str | None,
    field_manager: str,
    argo_context: str | None,
    context: str | None,
    policy_file: Path | None,
    output_format: str,
) -> int:
    """Move live CRDs to a new owner with nothing lost.

    Each CRD is a name, a glob or Namespace/NAME; with none, everything that the policy reassigns. Prints the steps for
    this cluster and which are done. Run it again after each step of yours: it continues, and it never deletes.

    Exits 0 when the handover is complete, 1 while a step or an error is left, and 2 when a step failed.
    """
    policy = load_policy(Path.cwd(), find_root(Path.cwd()), explicit=policy_file)
    owner = None if to is None else parse_owner(to, policy)
    copies = read_new_copies(new_copy)
    cluster = connect(context)
    request = HandoverRequest(
        patterns=names,
        to=owner,
        policy=policy,
        backups=None if no_backup else backup_dir,
        apply=apply,
        let_go=let_go,
        field_manager=field_manager,
        argo_cluster=connect(argo_context) if argo_context else None,
        new_copies=copies,
    )
    with show_progress("quarters") as progress:
        result = hand_over(cluster, request, progress)
    if output_format == "json":
        print_json(handover_json(result))
    else:
        write_stdout(handover_text(result, cluster.label))
    return result.exit_status
