"""Whether a namespace's ResourceQuotas and LimitRanges leave room for one more Job."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from cmp.kube.compare import quantity
from cmp.kube.fields import dig, mapping, mappings, strings

LIMIT_KINDS = ("LimitRange", "ResourceQuota")
_COMPUTE = ("cpu", "memory")


class Limit(NamedTuple):
    """A ResourceQuota or a LimitRange."""

    kind: str
    namespace: str
    name: str
    spec: Mapping[str, Any]


class Pods(NamedTuple):
    """Some equal pods, with the `resources` of each of their containers."""

    replicas: int
    resources: Sequence[Mapping[str, Any]]


def refusal(limit: Limit, container: Mapping[str, Any], running: Iterable[Pods]) -> str:
    """Why it would refuse a Job with one container of these `resources`, beside the pods that are running; or "".

    >>> one = Pods(1, [{"requests": {"cpu": "990m"}}])
    >>> refusal(Limit("ResourceQuota", "shop", "all", {"hard": {"cpu": 1}}), {"requests": {"cpu": "20m"}}, [one])
    'ResourceQuota shop/all leaves too little cpu'
    """
    found = (
        _out_of_range(limit.spec, container) if limit.kind == "LimitRange" else _full(limit.spec, container, running)
    )
    with contextlib.suppress(ValueError, ArithmeticError):  # the API server refuses such an object itself
        if why := next(found, ""):
            return f"{limit.kind} {limit.namespace}/{limit.name} {why}"
    return ""


def _full(spec: Mapping[str, Any], container: Mapping[str, Any], running: Iterable[Pods]) -> Iterator[str]:
    if spec.get("scopeSelector") or {*strings(spec, "scopes")} - {"NotBestEffort", "NotTerminating"}:
        return
    pods = [*running, Pods(1, [container])]
    for name, hard in mapping(spec, "hard").items():
        side, _, resource = name.rpartition(".")
        if name in ("pods", "count/pods"):
            wanted = Decimal(sum(each.replicas for each in pods))
        elif resource in _COMPUTE and side in ("", "requests", "limits"):
            amounts = ((each.replicas, _amount(it, side, resource)) for each in pods for it in each.resources)
            wanted = sum((replicas * amount for replicas, amount in amounts), Decimal())
        else:
            wanted = Decimal(name in ("count/jobs.batch", "count/serviceaccounts"))
        if wanted > quantity(hard):
            yield f"leaves too little {name}"


def _out_of_range(spec: Mapping[str, Any], container: Mapping[str, Any]) -> Iterator[str]:
    for item in (each for each in mappings(spec, "limits") if each.get("type") in ("Container", "Pod")):
        for name in _COMPUTE:
            request, limit = _amount(container, "requests", name), _amount(container, "limits", name)
            least, most, ratio = (dig(item, bound, name) for bound in ("min", "max", "maxLimitRequestRatio"))
            if (
                (least and request < quantity(least))
                or (most and limit > quantity(most))
                or (ratio and limit > request * quantity(ratio))
            ):
                yield f"does not allow its {name}"


def _amount(resources: Mapping[str, Any], side: str, name: str) -> Decimal:
    """A request defaults to the limit."""
    return quantity(dig(resources, side or "requests", name) or dig(resources, "limits", name) or 0)
