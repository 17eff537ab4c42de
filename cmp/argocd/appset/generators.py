"""The generators that can be evaluated without a cluster or a hosting service."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.appset.git import Tree, git_rows
from cmp.argocd.appset.parameters import Row, flatten, normalize, overlay, selects
from cmp.argocd.appset.templates import Dialect, fill
from cmp.argocd.clusters import IN_CLUSTER, ArgoCluster
from cmp.errors import StewardError
from cmp.kube.fields import mappings, strings
from cmp.yamltext.loader import load_one

MAX_ROWS = 10_000

Spec = Mapping[str, Any]


class Inputs(NamedTuple):
    dialect: Dialect
    nested: bool  # goTemplate: parameters are structures, not dotted names
    tree: Callable[[str, str], Tree]  # by repository URL and revision
    clusters: Sequence[ArgoCluster] | None  # None when nothing says which clusters exist


def kind_of(generator: Spec) -> str:
    kinds = [key for key, value in generator.items() if key != "selector" and value is not None]
    if len(kinds) != 1 or not isinstance(generator[kinds[0]], dict):
        raise StewardError(f"a generator must have exactly one kind, not {', '.join(kinds) or 'none'}")
    return kinds[0]


def generate(generator: Spec, inputs: Inputs, outer: Row | None = None) -> list[Row]:
    """`outer` is the row of a matrix's first generator, which the second one's `values` may name."""
    kind = kind_of(generator)
    if kind not in _GENERATORS:
        raise StewardError(
            f"the {kind} generator cannot be evaluated from Git. Save the output of `argocd appset generate` "
            "to a file and name that with --root"
        )
    rows = _GENERATORS[kind](generator[kind], inputs, outer or {})
    selector = generator.get("selector")
    return [row for row in rows if selects(selector, flatten(row))] if selector else rows


def _list(spec: Spec, inputs: Inputs, _outer: Row) -> list[Row]:
    rows = list(mappings(spec.get("elements")))
    if rows != (spec.get("elements") or []):
        raise StewardError("every element of a list generator must be a mapping")
    if not inputs.nested:
        rows = [_flat_element(row) for row in rows]
    if spec.get("elementsYaml"):
        more = load_one(str(spec["elementsYaml"]).encode(), "elementsYaml") or []
        if not isinstance(more, list) or not all(isinstance(item, dict) for item in more):
            raise StewardError("elementsYaml must be a list of mappings")
        rows += more
    return rows


def _flat_element(element: Row) -> Row:
    row = {key: value for key, value in element.items() if key != "template"}
    if isinstance(row.get("values"), dict):
        row |= {f"values.{key}": value for key, value in row.pop("values").items()}
    for key, value in row.items():
        if not isinstance(value, str):
            raise StewardError(f"the list element's `{key}` must be a string: quote it, or set goTemplate: true")
    return row


def _git(spec: Spec, inputs: Inputs, outer: Row) -> list[Row]:
    tree = inputs.tree(str(spec.get("repoURL") or ""), str(spec.get("revision") or "HEAD"))
    return _with_values(git_rows(spec, tree, inputs.nested), spec, inputs, outer)


def _clusters(spec: Spec, inputs: Inputs, outer: Row) -> list[Row]:
    if inputs.clusters is None:
        raise StewardError("the clusters generator needs the list of clusters: pass --clusters FILE")
    selector = spec.get("selector")
    chosen = [cluster for cluster in inputs.clusters if selects(selector, cluster.labels)]
    narrows = isinstance(selector, dict) and any(selector.values())
    # The local cluster needs no Secret, and so has no labels for a selector to match.
    if not narrows and all(cluster.server != IN_CLUSTER.server for cluster in chosen):
        chosen.append(IN_CLUSTER)
    rows = _with_values([_cluster_row(cluster, inputs.nested) for cluster in chosen], spec, inputs, outer)
    return [{"clusters": rows}] if spec.get("flatList") else rows


def _cluster_row(cluster: ArgoCluster, nested: bool) -> Row:
    row = {
        "name": cluster.name,
        "nameNormalized": normalize(cluster.name),
        "server": cluster.server,
        "project": cluster.project,
        "metadata": {"labels": dict(cluster.labels), "annotations": dict(cluster.annotations)},
    }
    return row if nested else flatten(row)


def _with_values(rows: list[Row], spec: Spec, inputs: Inputs, outer: Row) -> list[Row]:
    if not spec.get("values"):
        return rows
    filled = fill({"values": spec["values"]}, [{**row, **outer} for row in rows], inputs.dialect)
    return [{**row, **(added if inputs.nested else flatten(added))} for row, added in zip(rows, filled, strict=True)]


def _matrix(spec: Spec, inputs: Inputs, outer: Row) -> list[Row]:
    children = list(mappings(spec.get("generators")))
    if len(children) != 2:
        raise StewardError(f"a matrix generator takes exactly two generators, not {len(children)}")
    firsts = generate(children[0], inputs, outer)
    kind = kind_of(children[1])
    # `values` are filled later, when the second generator's own parameters are known too.
    late = {key: value for key, value in children[1][kind].items() if key == "values"}
    early = {key: value for key, value in children[1][kind].items() if key not in ("values", "template")}
    rows: list[Row] = []
    for first, filled in zip(firsts, fill(early, firsts, inputs.dialect), strict=True):
        seconds = generate({**children[1], kind: {**filled, **late}}, inputs, {**outer, **first})
        rows += [overlay(second, first) if inputs.nested else _combine(first, second) for second in seconds]
        if len(rows) > MAX_ROWS:
            raise StewardError(f"the matrix generator gives more than {MAX_ROWS} Applications")
    return rows


def _combine(first: Row, second: Row) -> Row:
    for key in sorted(first.keys() & second.keys()):
        if first[key] != second[key]:
            raise StewardError(f"both sides of a matrix set `{key}`, differently: rename one, or set pathParamPrefix")
    return {**first, **second}


def _merge(spec: Spec, inputs: Inputs, outer: Row) -> list[Row]:
    children = list(mappings(spec.get("generators")))
    keys = strings(spec, "mergeKeys")
    if len(children) < 2 or not keys:
        raise StewardError("a merge generator needs mergeKeys and at least two generators")
    base, *others = [_by_key(generate(child, inputs, outer), keys) for child in children]
    for other in others:
        base = {key: overlay(row, other.get(key, {})) for key, row in base.items()}
    return list(base.values())


def _by_key(rows: list[Row], keys: list[str]) -> dict[str, Row]:
    indexed: dict[str, Row] = {}
    for row in rows:
        key = json.dumps({name: row.get(name) for name in keys}, sort_keys=True)
        if key in indexed:
            raise StewardError(f"two rows of a merge generator have the same mergeKeys: {key}")
        indexed[key] = row
    return indexed


_GENERATORS: dict[str, Callable[[Spec, Inputs, Row], list[Row]]] = {
    "list": _list,
    "git": _git,
    "clusters": _clusters,
    "matrix": _matrix,
    "merge": _merge,
}
