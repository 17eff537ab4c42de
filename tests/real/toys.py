"""Two apps with no pod: `toys` ships the CRD of Toy, and `shop` waits for it."""

import json

from tests.harness.parts import crd, resource

GROUP = "toys.example.com"
TOY_CRD = crd(GROUP, "Toy", scope="Namespaced")
TOY = resource(f"{GROUP}/v1", "Toy", "a")


def waits_for_toys(**gate) -> str:
    """The policy of any consumer."""
    wait = {"for": "toys", "kinds": [{"group": GROUP, "kind": "Toy"}]}
    return json.dumps({"version": 1, "apps": {"*": {"waits": [wait], "gate": gate}}})
