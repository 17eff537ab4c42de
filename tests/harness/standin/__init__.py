"""A stand-in for the kubelet, the built-in controllers and the operators, none of which run in the tests.

It imports nothing from the product, and knows operators by what a test declares, not by reading their RBAC as the
product does. A mistake in the ordering rules therefore shows as a failed sync.
"""

from tests.harness.standin.loop import StandIn
from tests.harness.standin.pod import Program

__all__ = ["Program", "StandIn"]
