"""Runs the rewrite in this process, and reads its output back with a parser that is not the product's."""

from dataclasses import dataclass

import jsonpatch

from cmp.argocd.tracking import AppRef
from cmp.kube.manifests import read_manifests, write_manifests
from cmp.output.report import report_json
from cmp.policy.layers import load_policy
from cmp.rewrite.pipeline import rewrite
from tests.harness import manifests
from tests.harness.parts import NAMESPACE, OPTIONS, WAVE, is_gate, is_guard


@dataclass
class Rewritten:
    text: str
    report: dict

    def __post_init__(self):
        """Guards are kept apart from `objects`, as they come before the sync and take no part in its order."""
        items = manifests.load(self.text)
        self.objects = {f"{item['kind']}/{item['metadata']['name']}": item for item in items if not is_guard(item)}
        self.guards = list(filter(is_guard, items))

    def annotations(self, name: str) -> dict:
        return self.objects[name]["metadata"].get("annotations") or {}

    def wave(self, name: str) -> int:
        return int(self.annotations(name).get(WAVE, 0))

    def lead(self, name: str) -> int:
        """How many waves the object is ahead of the last."""
        return max(map(self.wave, self.objects)) - self.wave(name)

    def waves(self, *kinds: str) -> dict[str, int]:
        """Here a gate's kind is "gate"."""
        found = {name: "gate" if is_gate(item) else item["kind"] for name, item in self.objects.items()}
        return {name: self.wave(name) for name, kind in found.items() if kind in kinds}

    def options(self, name: str) -> list[str]:
        return list(filter(None, self.annotations(name).get(OPTIONS, "").split(",")))

    @property
    def rules(self) -> list[str]:
        return [finding["rule"] for finding in self.report["findings"]]

    @property
    def gates(self) -> list[dict]:
        return list(filter(is_gate, self.objects.values()))

    @property
    def gate(self) -> str:
        """The first gate, as Kind/name."""
        return f"ConfigMap/{self.gates[0]['metadata']['name']}"

    @property
    def needs(self) -> dict[str, int]:
        """Each line of a gate, with the wave of the first gate that has it."""
        lines = ((line, gate) for gate in reversed(self.gates) for line in gate["data"]["needs"].splitlines())
        return {line: int(gate["metadata"]["annotations"][WAVE]) for line, gate in lines}

    @property
    def gated(self) -> dict[str, int]:
        """The same for each kind that a gate waits for."""
        return {line.split()[1]: wave for line, wave in self.needs.items() if line.startswith("kind ")}

    @property
    def installed(self) -> list[str]:
        """The kinds that a gate expects from the app itself."""
        return [line.split()[1] for line in self.needs if line.startswith("kind ") and "from this app" in line]


def rewritten(objects: list[dict] | str, policy: str = "", app="shop", namespace=NAMESPACE, **options) -> Rewritten:
    """Every call also checks two promises: only declared edits, and a second rewrite changes nothing."""
    text = objects if isinstance(objects, str) else manifests.dump(objects)
    loaded = load_policy(None, None, inline=policy and f"version: 1\n{policy}")

    def once(source: str):
        result = rewrite(read_manifests(source.encode(), "input"), loaded, AppRef.parse(app), namespace, **options)
        return write_manifests(result.resources).decode(), report_json(result)

    output, report = once(text)
    assert replay(manifests.load(text), report) == manifests.load(output)
    if "patches" not in policy and output:
        assert once(output)[0] == output
    return Rewritten(output, report)


def replay(objects: list[dict], report: dict) -> list[dict]:
    def name(item):
        return "/".join(filter(None, (item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"])))

    slots = [[(name(item), item["apiVersion"]), item] for item in objects]
    for edit in report["edits"]:
        assert edit["reason"]
        first = edit["patch"][0]
        if (first["op"], first["path"]) == ("add", ""):
            slots.append([None, first["value"]])
            continue
        [slot] = [slot for slot in slots if slot[0] == (edit["object"], edit["apiVersion"])]
        slot[1] = jsonpatch.apply_patch(slot[1], edit["patch"]) if first["path"] else None
    return [item for _, item in slots if item]
