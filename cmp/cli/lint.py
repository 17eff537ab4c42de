"""`cmp lint`."""

from pathlib import Path
from typing import Any

import click

from cmp.cli.options import examples
from cmp.cli.review_options import helm_flags, policy_for, print_review, review_options
from cmp.clients.files import read_bytes
from cmp.review.conformance import review_conformance
from cmp.yamltext.encoding import to_utf8


@click.command(epilog=examples("cmp lint config/crd", "cmp lint crds --base git:main:crds --format sarif"))
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--base", metavar="OLD", help="Report only violations that OLD does not have. Takes what `cmp diff` does."
)
@click.option(
    "--licence-header",
    "--license-header",
    "header_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Require each file to open with this file's text. Default: the policy's lint.licenceHeader.",
)
@review_options
def command(paths: tuple[str, ...], base: str | None, header_file: Path | None, **options: Any) -> int:
    """Check CRDs against API conventions.

    PATH is a file, a directory, a chart, a kustomization, git:REF:PATH, or - for stdin.
    """
    policy = policy_for(paths[0], options)
    header = policy.licence_header
    if header_file:
        header = to_utf8(read_bytes(header_file), str(header_file)).decode(errors="replace")
    review = review_conformance(paths, base, header, options["context"], helm_flags(options))
    return print_review(review, policy, options, title=f"CRD conventions in {', '.join(paths)}", exact_lines=True)
