"""`cmp plan`: say what a render needs from its cluster."""

import json
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples, format_option, policy_option
from cmp.cli.source_options import render_from_options, source_options
from cmp.clients.files import write_atomic, write_stdout
from cmp.commands.plan.build import build_plan
from cmp.findings import exit_status
from cmp.output.text import finding_line
from cmp.rewrite.run import rewrite_rendered
from cmp.yamltext.emitter import dump

# A plan is no Kubernetes object. Saved beside an app's manifests, it would fail that app's sync.
_HEADER = b"# Written by `cmp plan`; check it with `cmp verify`. +argocd:skip-file-rendering\n"


@click.command(
    epilog=examples(
        "cmp plan ./chart --app calico --namespace tigera-operator -o plan.yaml", "cmp plan - --format json"
    )
)
@click.argument("path", required=False)
@source_options
@policy_option
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the plan to this file.")
@format_option("text", "yaml", "json")
def command(path: str | None, policy_file: Path | None, output: Path | None, output_format: str, **options: Any) -> int:
    """Say what must exist in a cluster before the render of PATH applies, and who provides it.

    PATH is whatever `cmp render` takes. The text format is YAML. No cluster is contacted.
    """
    rendered = render_from_options(path, options)
    rewrite = rewrite_rendered(rendered, policy_file, offline=options["offline"])
    plan = build_plan(rendered.resources, rewrite, rendered.namespace)
    stored = {**plan.to_json(), "findings": [finding.to_json() for finding in rewrite.findings]}
    data = json.dumps(stored, indent=2).encode() + b"\n" if output_format == "json" else _HEADER + dump(stored)
    if output and str(output) != "-":
        write_atomic(output, data)
    else:
        write_stdout(data)
    for finding in rewrite.findings:
        if finding.severity != "info":
            click.echo(finding_line(finding), err=True)
    return exit_status(rewrite.findings)
