"""The generators that need no cluster and no hosting service: list, git, clusters, matrix and merge."""

import fnmatch
import json
import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.appset.templates import Dialect, Params, StringMap, as_go_prints, fill, flatten, normalize, overlay
from cmp.argocd.clusters import IN_CLUSTER, ArgoCluster
from cmp.errors import StewardError
from cmp.kube.fields import mappings, strings
from cmp.kube.selectors import check_label_selector, labels_match
from cmp.yamltext.loader import load_all, load_one

MAX_ROWS = 10_000

GeneratorSpec = Mapping[str, Any]


class GitTree(NamedTuple):
    """A repository at one revision."""

    files: Sequence[str]
    read: Callable[[str], bytes]


class GeneratorContext(NamedTuple):
    dialect: Dialect
    nested: bool  # goTemplate: parameters are structures, not dotted names
    tree: Callable[[str, str], GitTree]  # by repository URL and revision
    clusters: Sequence[ArgoCluster] | None  # None when nothing says which clusters exist


class _Unfilled(NamedTuple):
    """The `values` of a matrix's second generator, which are filled once its own parameters are known too."""

    values: Any


def kind_of(generator: GeneratorSpec) -> str:
    """The generator's one key besides `selector`, such as `git`."""
    kinds = [key for key, value in generator.items() if key != "selector" and value is not None]
    if len(kinds) != 1 or not isinstance(generator[kinds[0]], dict):
        raise StewardError(f"a generator must have exactly one kind, not {', '.join(kinds) or 'none'}")
    return kinds[0]


def generate(generator: GeneratorSpec, context: GeneratorContext, outer: Params | None = None) -> list[Params]:
    """A generator's rows. Inside a matrix, `outer` is the first generator's row, which `values` may refer to."""
    kind = kind_of(generator)
    if kind not in _GENERATORS:
        raise StewardError(
            f"the {kind} generator cannot be evaluated from Git. Save the output of `argocd appset generate` "
            "to a file and name that with --root"
        )
    rows = _GENERATORS[kind](generator[kind], context, outer or {})
    selector = _selector(generator)
    return [row for row in rows if labels_match(selector, flatten(row))] if selector else rows


def _selector(holder: GeneratorSpec) -> dict[str, Any]:
    """The label selector in `holder`, with its values as strings. Argo CD fails the generator for an invalid one."""
    if not (selector := holder.get("selector")):
        return {}
    check_label_selector(selector)
    expressions = [
        {**each, "values": [as_go_prints(value) for value in each.get("values") or []]}
        for each in mappings(selector, "matchExpressions")
    ]
    return {"matchLabels": flatten(selector.get("matchLabels") or {}), "matchExpressions": expressions}


def _list(spec: GeneratorSpec, context: GeneratorContext, _outer: Params) -> list[Params]:
    rows = list(mappings(spec.get("elements")))
    if rows != (spec.get("elements") or []):
        raise StewardError("every element of a list generator must be a mapping")
    if not context.nested:
        rows = [_flat_element(row) for row in rows]
    if spec.get("elementsYaml"):
        more = load_one(str(spec["elementsYaml"]).encode(), "elementsYaml") or []
        if not isinstance(more, list) or not all(isinstance(item, dict) for item in more):
            raise StewardError("elementsYaml must be a list of mappings")
        rows += more
    return rows


def _flat_element(element: Params) -> Params:
    row = dict(element)
    if isinstance(row.get("values"), dict):
        row |= {f"values.{key}": value for key, value in row.pop("values").items()}
    for key, value in row.items():
        if not isinstance(value, str):
            raise StewardError(f"the list element's `{key}` must be a string: quote it, or set goTemplate: true")
    return row


def _git(spec: GeneratorSpec, context: GeneratorContext, outer: Params) -> list[Params]:
    tree = context.tree(str(spec.get("repoURL") or ""), str(spec.get("revision") or "HEAD"))
    return _with_values(_git_rows(spec, tree, context.nested), spec, context, outer)


