"""A model of one app's sync on a cold cluster. It knows what objects need, and shares no code with the product."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.harness.manifests import dig
from tests.harness.parts import HOOK, NAMESPACE, WAVE, is_gate

PHASES = ("PreSync", "Sync", "PostSync")
WITH_PODS = ("Deployment", "Job")
# The kinds in generated apps that Argo CD has a health check for.
AWAITED = (
    *WITH_PODS,
    "Certificate",
    "Issuer",
    "Ingress",
    "PersistentVolumeClaim",
    "Provider",
    "Service",
    "Subscription",
)
ATTEMPTS = 8


def name_of(item: dict) -> str:
    return f"{item['kind']}/{item['metadata']['name']}"


class Webhook(NamedTuple):
    """While `server` is down, it refuses objects of `kinds`. With "Pod" among them, no pod starts either."""

    server: str
    kinds: tuple[str, ...]


@dataclass
class Truth:
    """What no manifest says in so many words. Objects go by `Kind/name`."""

    # An object works once it is applied and all of these work. One that needs "never" does not.
    needs: dict[str, set[str]] = field(default_factory=dict)
    # The kinds and namespaces that exist only once these objects work.
    kinds: dict[str, set[str]] = field(default_factory=dict)
    namespaces: dict[str, set[str]] = field(default_factory=dict)
    webhooks: dict[str, Webhook] = field(default_factory=dict)
    # What a pod that is not on the host's network needs.
    network: set[str] = field(default_factory=set)


class Outcome(NamedTuple):
    """`result` is "succeeded", "failed" or "hangs". `timeouts` are the kinds that a gate waited for in vain."""

    result: str
    attempts: int
    timeouts: list[str]
    detail: str = ""


class Cluster:
    def __init__(self, truth: Truth):
        self.truth, self.applied, self.working, self.timeouts = truth, {}, set(), []
        # The workloads that were applied while a webhook refused their pods.
        self.without_pods = set()

    def sync(self, objects: list[dict]) -> Outcome:
        """With retries, and with no dry run, which is the most that an Application can do for itself."""
        steps = [list(group) for _, group in itertools.groupby(sorted(objects, key=_step), _step)]
        for attempt in range(1, ATTEMPTS + 1):
            result, detail = self._attempt(steps)
            if result != "failed":
                return Outcome(result, attempt, self.timeouts, detail)
        return Outcome("failed", ATTEMPTS, self.timeouts, detail)

    def _attempt(self, steps: list[list[dict]]) -> tuple[str, str]:
        for step in steps:
            refused = [name_of(item) for item in sorted(step, key=_order_in_wave) if not self._apply(item)]
            self._settle()
            if refused:
                return "failed", f"{refused} cannot be applied"
            hooks = [item for item in step if HOOK in _annotations(item)]
            waited_for = step if step is not steps[-1] or (hooks and len(steps) > 1) else hooks
            awaited = (name_of(item) for item in waited_for if item["kind"] in AWAITED)
            if stuck := [name for name in awaited if name not in self.working]:
                return "hangs", f"{stuck} never turn healthy"
            for item in filter(is_gate, step):
                kinds = (line.split()[1] for line in item["data"]["needs"].splitlines() if line.startswith("kind "))
                self.timeouts += [kind for kind in kinds if not self._is_served(kind)]
        return "succeeded", ""

    def _apply(self, item: dict) -> bool:
        name, namespace = name_of(item), item["metadata"].get("namespace", NAMESPACE)
        has_place = self._is_served(item["kind"]) and self.truth.namespaces.get(namespace, set()) <= self.working
        if not has_place or self._refuses(item["kind"]):
            return False
        if name not in self.applied and item["kind"] in WITH_PODS and self._refuses("Pod"):
            self.without_pods.add(name)
        self.applied[name] = item
        if item["kind"] == "CustomResourceDefinition":
            self.working.add(name)
        return True

    def _is_served(self, kind: str) -> bool:
        return self.truth.kinds.get(kind, set()) <= self.working

    def _refuses(self, kind: str) -> bool:
        webhooks = (webhook for name, webhook in self.truth.webhooks.items() if name in self.applied)
        return any(kind in webhook.kinds and webhook.server not in self.working for webhook in webhooks)

    def _settle(self) -> None:
        while ready := [name for name in self.applied if name not in self.working and self._can_work(name)]:
            self.working.update(ready)

    def _can_work(self, name: str) -> bool:
        item, needs = self.applied[name], self.truth.needs.get(name, set())
        if item["kind"] in WITH_PODS and not dig(item, "spec", "template", "spec", "hostNetwork"):
            needs = needs | self.truth.network
        return needs <= self.working and not (name in self.without_pods and self._refuses("Pod"))


def _annotations(item: dict) -> dict:
    return item["metadata"].get("annotations") or {}


def _step(item: dict) -> tuple[int, int]:
    return PHASES.index(_annotations(item).get(HOOK, "Sync")), int(_annotations(item).get(WAVE, 0))


def _order_in_wave(item: dict) -> tuple[bool, str]:
    """Argo CD applies the built-in kinds first, and then webhook configurations and custom resources by name."""
    group = item["apiVersion"].rpartition("/")[0]
    is_late = "WebhookConfiguration" in item["kind"] or ("." in group and not group.endswith("k8s.io"))
    return is_late, item["metadata"]["name"]
