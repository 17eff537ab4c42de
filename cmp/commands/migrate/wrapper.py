"""A chart in Git whose one dependency is the chart that an Application pulled, with the values beside it."""

import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import ApplicationSource
from cmp.commands.migrate.references import VALUE_FILES, Borrowed
from cmp.errors import StewardError
from cmp.source.parameters import ParameterValues
from cmp.source.repositories import Repositories
from cmp.source.workspace import real_path
from cmp.yamltext.emitter import dump
from cmp.yamltext.loader import Malformed, load_one

_KEYED = ("helm.parameters", "helm.stringParameters")


class Wrapper(NamedTuple):
    """`address` is the fields that point a source at it."""

    folder: Path
    files: dict[str, bytes]
    address: dict[str, str]
    settings: ParameterValues


def wrap(source: ApplicationSource, borrowed: Borrowed, folder: Path, repositories: Repositories) -> Wrapper:
    settings, lender, folder = borrowed.settings, borrowed.lender, real_path(folder)
    root = repositories.local(lender.repo_url)
    if not source.chart:
        raise StewardError("only a chart from a chart repository can be wrapped; use --inline-values")
    if own := [name for name in (VALUE_FILES, "helm.fileParameters") if name in settings]:
        raise StewardError(f"{own[0]} names a file inside the chart, which a wrapper cannot read; use --inline-values")
    if root is None or not folder.is_relative_to(root) or folder == root:
        raise StewardError(
            f"--wrapper must be a folder inside the checkout of ${lender.ref}, where Argo CD will read it"
        )
    repository = source.repo_url if "://" in source.repo_url else f"oci://{source.repo_url}"
    dependency = {"name": source.chart, "version": source.revision, "repository": repository}
    chart = {"apiVersion": "v2", "name": f"{source.chart}-wrapper", "version": "0.1.0", "dependencies": [dependency]}
    keyed = {name: {f"{source.chart}.{k}": v for k, v in settings[name].items()} for name in _KEYED if name in settings}
    address = {
        "repoURL": lender.repo_url,
        "path": folder.relative_to(root).as_posix(),
        "targetRevision": lender.revision or "HEAD",
    }
    files = {"Chart.yaml": dump(chart), "values.yaml": _nested(source.chart, borrowed.values)}
    return Wrapper(folder, files, address, {**settings, **keyed})


def _nested(chart: str, values: str) -> bytes:
    """Indenting the text keeps its comments."""
    expected: Any = {chart: load_one(values.encode(), "the values") or {}}
    text = f"{chart}:\n{textwrap.indent(re.sub(r'(?m)^--- *$', '', values), '  ')}".encode()
    try:
        return text if load_one(text, "") == expected else dump(expected)
    except Malformed:
        return dump(expected)