def _clusters(spec: GeneratorSpec, context: GeneratorContext, outer: Params) -> list[Params]:
    if context.clusters is None:
        raise StewardError("the clusters generator needs the list of clusters: pass --clusters FILE")
    selector = _selector(spec)
    with_secrets = {cluster.name: cluster for cluster in context.clusters if cluster.has_secret}
    chosen = [cluster for cluster in with_secrets.values() if labels_match(selector, cluster.labels)]
    # The local cluster needs no Secret, and so has no labels for a selector to match.
    if not any(selector.values()) and all(cluster.server != IN_CLUSTER.server for cluster in chosen):
        chosen.append(IN_CLUSTER)
    rows = _with_values([_cluster_row(cluster, context.nested) for cluster in chosen], spec, context, outer)
    return [{"clusters": rows}] if spec.get("flatList") else rows


def _cluster_row(cluster: ArgoCluster, nested: bool) -> Params:
    name = cluster.name
    row: Params = {
        "name": name,
        "nameNormalized": normalize(name),
        "server": cluster.server,
        "project": cluster.project,
    }
    if cluster.has_secret:
        row["metadata"] = {"labels": StringMap(cluster.labels), "annotations": StringMap(cluster.annotations)}
    return row if nested else flatten(row)


def _with_values(rows: list[Params], spec: GeneratorSpec, context: GeneratorContext, outer: Params) -> list[Params]:
    values = spec.get("values")
    values = values.values if isinstance(values, _Unfilled) else values
    if not values:
        return rows
    if not isinstance(values, dict):
        raise StewardError("a generator's values must be a mapping")
    filled = fill(values, [overlay(row, outer) for row in rows], context.dialect)
    added = ({"values": StringMap(each)} if context.nested else flatten({"values": each}) for each in filled)
    return [{**row, **more} for row, more in zip(rows, added, strict=True)]


def _with_values_unfilled(generator: GeneratorSpec) -> GeneratorSpec:
    """The generator with its `values`, and those of its children, put where `fill` does not look."""
    kind = kind_of(generator)
    spec = {key: value for key, value in generator[kind].items() if key != "template"}
    if "generators" in spec:
        spec["generators"] = [_with_values_unfilled(child) for child in mappings(spec, "generators")]
    if "values" in spec and not isinstance(spec["values"], _Unfilled):
        spec["values"] = _Unfilled(spec["values"])
    return {**generator, kind: spec}


def _matrix(spec: GeneratorSpec, context: GeneratorContext, outer: Params) -> list[Params]:
    children = list(mappings(spec.get("generators")))
    if len(children) != 2:
        raise StewardError(f"a matrix generator takes exactly two generators, not {len(children)}")
    firsts = generate(children[0], context, outer)
    rows: list[Params] = []
    for first, filled in zip(firsts, fill(_with_values_unfilled(children[1]), firsts, context.dialect), strict=True):
        seconds = generate(filled, context, overlay(outer, first))
        rows += [overlay(second, first) if context.nested else _combine(first, second) for second in seconds]
        if len(rows) > MAX_ROWS:
            raise StewardError(f"the matrix generator gives more than {MAX_ROWS} Applications")
    return rows


def _combine(first: Params, second: Params) -> Params:
    for key in sorted(first.keys() & second.keys()):
        if first[key] != second[key]:
            raise StewardError(f"both sides of a matrix set `{key}`, differently: rename one, or set pathParamPrefix")
    return {**first, **second}


def _merge(spec: GeneratorSpec, context: GeneratorContext, outer: Params) -> list[Params]:
    children = list(mappings(spec.get("generators")))
    keys = strings(spec, "mergeKeys")
    if len(children) < 2 or not keys:
        raise StewardError("a merge generator needs mergeKeys and at least two generators")
    base, *others = [_by_key(generate(child, context, outer), keys) for child in children]
    for other in others:
        base = {key: overlay(row, other.get(key, {})) for key, row in base.items()}
    return list(base.values())


