"""Our name shadows the POSIX file comparer, on which build scripts rely, so calls meant for it are handed on."""

import os
from pathlib import Path

from cmp.cli.commands import SUMMARIES


def hand_over_if_meant(argv: list[str]) -> None:
    if Path(argv[0]).name == "cmp" and _is_comparison(argv[1:]) and (program := _find_comparer()):
        os.execv(program, ["cmp", *argv[1:]])


def _is_comparison(args: list[str]) -> bool:
    operands = [arg for arg in args if arg == "-" or not arg.startswith("-")]
    if not operands or args[0] in (*SUMMARIES, "--help", "-h", "--version"):
        return False
    if operands[0] == "-" or os.path.lexists(operands[0]):
        return True
    import difflib

    # A missing file is the comparer's to report; a mistyped command is ours.
    return len(operands) > 1 and not difflib.get_close_matches(operands[0], SUMMARIES)


def _find_comparer() -> Path | None:
    for folder in [*os.get_exec_path(), "/usr/bin", "/bin"]:
        program = Path(folder, "cmp")
        if program.is_file() and os.access(program, os.R_OK | os.X_OK):
            with program.open("rb") as stream:
                # A script is one of our own launchers or a version manager's shim, and would call us again.
                if stream.read(2) != b"#!":
                    return program
    return None
