"""What a gate says: the text that a render writes into its ConfigMap, and that the controller reads back.

Argo CD's health check for gates, charts/crd-steward/files/gate-health.lua, reads `unanswered` and the annotations.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cmp.dependencies.model import Requirement, parse_requirement
from cmp.errors import StewardError
from cmp.kube.fields import string

# The controller's annotations on a live gate.
STATE = "crd-steward/state"  # waiting, open or failed
MESSAGE = "crd-steward/message"
WAITING_SINCE = "crd-steward/waiting-since"
# Unless the controller has renewed this time, the health check then gives up.
HELD_UNTIL = "crd-steward/held-until"

# How the health check's message starts while no controller has answered.
UNANSWERED = "crd-steward's controller has not answered"

MOST_REQUIREMENTS = 1000
_MISSING = " Missing: "
_MOST_IN_A_MESSAGE = 10


class MalformedGate(StewardError):
    """A gate's text is not what a render writes."""


class GateText(NamedTuple):
    """`app` is the Application's name as Argo CD tracks it, and `timeout` is in seconds."""

    app: str
    timeout: int
    requirements: tuple[Requirement, ...]

    def to_data(self) -> dict[str, str]:
        needs = "".join(f"{requirement}\n" for requirement in self.requirements)
        return {"app": self.app, "timeout": str(self.timeout), "needs": needs}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "GateText":
        """Read a ConfigMap's data. An error quotes none of it, since a gate is a tenant's input."""
        timeout, lines = string(data, "timeout"), string(data, "needs").splitlines()
        if not (timeout.isascii() and timeout.isdecimal() and len(timeout) < 10):
            raise MalformedGate("its timeout is no number of seconds")
        if len(lines) > MOST_REQUIREMENTS:
            raise MalformedGate(f"it has more than {MOST_REQUIREMENTS:,} needs")
        requirements = []
        for number, line in enumerate(lines, 1):
            requirement = parse_requirement(line)
            if requirement is None:
                raise MalformedGate(f"line {number} of its needs cannot be read")
            requirements.append(requirement)
        return cls(string(data, "app"), int(timeout), tuple(requirements))


def with_missing(sentence: str, missing: Iterable[Requirement]) -> str:
    """Add the first few missing requirements to a message, in a form that `missing_in` reads back.

    A gate is deleted when its sync ends, so the message in the Application is all that is left of what it lacked.
    """
    ordered = sorted(missing, key=lambda requirement: not requirement.is_required)
    lines = [str(requirement) for requirement in ordered[:_MOST_IN_A_MESSAGE]]
    if len(ordered) > len(lines):
        lines.append(f"and {len(ordered) - len(lines)} more")
    return sentence + _MISSING + "; ".join(lines) if lines else sentence


def missing_in(message: str) -> list[Requirement]:
    lines = message.partition(_MISSING)[2].split("; ")[:_MOST_IN_A_MESSAGE]
    return list(filter(None, map(parse_requirement, lines)))
