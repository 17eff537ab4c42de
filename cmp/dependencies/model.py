"""The types in which every part of crd-steward says what needs what.

A `Requirement` is one thing that must be in a cluster. A `Dependency` says that some objects need it, which objects
of their own app provide it, what goes wrong without it, and on what `Evidence`.

A requirement has one text form, a line that people can read. A gate holds such lines, and Argo CD shows the same lines
for what is still missing:

    kind Certificate (cert-manager.io/v1), from cert-manager, required
    field spec.mtu of Fabric (network.example.com/v1), from this app
    webhooks of Certificate (cert-manager.io/v1) in shop
    injector sidecar-injector.istio.io
    app database
    object shop/token of secrets (v1), from outside Argo CD

No line holds a value from a user's object: only kinds, field names, namespaces and the names of objects.
"""

import re
from enum import Enum, IntEnum, auto
from typing import Literal, NamedTuple

from cmp.kube.resource import Resource, ResourceKey

# Providers that are no app's name, since a name has no space.
THIS_APP = "this app"
OUTSIDE = "outside Argo CD"
ANY_NAME = "*"

RequirementType = Literal[
    "kind",  # the kind is served
    "field",  # the kind's CRD has the field `name`
    "webhooks",  # each webhook that would refuse or convert such an object, in `namespace`, answers
    "webhook",  # a webhook is registered for the Service `name`, and answers
    "injector",  # the same for a webhook that adds to pods. `name` is its Service, or the end of its own name
    "object",  # the object `name` exists, with `condition` true if there is one. With ANY_NAME, any one does
    "app",  # the Application `name` is Synced and Healthy
    "migration",  # no object of the CRD `name` can still be stored in `version`
]


class Requirement(NamedTuple):
    """An empty `version` means any. An object's `kind` may be its plural. A Service is `NAME.NAMESPACE.svc:PORT`."""

    type: RequirementType
    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    condition: str = ""
    # The app that is expected to provide it, THIS_APP, OUTSIDE, or "" if nobody has said.
    provider: str = ""
    # Whether a sync must fail without it, as Argo CD's own dry run fails for a kind that is not served.
    is_required: bool = False

    @property
    def api_version(self) -> str:
        return "/".join(filter(None, (self.group, self.version)))

    @property
    def subject(self) -> str:
        """The line without its provider."""
        kind = f"{self.kind} ({self.api_version})"
        match self.type:
            case "kind":
                return f"kind {kind}"
            case "field":
                return f"field {self.name} of {kind}"
            case "webhooks":
                return f"webhooks of {kind} in {self.namespace}" if self.namespace else f"webhooks of {kind}"
            case "object":
                place = f"{self.namespace}/{self.name}".lstrip("/")
                return f"object {place} of {kind} is {self.condition}".removesuffix(" is ")
            case "migration":
                return f"migration of {self.name} from {self.version}"
        return f"{self.type} {self.name}"

    @property
    def essence(self) -> "Requirement":
        """What is left to compare once it is no matter who provides it, in which version, or how ready."""
        namespace = "" if self.type == "webhooks" else self.namespace
        return Requirement(self.type, self.group, "", self.kind, namespace, self.name)

    @property
    def is_namespace(self) -> bool:
        return (self.type, self.group, self.kind) == ("object", "", "Namespace")

    @property
    def is_named(self) -> bool:
        """Whether it is an object that others refer to by name, such as a store or a class."""
        return self.type == "object" and not self.is_namespace

    @property
    def target(self) -> ResourceKey:
        """The object that an "object" requirement names."""
        return ResourceKey(self.group, self.kind, self.namespace, self.name)

    def __str__(self) -> str:
        provider = f", from {self.provider}" if self.provider else ""
        return self.subject + provider + (", required" if self.is_required else "")


class Evidence(IntEnum):
    """How sure a dependency is, from the least to the most."""

    GUESS = auto()  # from a name alone. It may stop a move or take more along, and never causes one
    POSSIBLE = auto()  # the provider has the means, and nothing ties it to these very objects
    RBAC = auto()
    TABLE = auto()  # the table of kinds
    MANIFEST = auto()
    DECLARED = auto()  # the policy, or an annotation


class Effect(Enum):
    """What becomes of the dependents while their providers are not there."""

    UNSERVED = auto()  # their kind does not exist, which fails the dry run of the whole sync
    REFUSED = auto()  # the API server refuses them
    SILENT = auto()  # their pods start without it, look fine, and stay so
    DEGRADED = auto()  # they turn Degraded, which fails a wave that waits for them
    UNHEALTHY = auto()  # they wait, and heal once any one of the providers is there
    UNDELETABLE = auto()  # nothing removes their finalizers
    SELF_BLOCKING = auto()  # they are a webhook configuration, which would refuse the providers
    UNKNOWN = auto()  # they may need anything, so it is unwise to apply them early


class Dependency(NamedTuple):
    """Objects that need other objects of their app, or with no `providers` something from outside it."""

    dependents: tuple[Resource, ...]
    # Many dependencies can hold the very same tuple. It then counts once, so that the cost is not their product.
    providers: tuple[Resource, ...]
    effect: Effect
    evidence: Evidence
    # What the first provider does for the dependents. It completes "It ...".
    reason: str
    # What a cluster must show before the dependents are applied, where the providers' health does not prove it.
    requirement: Requirement | None = None

    @property
    def is_required(self) -> bool:
        """Whether a first sync must fail without it. Any other is given up at the first doubt."""
        return self.evidence is Evidence.DECLARED or (
            self.effect is Effect.UNSERVED and self.evidence > Evidence.POSSIBLE
        )


_WORD = r"[A-Za-z0-9][\w.:-]{0,252}"
_KIND = rf"(?P<kind>{_WORD}) \((?:(?P<group>(?!v\d\w*\)){_WORD})/?)?(?P<version>(?<=[(/]){_WORD})?\)"
_SERVICE = r"(?P<name>[a-z0-9-]{1,63}\.[a-z0-9-]{1,63}\.svc:\d{1,5})"
_SUBJECTS: dict[RequirementType, str] = {
    "kind": _KIND,
    "field": rf"(?P<name>{_WORD}) of {_KIND}",
    "webhooks": rf"of {_KIND}(?: in (?P<namespace>{_WORD}))?",
    "webhook": _SERVICE,
    "injector": rf"(?P<name>{_WORD})",
    "app": rf"(?P<name>(?:{_WORD}/)?{_WORD})",
    "migration": rf"of (?P<name>{_WORD}) from (?P<version>{_WORD})",
    "object": rf"(?:(?P<namespace>{_WORD})/)?(?P<name>{_WORD}|\*) of {_KIND}(?: is (?P<condition>[\w./-]{{1,316}}))?",
}
_ENDING = rf"(?:, from (?P<provider>{THIS_APP}|{OUTSIDE}|(?:{_WORD}/)?{_WORD}))?(?P<required>, required)?"


def parse_requirement(line: str) -> Requirement | None:
    """Read a requirement from its line. Return None for a line that is none.

    >>> parse_requirement("kind Toy (toys.example.com/v1), from toys").api_version
    'toys.example.com/v1'
    """
    for requirement_type, subject in _SUBJECTS.items():
        start = f"{requirement_type} "
        if line.startswith(start) and (match := re.fullmatch(start + subject + _ENDING, line, re.ASCII)):
            parts = match.groupdict("")
            return Requirement(requirement_type, is_required=bool(parts.pop("required")), **parts)
    return None
