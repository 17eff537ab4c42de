"""Runs helm, kustomize and the Jsonnet worker."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from cmp.clients.process import ProcessError, run
from cmp.source.request import RenderRequest

NOISE = re.compile(r"found symbolic link in path|^Use --debug flag|^\s*$|^# Warning: .* is deprecated")


def run_program(
    request: RenderRequest, args: Sequence[str], cwd: Path, env: Mapping[str, str], doing: str, stdin: bytes = b""
) -> bytes:
    """Run a program within the request's deadline, and return its stdout. Its error shows no secret."""
    try:
        done = run(args, cwd=cwd, env=env, stdin=stdin, timeout=request.deadline.remaining(doing), check=False)
    except ProcessError:
        if not request.deadline.left:
            raise request.deadline.error(doing) from None
        raise
    if not done.status:
        return done.stdout
    from cmp.source.redaction import without_secrets

    reason = "\n".join(line for line in done.stderr.splitlines() if not NOISE.search(line)).removeprefix("Error: ")
    reason = without_secrets(reason, request) or f"it exited with status {done.status} and said nothing"
    command = " ".join([Path(args[0]).name, *takewhile(str.isalpha, args[1:3])])
    raise ProcessError(f"{command} failed while {doing}: {reason}", done.status, done.stderr)


def tool_versions() -> dict[str, str]:
    """The version that helm and kustomize each report, or "" for one that does not run."""
    versions = {}
    for tool, *args in (("helm", "version", "--short"), ("kustomize", "version")):
        try:
            versions[tool] = run([tool, *args], timeout=60).stdout.decode(errors="replace").strip()
        except ProcessError:
            versions[tool] = ""
    return versions
