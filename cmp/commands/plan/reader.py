"""Reads a plan, ours or helm-expt's, as YAML or JSON.

Other tools add fields of their own, so unknown keys are passed over. A key that nearly spells one of the lists is
refused all the same: the items under it would go unchecked without a word.
"""

from difflib import get_close_matches
from typing import Any, NoReturn

from cmp.commands.plan import model
from cmp.commands.plan.model import Plan, Provider, Requirement
from cmp.errors import StewardError
from cmp.yamltext.loader import load_all

_LISTS = (model.BEFORE_APPLY, model.BEFORE_OBSERVE, model.MUST_OBSERVE)
_TYPE_NAMES: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


class _Node:
    """A value with the path that leads to it, so that every refusal names the place."""

    def __init__(self, value: Any, origin: str, path: str = "") -> None:
        self.value, self.origin, self.path = value, origin, path

    def __getitem__(self, key: str) -> "_Node":
        return _Node(self.mapping().get(key), self.origin, f"{self.path}.{key}".lstrip("."))

    def mapping(self) -> dict[str, Any]:
        return dict(self._typed(dict))

    def entries(self) -> list["_Node"]:
        return [_Node(item, self.origin, f"{self.path}[{index}]") for index, item in enumerate(self._typed(list))]

    def text(self) -> str:
        return str(self._typed(str))

    def required_text(self) -> str:
        return self.text() or self.refuse("is missing")

    def texts(self) -> tuple[str, ...]:
        return tuple(entry.required_text() for entry in self.entries())

    def refuse(self, problem: str) -> NoReturn:
        raise StewardError(f"{self.origin}: {self.path} {problem}")

    def _typed(self, expected: type) -> Any:
        if self.value is None:
            return expected()
        if not isinstance(self.value, expected):
            self.refuse(f"must be {_TYPE_NAMES[expected]}")
        return self.value


def read_plan(data: bytes, origin: str, base: str | None = None) -> Plan:
    root = _Node(_the_plan(data, origin), origin)
    _check_version(root)
    spec, metadata = root["spec"], root["metadata"]
    base = _choose_base(spec["bases"], base)
    lists = spec["bases"][base]
    _check_spelling(lists)
    return Plan(
        name=metadata["name"].text(),
        app=metadata["app"].text(),
        namespace=metadata["destinationNamespace"].text(),
        api_version=root["apiVersion"].text(),
        summary=spec["summary"].text(),
        inputs={name: spec["inputs"][name].text() for name in spec["inputs"].mapping()},
        base=base,
        requirements=tuple(
            _requirement(entry, section)
            for section in (model.BEFORE_APPLY, model.BEFORE_OBSERVE)
            for entry in lists[section].entries()
        ),
        must_observe=lists[model.MUST_OBSERVE].texts(),
        not_proven_by=spec["notProvenBy"].texts() + lists["notProvenBy"].texts(),
    )


def _the_plan(data: bytes, origin: str) -> dict[str, Any]:
    resources = [item for item in load_all(data, origin) if item is not None]
    if len(resources) != 1 or not isinstance(resources[0], dict) or resources[0].get("kind") != model.KIND:
        raise StewardError(f"{origin} is no plan: expected one document of kind {model.KIND}. `cmp plan` writes one")
    return resources[0]


def _check_version(root: _Node) -> None:
    api_version, schema = root["apiVersion"].text(), root["schemaVersion"].value
    if api_version.startswith("crd-steward/") and api_version != model.API_VERSION:
        root["apiVersion"].refuse(f"is {api_version}, and this release reads {model.API_VERSION}. Upgrade crd-steward")
    if schema not in (None, model.SCHEMA_VERSION):
        root["schemaVersion"].refuse(
            f"is {schema!r}, and this release reads {model.SCHEMA_VERSION}. Upgrade crd-steward"
        )


def _choose_base(bases: _Node, wanted: str | None) -> str:
    names = list(bases.mapping())
    if not names:
        bases.refuse("is missing or empty")
    chosen = wanted or (names[0] if len(names) == 1 else model.DEFAULT_BASE)
    if chosen not in names:
        bases.refuse(f"has no base {chosen!r}. Give --base one of: {', '.join(map(str, names))}")
    return chosen


def _check_spelling(lists: _Node) -> None:
    for key in lists.mapping():
        if key not in _LISTS and (near := get_close_matches(str(key), _LISTS, n=1, cutoff=0.9)):
            lists[key].refuse(f"is an unknown key. Did you mean {near[0]}?")


def _requirement(entry: _Node, section: str) -> Requirement:
    provider, serves = entry["providedBy"], entry["serves"]
    return Requirement(
        section=section,
        kind=entry["kind"].required_text(),
        name=entry["name"].required_text(),
        namespace=entry["namespace"].text() or model.CLUSTER_SCOPE,
        status=entry["status"].text() or model.PREREQUISITE,
        purpose=entry["purpose"].text(),
        provider=Provider(provider["type"].text() or model.UNKNOWN.type, provider["name"].text()),
        api_version=entry["apiVersion"].text(),
        group=serves["group"].text(),
        served_kind=serves["kind"].text(),
        versions=serves["versions"].texts(),
    )
