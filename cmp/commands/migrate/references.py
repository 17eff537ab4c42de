"""A plugin never sees another source, so `$values` files must come to it some other way."""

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
from cmp.source.workspace import NO_WORKSPACE
from cmp.yamltext.emitter import dump
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_one

VALUE_FILES = "helm.valueFiles"
VALUES = "helm.values"


class Borrowed(NamedTuple):
    """A source's settings without its `$ref` files, and the values that those files and its inline values make."""

    settings: ParameterValues
    values: str
    names: list[str]
    lender: ApplicationSource


def lender_of(name: str, app: Application) -> ApplicationSource | None:
    first = name.partition("/")[0]
    return next((source for source in app.sources if source.ref and first == f"${source.ref}"), None)


def with_own_files(settings: ParameterValues, source: ApplicationSource, app: Application) -> ParameterValues:
    """A file in the source's own repository and revision needs no reference: a path from the root reaches it."""

    def direct(name: str) -> str:
        lender = lender_of(name, app)
        is_own = lender and not source.chart and _address(lender) == _address(source)
        return "/" + name.partition("/")[2] if is_own else name

    changed = dict(settings)
    if VALUE_FILES in settings:
        changed[VALUE_FILES] = list(map(direct, settings[VALUE_FILES]))
    if files := settings.get("helm.fileParameters"):
        changed["helm.fileParameters"] = {key: direct(name) for key, name in files.items()}
        if any(lender_of(name, app) for name in changed["helm.fileParameters"].values()):
            raise StewardError("a file parameter comes from another source; put its content into helm.values first")
    return changed


def borrow(settings: ParameterValues, app: Application, repositories: Repositories) -> Borrowed | None:
    listed = settings.get(VALUE_FILES, [])
    lenders = {name: lender for name in listed if (lender := lender_of(name, app))}
    if not lenders:
        return None
    names, own = list(lenders), [name for name in listed if name not in lenders]
    if any("{{" in text for name, lender in lenders.items() for text in (name, lender.repo_url, lender.revision)):
        raise StewardError(
            f"{names[0]} differs for each generated app, so it cannot be copied, and a plugin never sees other "
            "sources. Make a wrapper chart with the chart as its dependency, and keep the values files beside it"
        )
    if listed[: len(own)] != own:
        raise StewardError(f"{own[-1]} is listed after {names[0]}, which would then override it; list it first")
    roots = {f"${each.ref}": repositories.locate(each.repo_url, each.revision).root for each in lenders.values()}
    build = BuildEnvironment(app.ref, app.destination_namespace)
    job = RenderRequest(
        NO_WORKSPACE, build, {**settings, VALUE_FILES: names}, references={n: r.absolute for n, r in roots.items()}
    )
    texts = {str(path): to_utf8(read_bytes(Path(path)), str(path)).decode() for path in value_files(job)}
    if inline := settings.get(VALUES):
        texts[VALUES] = inline
    rest = {name: value for name, value in {**settings, VALUE_FILES: own}.items() if value and name != VALUES}
    return Borrowed(rest, _joined(texts), names, lenders[names[-1]])


def _address(source: ApplicationSource) -> tuple[str, str]:
    return normalize_url(source.repo_url), source.revision or "HEAD"


def _joined(texts: Mapping[str, str]) -> str:
    """A single file keeps its text, and so its comments."""
    if len(texts) == 1:
        return next(iter(texts.values())).replace("\r\n", "\n")
    values: Any = reduce(_merged, (load_one(text.encode(), name) or {} for name, text in texts.items()), {})
    return dump(values).decode() if values else ""


def _merged(weaker: Any, stronger: Any) -> Any:
    """As Helm merges files: a null stays, to remove the chart's default later."""
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    return {**weaker, **{key: _merged(weaker.get(key), value) for key, value in stronger.items()}}