def _by_key(rows: list[Params], keys: list[str]) -> dict[str, Params]:
    indexed: dict[str, Params] = {}
    for row in rows:
        key = json.dumps({name: row.get(name) for name in keys}, sort_keys=True)
        if key in indexed:
            raise StewardError(f"two rows of a merge generator have the same mergeKeys: {key}")
        indexed[key] = row
    return indexed


def _git_rows(generator: Mapping[str, Any], tree: GitTree, nested: bool) -> list[Params]:
    """A row for each matching directory, or for each object in each matching file."""
    prefix = str(generator.get("pathParamPrefix") or "")
    if generator.get("directories"):
        chosen = _choose(_directories(tree.files), generator["directories"], _matches_directory)
        return [_path_parameters(path, "", prefix, nested) for path in chosen]
    if generator.get("files"):
        return [
            {**(content if nested else flatten(content)), **_file_parameters(path, prefix, nested)}
            for path in _choose(tree.files, generator["files"], _matches_file)
            for content in _objects(tree.read(path), path)
        ]
    raise StewardError("a git generator needs `directories` or `files`")


def _directories(files: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for path in files:
        while (path := posixpath.dirname(path)) and path not in found:
            found.add(path)
    return {path for path in found if "/." not in f"/{path}"}


def _choose(paths: Sequence[str] | set[str], items: Any, matches: Callable[[str, str], bool]) -> list[str]:
    def matching(excluded: bool) -> set[str]:
        patterns = [str(item.get("path")) for item in mappings(items) if bool(item.get("exclude")) == excluded]
        return {path for pattern in patterns for path in paths if matches(pattern, path)}

    return sorted(matching(False) - matching(True))


def _matches_directory(pattern: str, path: str) -> bool:
    """Go's path.Match, in which `*` stops at a slash."""
    if pattern.count("/") != path.count("/"):
        return False
    return all(map(fnmatch.fnmatchcase, path.split("/"), pattern.replace("[^", "[!").split("/")))


def _matches_file(pattern: str, path: str) -> bool:
    """A Git pathspec, in which `*` crosses slashes and a directory stands for all that is under it."""
    pattern = posixpath.normpath(pattern)
    return fnmatch.fnmatchcase(path, pattern) or path.startswith(f"{pattern}/")


def _objects(data: bytes, path: str) -> list[Params]:
    content = next(iter(load_all(data, path)), None)
    items = content if isinstance(content, list) else [content or {}]
    if not all(isinstance(item, dict) for item in items):
        raise StewardError(f"{path} must hold a mapping or a list of mappings for the git generator")
    return items


def _file_parameters(path: str, prefix: str, nested: bool) -> Params:
    return _path_parameters(posixpath.dirname(path) or ".", posixpath.basename(path), prefix, nested)


def _path_parameters(directory: str, filename: str, prefix: str, nested: bool) -> Params:
    names = {"basename": posixpath.basename(directory), **({"filename": filename} if filename else {})}
    names |= {f"{key}Normalized": normalize(value) for key, value in names.items()}
    segments = directory.split("/")
    if nested:
        parameters = {"path": {"path": directory, "segments": segments, **names}}
        return {prefix: parameters} if prefix else parameters
    base = f"{prefix}.path" if prefix else "path"
    return {
        base: directory,
        **{f"{base}.{key}": value for key, value in names.items()},
        **{f"{base}[{index}]": segment for index, segment in enumerate(segments)},
    }


_GENERATORS: dict[str, Callable[[GeneratorSpec, GeneratorContext, Params], list[Params]]] = {
    "list": _list,
    "git": _git,
    "clusters": _clusters,
    "matrix": _matrix,
    "merge": _merge,
}
