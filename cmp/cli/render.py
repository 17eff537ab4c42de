"""`cmp render`, which is also what the sidecar runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cmp.cli.options import examples, policy_option
from cmp.cli.source_options import render_from_options, source_options
from cmp.clients.files import write_atomic, write_stdout
from cmp.kube.manifests import write_manifests
from cmp.rewrite.result import Rewrite
from cmp.rewrite.run import rewrite_rendered

if TYPE_CHECKING:
    from collections.abc import Callable

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(
    epilog=examples(
        "cmp render ./chart --app calico --namespace tigera-operator --explain",
        "helm template loki grafana/loki --include-crds | cmp render - --app loki --diff",
        "cmp render --application apps/calico.yaml --output-dir out",
    )
)
@click.argument("path", required=False)
@source_options
@policy_option
@click.option("--report", type=_FILE, help="Also write the CRDs, edits and findings to this file, as JSON.")
@click.option("--explain", is_flag=True, help="Print the waves and the reason for each move, in place of manifests.")
@click.option("--diff", is_flag=True, help="Print only the edits, in place of manifests.")
@click.option(
    "--output-dir", type=click.Path(file_okay=False, path_type=Path), help="Write one file for each stage, for kubectl."
)
@click.option("--only", type=click.Choice(["crds", "bootstrap", "main"]), help="Print one stage, for kubectl.")
def command(path: str | None, policy_file: Path | None, **options: Any) -> int:
    """Render PATH, order it and strip the CRDs that it does not own.

    PATH is a Helm chart, a kustomization, a directory, a file, or - for stdin. The default is the current directory.
    """
    if options["only"] and (options["explain"] or options["diff"]):
        raise click.UsageError("--only prints manifests, so it cannot go with --explain or --diff")
    rewrite = rewrite_rendered(render_from_options(path, options), policy_file, offline=options["offline"])
    output = _output(rewrite, options)
    if options["report"]:
        _write_report(rewrite, options["report"])
    if options["output_dir"]:
        _write_stages(rewrite, options["output_dir"], options["only"])
    if rewrite.findings and not options["explain"]:
        from cmp.output.text import finding_line

        click.echo("\n".join(map(finding_line, rewrite.findings)), err=True)
    write_stdout(output)
    return 0


def _output(rewrite: Rewrite, options: dict[str, Any]) -> bytes | str:
    if options["explain"] or options["diff"]:
        from cmp.output.edits import edits_text
        from cmp.output.text import wants_colour
        from cmp.output.timeline import timeline_text

        views: dict[str, Callable[[Rewrite, bool], str]] = {"explain": timeline_text, "diff": edits_text}
        colour = sys.stdout is not None and wants_colour(sys.stdout)
        return "\n".join(view(rewrite, colour) for name, view in views.items() if options[name])
    if options["output_dir"]:
        return b""
    if options["only"]:
        from cmp.output.split import split

        return write_manifests(split(rewrite)[options["only"]])
    return write_manifests(rewrite.resources)


def _write_report(rewrite: Rewrite, path: Path) -> None:
    import json

    from cmp.output.report import report_json

    write_atomic(path, json.dumps(report_json(rewrite), indent=2) + "\n")


def _write_stages(rewrite: Rewrite, folder: Path, only: str | None) -> None:
    """A stage with no objects has no file, not even one from an earlier run: kubectl refuses an empty one."""
    from cmp.output.split import FILE_NAMES, split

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
