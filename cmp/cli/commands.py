"""The names of the commands, and what happens to a call of `cmp` that names none of them.

Each command is the `command` of the module of that name, which is imported only when it runs.
"""

import os
from pathlib import Path

GROUPS: dict[str, dict[str, str]] = {
    "Render": {
        "render": "Render an app, order it and strip the CRDs that it does not own.",
        "plan": "Say what must exist in a cluster before a render applies.",
        "verify": "Check a plan against a cluster and write a receipt.",
    },
    "Own CRDs in Git": {
        "audit": "Report who ships, owns and uses each CRD in a repository.",
        "init": "Propose a policy that gives each CRD one owner.",
        "update": "Bring the policy and the ownership files up to date.",
        "bundle": "Build the CRD chart that is applied before everything else.",
    },
    "Change a live cluster": {
        "handover": "Move a live CRD to a new owner with nothing lost.",
        "migrate-storage": "Store a CRD's objects in one version, so that an older one can go.",
        "adopt": "Bring live objects under an app without changing them.",
    },
    "Review CRDs": {
        "diff": "Find the changes between two sets of CRDs that break their users.",
        "lint": "Check CRDs against API conventions.",
    },
    "Run beside Argo CD": {
        "check": "Say whether an Argo CD is set up right.",
        "status": "Say what each app waits for, and why.",
        "proxy": "Rewrite whatever Argo CD's repo server renders, with no app changed.",
        "controller": "Open gates, and bound every wait that the rewrite adds.",
        "migrate": "Turn a native Application into one that uses the plugin.",
        "parameters": "Print the plugin's parameters, as Argo CD asks for them.",
    },
}

SUMMARIES = {name: summary for group in GROUPS.values() for name, summary in group.items()}


def exec_posix_cmp_if_meant(argv: list[str]) -> None:
    """Become the system's `cmp` if the arguments are files to compare. Our name hides it, and scripts need it."""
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
