"""`cmp status`."""

import json
import time

import click

from cmp.cli.options import argocd_namespace_option, context_option, examples, format_option, print_json
from cmp.clients.cluster import connect
from cmp.clients.files import write_stdout
from cmp.commands.status.run import Reader, Status

_PAUSE_SECONDS = 2


@click.command(epilog=examples("cmp status", "cmp status shop", "cmp status --watch --timeout 600"))
@click.argument("app", default="")
@click.option("--watch", "-w", is_flag=True, help="Print what changes, until every app is Synced and Healthy.")
@click.option("--timeout", type=click.IntRange(1), metavar="SECONDS", help="With --watch, give up after this long.")
@argocd_namespace_option
@context_option
@format_option()
def command(app: str, watch: bool, timeout: int | None, namespace: str, context: str | None, output_format: str) -> int:
    """Say of each app that is not Synced and Healthy what it waits for, and follow that to the cause. It only reads.

    Exits 0 when APP, or else every app, is Synced and Healthy, and 1 while one is not.
    """
    if timeout and not watch:
        raise click.UsageError("--timeout needs --watch")
    reader, deadline = Reader(connect(context), namespace), time.monotonic() + (timeout or float("inf"))
    status, shown = reader.read(app, may_come_later=watch), list[str]()
    while True:
        _print(status, shown, output_format, watch)
        is_settled = status.apps > 0 and not status.unsettled
        if is_settled or not watch or time.monotonic() + _PAUSE_SECONDS > deadline:
            return int(not is_settled)
        time.sleep(_PAUSE_SECONDS)
        status, shown = reader.read(app, may_come_later=True), status.lines


def _print(status: Status, shown: list[str], output_format: str, is_watching: bool) -> None:
    """While watching, print only what is new, and each JSON document on one line."""
    if output_format == "text":
        write_stdout("".join(f"{line}\n" for line in status.lines if line not in shown))
    elif not is_watching:
        print_json(status.to_json())
    elif status.lines != shown:
        write_stdout(json.dumps(status.to_json()) + "\n")
