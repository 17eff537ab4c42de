"""`cmp migrate-storage`: store a CRD's objects in one version."""

from pathlib import Path

import click

from cmp.cli.options import backup_options, context_option, examples, format_option, print_json
from cmp.clients.cluster import connect
from cmp.clients.files import write_stdout
from cmp.commands.live.storage.report import migrations_json, migrations_text
from cmp.commands.live.storage.run import Migrator, Request
from cmp.output.progress import show_progress
from cmp.review.inputs.sides import read_new_copies


@click.command(
    epilog=examples(
        "cmp migrate-storage widgets.example.com",
        "cmp migrate-storage widgets.example.com --to v1 --apply",
        "argocd app manifests toys | cmp migrate-storage widgets.example.com --new-copy - --apply",
    )
)
@click.argument("names", nargs=-1, required=True, metavar="CRD...")
@click.option("--to", default="", metavar="VERSION", help="Make this the storage version first.")
@click.option(
    "--new-copy",
    metavar="PATH",
    help="The CRDs of a release that has dropped the old version. Its storage version is added to the live CRD first.",
)
@click.option("--apply", is_flag=True, help="Do it. Without this, nothing is written.")
@click.option("--allow-loss", is_flag=True, help="Go on even if that version lacks a field that objects use.")
@backup_options
@context_option
@format_option()
def command(
    names: tuple[str, ...],
    to: str,
    new_copy: str | None,
    apply: bool,
    allow_loss: bool,
    backup_dir: Path,
    no_backup: bool,
    context: str | None,
    output_format: str,
) -> int:
    """Rewrite every object of a CRD in its storage version, so that a release can drop the older versions.

    It can be stopped at any time and run again. The CRD's `status.storedVersions` is trimmed only once every object has
    been written.

    Exits 0 when that is done or would be, and 1 when something stands in the way.
    """
    request = Request(to, read_new_copies(new_copy), None if no_backup else backup_dir, apply, allow_loss)
    cluster = connect(context)
    with show_progress("quarters") as progress:
        migrators = [Migrator(cluster, name, request, progress) for name in dict.fromkeys(names)]
        migrations = [migrator.run() for migrator in migrators]
    if output_format == "json":
        print_json(migrations_json(migrations))
    else:
        write_stdout(migrations_text(migrations, cluster.label))
    return int(any(migration.findings for migration in migrations))
