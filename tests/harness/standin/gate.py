"""Plays the controller for a gate. The real one watches Applications, and a sync by tests/driver has none.

It reads the gate's lines by itself, so a line that asks for too little shows as a failed sync.
"""

import re
from collections.abc import Callable, Iterator

from tests.harness.api import CRD, Api
from tests.harness.manifests import dig
from tests.harness.standin.steps import MUTATING, VALIDATING

GATES = "app.kubernetes.io/managed-by=crd-steward,app.kubernetes.io/component=gate"
KIND = r"(\S+) \((?:(\S+)/)?(v\S+)\)"


def missing(gate: dict, api: Api, answers: Callable[[dict], bool]) -> list[str]:
    """The lines that are not met. `answers` says whether the Service of a webhook's clientConfig does."""
    lines = [line.partition(", ")[0] for line in gate["data"]["needs"].splitlines()]
    crds = {(item["spec"]["group"], item["spec"]["names"]["kind"]): item for item in api.list(*CRD)}
    webhooks = [entry for kind in (MUTATING, VALIDATING) for item in api.list(*kind) for entry in item["webhooks"]]

    def works(client: dict) -> bool:
        return "service" not in client or (bool(client.get("caBundle")) and answers(client["service"]))

    def is_met(line: str) -> bool:
        if found := re.fullmatch(f"kind {KIND}", line):
            kind, group, version = found.groups()
            return api.serves(f"{group}/{version}", kind)
        if found := re.fullmatch(rf"field (\S+) of {KIND}", line):
            path, kind, group, _ = found.groups()
            first, *_ = dig(crds.get((group, kind)), "spec", "versions", default=[{}])
            return _has_field(dig(first, "schema", "openAPIV3Schema"), path)
        if found := re.fullmatch(rf"webhooks of {KIND}( in \S+)?", line):
            kind, group = found[1], found[2] or ""
            clients = [entry["clientConfig"] for entry in webhooks if _refuses_while_down(entry, group)]
            return all(map(works, [*clients, *_conversion(crds.get((group, kind)))]))
        _, address = line.split()
        clients = [entry["clientConfig"] for entry in webhooks] + [
            it for crd in crds.values() for it in _conversion(crd)
        ]
        return any(works(client) for client in clients if _address(client) == address)

    return [line for line in lines if not is_met(line)]


def _has_field(schema: dict | None, path: str) -> bool:
    for name in path.split("."):
        schema = dig(schema, "items") or schema
        if not schema or "properties" not in schema:
            return bool(schema)
        schema = schema["properties"].get(name)
    return bool(schema)


def _refuses_while_down(webhook: dict, group: str) -> bool:
    groups = {name for rule in webhook.get("rules", []) for name in rule["apiGroups"]}
    return webhook["failurePolicy"] == "Fail" and bool(groups & {group, "*"})


def _conversion(crd: dict | None) -> Iterator[dict]:
    if client := dig(crd, "spec", "conversion", "webhook", "clientConfig"):
        yield client


def _address(client: dict) -> str:
    return "{name}.{namespace}.svc:{port}".format_map(client["service"]) if "service" in client else ""
