"""A plan, which says what a render needs from its cluster and who provides each item, and how it is stored.

The layout is that of helm-expt's `TargetPrerequisitePlan`, with fields added and none changed, so one reader serves
both. Other tools add fields of their own, so unknown keys are passed over.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

import msgspec
from msgspec import Struct

from cmp.errors import StewardError
from cmp.kube.fields import mapping
from cmp.kube.resource import CRD
from cmp.yamltext.loader import load_all

T = TypeVar("T")

API_VERSION = "crd-steward/v1"
SCHEMA_VERSION = 1
KIND = "TargetPrerequisitePlan"
DEFAULT_BASE = "default"

BEFORE_APPLY = "requiredBeforeApply"
BEFORE_OBSERVE = "requiredBeforeObserve"
MUST_OBSERVE = "mustObserve"

CRD_KIND = CRD[1]
CLUSTER_SCOPE = "cluster"

# An item's `status` says when it can be expected.
PREREQUISITE = "target-prerequisite"
PROVIDED_BY_SYNC = "provided-by-sync"
CREATED_ON_REQUEST = "created-on-request"

PARITY = "The live objects equal the render, apart from declared edits and server defaults."

READY_STATES = {
    CRD_KIND: "Established",
    "Deployment": "Available",
    "StatefulSet": "ready",
    "DaemonSet": "ready",
    "Job": "Complete",
    "APIService": "Available",
}

_SECTIONS = (BEFORE_APPLY, BEFORE_OBSERVE, MUST_OBSERVE)
_TYPE_NAMES = {"object": "a mapping", "array": "a list", "str": "text"}
_VALIDATION_ERROR = re.compile(r"(?:Expected `(\w+)|Object missing required field `(\w+))?.*?(?: - at `\$(.*)`)?")


class ProvidedBy(Struct, frozen=True):
    # One of app, operator, external, argo-cd and unknown.
    type: str = "unknown"
    name: str = ""

    def __str__(self) -> str:
        return self.name if self.type in ("external", "argo-cd") else f"{self.type} {self.name}".strip()


class Serves(Struct, frozen=True):
    """The kind that a required CRD must serve, and the versions of it that the render uses."""

    group: str = ""
    kind: str = ""
    versions: tuple[str, ...] = ()


class Requirement(Struct, frozen=True, rename="camel"):
    """One object that must exist. A CRD whose name nobody knows is named `Kind.group`."""

    kind: str
    name: str
    namespace: str = CLUSTER_SCOPE
    api_version: str = ""
    status: str = PREREQUISITE
    purpose: str = ""
    provided_by: ProvidedBy = ProvidedBy()
    serves: Serves = Serves()
    # For what is no single object: the line by which a gate waits for it.
    waits_for: str = ""

    @property
    def subject(self) -> str:
        scope = [] if self.namespace in ("", CLUSTER_SCOPE) else [self.namespace]
        return "/".join([self.kind, *scope, self.name])

    @property
    def is_unnamed(self) -> bool:
        is_kind = self.name == f"{self.serves.kind}.{self.serves.group}" and not self.name.islower()
        return self.kind == CRD_KIND and is_kind


class PlanBase(Struct, frozen=True, rename="camel"):
    """The lists for one configuration of an app. Our own plans have one base, and helm-expt's may have several."""

    required_before_apply: tuple[Requirement, ...] = ()
    required_before_observe: tuple[Requirement, ...] = ()
    must_observe: tuple[str, ...] = ()
    not_proven_by: tuple[str, ...] = ()

    @property
    def requirements(self) -> list[tuple[str, Requirement]]:
        """Every item, with the name of its list."""
        sections = ((BEFORE_APPLY, self.required_before_apply), (BEFORE_OBSERVE, self.required_before_observe))
        return [(section, item) for section, items in sections for item in items]

    def statements(self) -> Iterator[str]:
        """What checking the items shows, as `mustObserve` sentences. Any other sentence there is for a person."""
        for section in dict.fromkeys(section for section, item in self.requirements if item.kind == CRD_KIND):
            yield f"Every CRD under {section} is Established and serves the versions listed for it."
        for _, item in self.requirements:
            if item.kind != CRD_KIND and item.kind in READY_STATES:
                yield f"{item.subject} is {READY_STATES[item.kind]}."


class PlanMetadata(Struct, frozen=True, rename="camel"):
    name: str = ""
    app: str = ""
    destination_namespace: str = ""


class PlanSpec(Struct, frozen=True, rename="camel"):
    summary: str = ""
    # The digests of the renders that the plan was made from.
    inputs: dict[str, str] = {}
    not_proven_by: tuple[str, ...] = ()


