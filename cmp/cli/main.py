"""The `cmp` group, and the one place where an outcome becomes an exit status."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

import click

from cmp import __version__
from cmp.cli.commands import GROUPS, SUMMARIES
from cmp.cli.options import examples
from cmp.clients.signals import interrupt
from cmp.errors import StewardError, suggestion

COULD_NOT_RUN = 2


class Stopped(BaseException):
    """A signal, raised in the main thread so that every `with` and `finally` cleans up on the way out."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command '{cmd_name}'; {suggestion(cmd_name, SUMMARIES)}")
        command: click.Command = importlib.import_module(f"cmp.cli.{cmd_name.replace('-', '_')}").command
        command.name, command.short_help = cmd_name, SUMMARIES[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for job, commands in GROUPS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])


def _print_versions(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted or ctx.resilient_parsing:
        return
    from cmp.source.programs import tool_versions

    click.echo(f"crd-steward {__version__}")
    for tool, version in tool_versions().items():
        click.echo(f"{tool} {version or 'not found'}")
    ctx.exit()


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("cmp render ./chart --app calico --explain", "cmp audit", "cmp diff git:main:crds crds"),
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_versions,
    help="Show the versions of crd-steward, helm and kustomize.",
)
def cli() -> None:
    """Order operators ahead of their resources, and give every CRD one owner.

    Exit status: 0 nothing wrong, 1 findings of severity error, 2 could not do the job.
    """


def run(args: Sequence[str]) -> int:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        return int(cli.main(list(args), standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except (StewardError, Stopped) as error:
        _report(str(error))
    except click.Abort:
        _report("stopped")
    except MemoryError:
        _report("ran out of memory; raise the memory limit or split the input")
    except OSError as error:
        _report(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except Exception as error:
        if os.environ.get("CMP_DEBUG"):
            raise
        # The exception's own text could quote a Secret.
        _report(f"internal error ({type(error).__name__}); run again with CMP_DEBUG=1 and report the traceback")
    return COULD_NOT_RUN


def _stop(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not cut the clean-up short
    interrupt(Stopped(f"stopped by {signal.Signals(number).name}"))


def _report(message: str) -> None:
    with contextlib.suppress(OSError):
        click.echo(f"error: {message}", err=True)
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        # Python would try these bytes again at exit, and replace our status with its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
