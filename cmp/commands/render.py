"""What `cmp render` prints and writes when it is asked for more than the manifests."""

import json
import sys
from pathlib import Path

import click

from cmp.clients.files import write_atomic
from cmp.kube.manifests import write_manifests
from cmp.output.split import FILE_NAMES, split
from cmp.rewrite.result import Rewrite


def write_output(
    rewrite: Rewrite,
    *,
    report: Path | None = None,
    explain: bool = False,
    diff: bool = False,
    output_dir: Path | None = None,
    only: str | None = None,
) -> bytes | str:
    """Write the files that the options ask for, and return what goes to stdout."""
    output: bytes | str = b""
    if explain or diff:
        output = _views(rewrite, explain, diff)
    elif not output_dir:
        output = write_manifests(split(rewrite)[only] if only else rewrite.resources)
    if report:
        from cmp.output.report import report_json

        write_atomic(report, json.dumps(report_json(rewrite), indent=2) + "\n")
    if output_dir:
        _write_stages(rewrite, output_dir, only)
    return output


def _views(rewrite: Rewrite, explain: bool, diff: bool) -> str:
    from cmp.output.edits import edits_text
    from cmp.output.text import wants_colour
    from cmp.output.timeline import timeline_text

    colour = sys.stdout is not None and wants_colour(sys.stdout)
    return "\n".join(view(rewrite, colour) for view, is_on in ((timeline_text, explain), (edits_text, diff)) if is_on)


def _write_stages(rewrite: Rewrite, folder: Path, only: str | None) -> None:
    """Write a file for each stage. That of an empty stage is removed, as kubectl refuses a file with no objects."""
    for stage, resources in split(rewrite).items():
        path = folder / FILE_NAMES[stage]
        if only not in (None, stage):
            continue
        if resources:
            has_secrets = any(resource.kind == "Secret" for resource in resources)
            write_atomic(path, write_manifests(resources), 0o600 if has_secrets else None)
            click.echo(f"wrote {path} ({len(resources)} objects)", err=True)
        else:
            path.unlink(missing_ok=True)