class Plan(Struct, frozen=True):
    """A plan with one of its bases chosen."""

    metadata: PlanMetadata
    spec: PlanSpec
    base: PlanBase
    base_name: str = DEFAULT_BASE
    api_version: str = API_VERSION

    @property
    def not_proven_by(self) -> tuple[str, ...]:
        return self.spec.not_proven_by + self.base.not_proven_by

    def to_json(self) -> dict[str, Any]:
        base = to_stored(self.base)
        return {
            "schemaVersion": SCHEMA_VERSION,
            "apiVersion": self.api_version,
            "kind": KIND,
            "metadata": to_stored(self.metadata),
            "spec": {
                "summary": self.spec.summary,
                "inputs": self.spec.inputs,
                "bases": {self.base_name: {section: base.get(section, []) for section in _SECTIONS}},
                "notProvenBy": list(self.not_proven_by),
            },
        }


class _PlanFile(Struct, rename="camel"):
    api_version: str = ""
    metadata: PlanMetadata = PlanMetadata()
    spec: PlanSpec = msgspec.field(default_factory=PlanSpec)


def to_stored(value: Struct) -> Any:
    """A struct as plain data, without its empty fields."""
    return _without(msgspec.to_builtins(value), ("", [], {}))


def read_plan(data: bytes, origin: str, base: str | None = None) -> Plan:
    """Read a plan, ours or helm-expt's, from YAML or JSON. `base` picks one where it has several."""
    documents = [each for each in load_all(data, origin) if each is not None]
    if len(documents) != 1 or mapping(documents[0]).get("kind") != KIND:
        raise StewardError(f"{origin} is no plan: expected one document of kind {KIND}. `cmp plan` writes one")
    [document] = documents
    _check_version(document, origin)
    file = _convert(document, _PlanFile, origin, "")
    bases = mapping(document, "spec", "bases")
    if not bases:
        _refuse(origin, "spec.bases", "is missing or empty. It must be a mapping of names to bases")
    name = base or (next(iter(bases)) if len(bases) == 1 else DEFAULT_BASE)
    if name not in bases:
        _refuse(origin, "spec.bases", f"has no base {name!r}. Give --base one of: {', '.join(map(str, bases))}")
    # A misspelt list is refused, unlike other unknown keys, as its items would silently go unchecked.
    for key in mapping(bases[name]):
        if key not in _SECTIONS and (near := get_close_matches(str(key), _SECTIONS, n=1, cutoff=0.9)):
            _refuse(origin, f"spec.bases.{name}.{key}", f"is an unknown key. Did you mean {near[0]}?")
    lists = _convert({} if bases[name] is None else bases[name], PlanBase, origin, f"spec.bases.{name}")
    return Plan(file.metadata, file.spec, lists, name, file.api_version)


def _check_version(document: dict[str, Any], origin: str) -> None:
    api_version, schema = str(document.get("apiVersion")), document.get("schemaVersion")
    if api_version.startswith("crd-steward/") and api_version != API_VERSION:
        _refuse(origin, "apiVersion", f"is {api_version}, and this release reads {API_VERSION}. Upgrade crd-steward")
    if schema not in (None, SCHEMA_VERSION):
        _refuse(origin, "schemaVersion", f"is {schema!r}, and this release reads {SCHEMA_VERSION}. Upgrade crd-steward")


def _convert(data: Any, struct: type[T], origin: str, place: str) -> T:
    """Check the data that stands at `place`. A field that is null or blank counts as absent."""
    try:
        return msgspec.convert(_without(data, (None, "")), struct)
    except msgspec.ValidationError as error:
        match = _VALIDATION_ERROR.fullmatch(str(error))
        expected, missing, path = match.groups("") if match else ("", "", "")
        if missing:
            _refuse(origin, f"{place}{path}.{missing}", "is missing. Add it")
        problem = f"must be {_TYPE_NAMES[expected]}" if expected in _TYPE_NAMES else f"is not valid: {error}"
        _refuse(origin, place + path, f"{problem}. Correct it, or write the plan again with `cmp plan`")


def _without(data: Any, unwanted: tuple[Any, ...]) -> Any:
    """A copy of `data` without the fields that have one of these values, at any depth."""
    if isinstance(data, dict):
        fields = ((name, _without(value, unwanted)) for name, value in data.items())
        return {name: value for name, value in fields if value not in unwanted}
    return [_without(item, unwanted) for item in data] if isinstance(data, list | tuple) else data


def _refuse(origin: str, place: str, problem: str) -> NoReturn:
    raise StewardError(f"{origin}: {place.lstrip('.')} {problem}") from None
