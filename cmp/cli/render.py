"""`cmp render`, which is also what the sidecar runs."""

from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, policy_option
from cmp.cli.source_options import render_from_options, source_options
from cmp.clients.files import write_stdout
from cmp.kube.manifests import write_manifests
from cmp.rewrite.run import rewrite_rendered

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(
    epilog=examples(
        "cmp render --app shop --explain",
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
    At the root of a repository, --app alone finds that Application, however it is generated.
    """
    if options["only"] and (options["explain"] or options["diff"]):
        raise click.UsageError("--only prints manifests, so it cannot go with --explain or --diff")
    rewrite = rewrite_rendered(
        render_from_options(path, options | {"policy_file": policy_file}), policy_file, offline=options["offline"]
    )
    wanted = {name: options[name] for name in ("report", "explain", "diff", "output_dir", "only") if options[name]}
    output: bytes | str
    if wanted:
        from cmp.commands.render import write_output  # the sidecar asks for none of these

        output = write_output(rewrite, **wanted)
    else:
        output = write_manifests(rewrite.resources)
    if rewrite.findings and not options["explain"]:
        from cmp.output.text import finding_line

        click.echo("\n".join(map(finding_line, rewrite.findings)), err=True)
    write_stdout(output)
    return 0
