"""Brings a source's `$values` files to where the plugin can read them, as a plugin never sees another source.

They become a path from the repository's root, inline values, or the values.yaml of a wrapper chart.
"""

import re
import textwrap
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import Application, ApplicationSource
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.source.build import BuildEnvironment
from cmp.source.helm.values import value_files
from cmp.source.parameters import ParameterValues
from cmp.source.repositories import Repositories, normalize_url
from cmp.source.request import RenderRequest
from cmp.source.workspace import NO_WORKSPACE, real_path
from cmp.yamltext.emitter import dump
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import Malformed, load_one

VALUE_FILES = "helm.valueFiles"
VALUES = "helm.values"
_KEYED = ("helm.parameters", "helm.stringParameters")


class RefValues(NamedTuple):
    """The values that a source's `$ref` files and its inline values make together, and its other parameters."""

    parameters: ParameterValues
    values: str
    names: list[str]
    ref_source: ApplicationSource


def _ref_source_of(name: str, app: Application) -> ApplicationSource | None:
    first = name.partition("/")[0]
    return next((source for source in app.sources if source.ref and first == f"${source.ref}"), None)


def without_own_refs(parameters: ParameterValues, source: ApplicationSource, app: Application) -> ParameterValues:
    """Turn each `$ref` to the source's own repository and revision into a path from the root."""

    def direct(name: str) -> str:
        ref_source = _ref_source_of(name, app)
        is_own = ref_source and not (source.chart or source.tag_prefix) and _address(ref_source) == _address(source)
        return "/" + name.partition("/")[2] if is_own else name

    changed = dict(parameters)
    if VALUE_FILES in parameters:
        changed[VALUE_FILES] = list(map(direct, parameters[VALUE_FILES]))
    if files := parameters.get("helm.fileParameters"):
        changed["helm.fileParameters"] = {key: direct(name) for key, name in files.items()}
        if any(_ref_source_of(name, app) for name in changed["helm.fileParameters"].values()):
            raise StewardError("a file parameter comes from another source; put its content into helm.values first")
    return changed


def read_ref_values(parameters: ParameterValues, app: Application, repositories: Repositories) -> RefValues | None:
    """Read and merge the values files that come from other sources. None if there are none."""
    listed = parameters.get(VALUE_FILES, [])
    ref_sources = {name: ref_source for name in listed if (ref_source := _ref_source_of(name, app))}
    if not ref_sources:
        return None
    names, own = list(ref_sources), [name for name in listed if name not in ref_sources]
    if any(
        "{{" in text
        for name, ref_source in ref_sources.items()
        for text in (name, ref_source.repo_url, ref_source.revision)
    ):
        raise StewardError(
            f"{names[0]} differs for each generated app, so it cannot be copied, and a plugin never sees other "
            "sources. Make a wrapper chart with the chart as its dependency, and keep the values files beside it"
        )
    if listed[: len(own)] != own:
        raise StewardError(f"{own[-1]} is listed after {names[0]}, which would then override it; list it first")
    roots = {f"${each.ref}": repositories.locate(each.repo_url, each.revision).root for each in ref_sources.values()}
    build = BuildEnvironment(app.ref, app.destination_namespace)
    request = RenderRequest(
        NO_WORKSPACE, build, {**parameters, VALUE_FILES: names}, references={n: r.absolute for n, r in roots.items()}
    )
    texts = {str(path): to_utf8(read_bytes(Path(path)), str(path)).decode() for path in value_files(request)}
    if inline := parameters.get(VALUES):
        texts[VALUES] = inline
    rest = {name: value for name, value in {**parameters, VALUE_FILES: own}.items() if value and name != VALUES}
    return RefValues(rest, _joined(texts), names, ref_sources[names[-1]])


def _address(source: ApplicationSource) -> tuple[str, str]:
    return normalize_url(source.repo_url), source.revision or "HEAD"


def _joined(texts: Mapping[str, str]) -> str:
    """The values files as one text. A single file is kept as written, with its comments."""
    if len(texts) == 1:
        return next(iter(texts.values())).replace("\r\n", "\n")
    values: Any = reduce(_merged, (load_one(text.encode(), name) or {} for name, text in texts.items()), {})
    return dump(values).decode() if values else ""


def _merged(weaker: Any, stronger: Any) -> Any:
    """Merge values as Helm merges files: a null stays, to remove the chart's default later."""
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    return {**weaker, **{key: _merged(weaker.get(key), value) for key, value in stronger.items()}}


class WrapperChart(NamedTuple):
    """A chart in Git that holds the values and depends on the original. `address` points a source at it."""

    folder: Path
    files: dict[str, bytes]
    address: dict[str, str]
    parameters: ParameterValues


def wrap(source: ApplicationSource, referenced: RefValues, folder: Path, repositories: Repositories) -> WrapperChart:
    parameters, ref_source, folder = referenced.parameters, referenced.ref_source, real_path(folder)
    root = repositories.local(ref_source.repo_url)
    if not source.chart:
        raise StewardError("only a chart from a chart repository can be wrapped; use --inline-values")
    if own := [name for name in (VALUE_FILES, "helm.fileParameters") if name in parameters]:
        raise StewardError(f"{own[0]} names a file inside the chart, which a wrapper cannot read; use --inline-values")
    if root is None or not folder.is_relative_to(root) or folder == root:
        raise StewardError(
            f"--wrapper must be a folder inside the checkout of ${ref_source.ref}, where Argo CD will read it"
        )
    dependency = {"name": source.chart, "version": source.revision, "repository": source.chart_repository}
    chart = {"apiVersion": "v2", "name": f"{source.chart}-wrapper", "version": "0.1.0", "dependencies": [dependency]}
    keyed = {
        name: {f"{source.chart}.{k}": v for k, v in parameters[name].items()} for name in _KEYED if name in parameters
    }
    address = {
        "repoURL": ref_source.repo_url,
        "path": folder.relative_to(root).as_posix(),
        "targetRevision": ref_source.revision or "HEAD",
    }
    files = {"Chart.yaml": dump(chart), "values.yaml": _nested(source.chart, referenced.values)}
    return WrapperChart(folder, files, address, {**parameters, **keyed})


def _nested(chart: str, values: str) -> bytes:
    """The values under the dependency's name. Indenting the text, where that is safe, keeps its comments."""
    expected: Any = {chart: load_one(values.encode(), "the values") or {}}
    text = f"{chart}:\n{textwrap.indent(re.sub(r'(?m)^--- *$', '', values), '  ')}".encode()
    try:
        return text if load_one(text, "") == expected else dump(expected)
    except Malformed:
        return dump(expected)
