"""A plan: what a render needs from its target, and who provides each item.

Plans are stored, and read by later releases. The layout is that of helm-expt's `TargetPrerequisitePlan`, with fields
added and none changed, so that one reader serves both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

API_VERSION = "crd-steward/v1"
SCHEMA_VERSION = 1
KIND = "TargetPrerequisitePlan"
DEFAULT_BASE = "default"

BEFORE_APPLY = "requiredBeforeApply"
BEFORE_OBSERVE = "requiredBeforeObserve"
MUST_OBSERVE = "mustObserve"

CRD = "CustomResourceDefinition"
CLUSTER_SCOPE = "cluster"

# An item's `status` says when it can be expected.
PREREQUISITE = "target-prerequisite"
PROVIDED_BY_SYNC = "provided-by-sync"
CREATED_ON_REQUEST = "created-on-request"

PARITY = "The live objects equal the render, apart from declared edits and server defaults."

READY_STATES = {
    CRD: "Established",
    "Deployment": "Available",
    "StatefulSet": "ready",
    "DaemonSet": "ready",
    "Job": "Complete",
    "APIService": "Available",
}


class Provider(NamedTuple):
    """`type` is app, operator, external, argo-cd or unknown."""

    type: str
    name: str = ""

    def __str__(self) -> str:
        return self.name if self.type in ("external", "argo-cd") else f"{self.type} {self.name}".strip()


UNKNOWN = Provider("unknown")


@dataclass(frozen=True)
class Requirement:
    """One object that must exist. A CRD whose name nobody knows is identified by `group` and `served_kind`."""

    section: str
    kind: str
    name: str
    namespace: str = CLUSTER_SCOPE
    status: str = PREREQUISITE
    purpose: str = ""
    provider: Provider = UNKNOWN
    api_version: str = ""
    group: str = ""
    served_kind: str = ""
    versions: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        scope = [] if self.namespace in ("", CLUSTER_SCOPE) else [self.namespace]
        return "/".join([self.kind, *scope, self.name])

    @property
    def is_unnamed(self) -> bool:
        return self.kind == CRD and self.name == f"{self.served_kind}.{self.group}" and not self.name.islower()

    def to_json(self) -> dict[str, Any]:
        serves = {"group": self.group, "kind": self.served_kind, "versions": list(self.versions)}
        return _without_empty(
            kind=self.kind,
            name=self.name,
            namespace=self.namespace,
            apiVersion=self.api_version,
            status=self.status,
            purpose=self.purpose,
            providedBy=_without_empty(**self.provider._asdict()),
            serves=_without_empty(**serves),
        )


@dataclass(frozen=True)
class Plan:
    name: str
    requirements: tuple[Requirement, ...]
    must_observe: tuple[str, ...]
    not_proven_by: tuple[str, ...]
    app: str = ""
    namespace: str = ""
    summary: str = ""
    base: str = DEFAULT_BASE
    api_version: str = API_VERSION
    inputs: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        sections: dict[str, Any] = {
            section: [item.to_json() for item in self.requirements if item.section == section]
            for section in (BEFORE_APPLY, BEFORE_OBSERVE)
        }
        return {
            "schemaVersion": SCHEMA_VERSION,
            "apiVersion": self.api_version,
            "kind": KIND,
            "metadata": _without_empty(name=self.name, app=self.app, destinationNamespace=self.namespace),
            "spec": {
                "summary": self.summary,
                "inputs": self.inputs,
                "bases": {self.base: {**sections, MUST_OBSERVE: list(self.must_observe)}},
                "notProvenBy": list(self.not_proven_by),
            },
        }


def statements(requirements: Sequence[Requirement]) -> list[str]:
    """What checking these items shows, as `mustObserve` sentences. Any other sentence there is prose for a person."""
    sentences = [
        f"Every CRD under {section} is Established and serves the versions listed for it."
        for section in (BEFORE_APPLY, BEFORE_OBSERVE)
        if any(item.kind == CRD and item.section == section for item in requirements)
    ]
    for item in requirements:
        if item.kind != CRD and item.kind in READY_STATES:
            sentences.append(f"{item.subject} is {READY_STATES[item.kind]}.")
    return sentences


def _without_empty(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
