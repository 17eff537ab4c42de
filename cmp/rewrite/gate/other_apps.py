"""Builds the gates that wait for other apps: a Job for each provider, under one account.

A Job's spec holds only what it waits for, so no later change to the app starts a pod. The objects for its dry runs,
and all its rights, are hooks. A gate that waits only for kinds has none, as it leaves the render once they are served.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cmp.argocd.plugin import PLUGIN_NAME, WAITS_FOR, object_name
from cmp.findings import Finding
from cmp.kube.kinds import is_cluster_scoped, without_version
from cmp.kube.resource import Resource
from cmp.kube.secrets import SECRET, secret_values
from cmp.policy.waits import AwaitedKind, AwaitedObject
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.gate.checks import MOST_BYTES, MOST_KINDS, api_path, argument_text, dry_run_object
from cmp.rewrite.gate.objects import DURING_SYNC, GateObjects, rules_for
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.order.other_apps import ProviderWait, gate_namespace, wait_not_rendered

if TYPE_CHECKING:
    from cmp.rewrite.gate.program import Argument, KindCheck, ObjectCheck, ServiceCheck


class WaitGates(NamedTuple):
    placements: list[Placement]
    # Those of their objects that a cluster which serves the awaited kinds does without.
    needless: set[Resource]
    findings: list[Finding]


class _Right(NamedTuple):
    """The right to do something to one object. It takes a ClusterRole if `namespace` is empty."""

    namespace: str
    verbs: tuple[str, ...]
    group: str
    plural: str
    name: str


def build_wait_gates(
    waits: Sequence[tuple[ProviderWait, int]], app: RenderedApp, suffix: str, api_versions: Collection[str]
) -> WaitGates:
    """`api_versions` are those of the destination, as Argo CD passes them."""
    chosen = (each.namespace for wait, _ in waits for each in wait.waits)
    namespace = app.settings.gate.namespace or next(filter(None, chosen), "") or gate_namespace(app.index)
    on_host = (each for each in app.index.long_running if each.is_essential and each.on_host_network)
    beside = next((each for each in on_host if (each.namespace or namespace) == namespace), None)
    account = object_name(PLUGIN_NAME, app.ref.instance, suffix, "waits")
    served = {*api_versions, *map(without_version, api_versions)}

    gates = WaitGates([], set(), [])
    for wait, wave in waits:
        gate = _WaitGate(wait, namespace, app)
        added = gate.objects(GateObjects(account, namespace, beside, wave, app))
        gates.placements.extend(Placement(each, "gate", wave, gate.reason) for each in added)
        gates.needless.update(added if gate.is_met_by(served) else ())
        gates.findings.extend(gate.findings)

    first = min(wave for _, wave in waits)
    shared = GateObjects(account, namespace, beside, first, app).account_alone()
    gates.needless.update(shared if len(gates.needless) == len(gates.placements) else ())
    gates.placements[:0] = (Placement(each, "gate", first, "waits for other apps") for each in shared)
    return gates


class _WaitGate:
    """What one provider's Job checks, and the rights that this takes."""

    def __init__(self, wait: ProviderWait, namespace: str, app: RenderedApp) -> None:
        self._wait, self._namespace, self._app = wait, namespace, app
        self._provider = wait.provider or "another app"
        self._rights: list[_Right] = []
        self.findings: list[Finding] = []
        self._kinds = self._kind_checks()
        self._dry_runs = self._dry_run_objects()
        self._services = list({each["address"]: each for each in self._service_checks()}.values())
        self._objects = [self._object_check(it) for it in dict.fromkeys(it for w in wait.waits for it in w.objects)]

    @property
    def reason(self) -> str:
        kinds = dict.fromkeys(each["kind"] for each in self._kinds)
        things = [*kinds, *(each["name"] for each in self._services), *(each["name"] for each in self._objects)]
        return f"waits for {self._provider}: {', '.join(things)}"

    def is_met_by(self, served: Collection[str]) -> bool:
        kinds = (f"{each['apiVersion']}/{each['kind']}" for each in self._kinds)
        return not self._services and not self._objects and all(map(served.__contains__, kinds))

    def objects(self, maker: GateObjects) -> list[Resource]:
        argument: Argument = {
            "timeout": self._app.settings.gate.wait_timeout,
            "namespace": self._namespace,
            "untilReady": False,
            "awaited": [],
            "kinds": self._kinds,
            "provider": self._provider,
            "services": self._services,
            "objects": self._objects,
        }
        name, text = maker.name_for(self._wait.provider), argument_text(self._dry_runs)
        hooks = [maker.config_map(name, {"DRY_RUNS": text})] if self._dry_runs else []
        for namespace in sorted({each.namespace for each in self._rights}):
            rights = [each for each in self._rights if each.namespace == namespace]
            rules = [
                rule
                for verbs in sorted({each.verbs for each in rights})
                for rule in rules_for((each[2:] for each in rights if each.verbs == verbs), list(verbs))
            ]
            hooks += maker.role(name, namespace, rules, DURING_SYNC)
        job = maker.job(
            object_name("wait-for", self._provider),
            argument_text(argument),
            argument["timeout"],
            {WAITS_FOR: self.reason.removeprefix("waits for ")},
            variables_from=name if self._dry_runs else "",
            uses_dns=bool(self._services),
        )
        return [*hooks, job]

    def _is_theirs(self, kind: AwaitedKind) -> bool:
        provider = self._app.providers.get(kind.group_kind)
        return provider.source == "wait" if provider else kind.group_kind not in self._app.index.by_kind

    def _kind_checks(self) -> "list[KindCheck]":
        """Each version in use. Of a kind whose CRD is only stripped, any version will do."""
        found = {
            (version, kind.kind)
            for wait in self._wait.waits
            for kind in filter(self._is_theirs, wait.kinds)
            for version in [each.api_version for each in self._app.index.of_kind(*kind.group_kind)] or [kind.group]
        }
        return [
            {"apiVersion": version, "kind": kind, "provider": self._provider, "fields": {}, "objects": []}
            for version, kind in sorted(found)[:MOST_KINDS]
        ]

    def _dry_run_objects(self) -> list[dict[str, Any]]:
        """One object of each kind, to be sent to the gate's own namespace: any answer shows that the webhook works."""
        index, found, room = self._app.index, [], MOST_BYTES
        kinds = {kind for wait in self._wait.waits if wait.webhook for kind in wait.kinds if kind.plural}
        for kind in sorted(filter(self._is_theirs, kinds)):
            named = (each for each in index.of_kind(*kind.group_kind) if each.metadata.get("name"))
            resource = min(named, key=lambda each: each.key, default=None)
            namespace = "" if kind.scope == "Cluster" else self._namespace
            if resource is None or (namespace and self._app.settings.gate.roles is False):
                continue
            item = dry_run_object(resource, secret_values(index.of_kind(*SECRET)))
            item["metadata"].pop("namespace", None)
            if (size := len(argument_text(item)) + 1) <= room:
                self._rights.append(_Right(namespace, ("create", "patch"), kind.group, kind.plural, resource.name))
                found.append(item)
                room -= size
        return found

    def _service_checks(self) -> "Iterator[ServiceCheck]":
        for wait in self._wait.waits:
            if wait.webhook:
                is_proof = not self._dry_runs or not any(each.plural for each in wait.kinds)
                yield {"name": f"the webhook {wait.webhook}", "address": wait.webhook, "isProof": is_proof}
            if wait.injector:
                yield {"name": f"the injector {wait.injector}", "address": wait.injector, "isProof": True}

    def _object_check(self, item: AwaitedObject) -> "ObjectCheck":
        namespace = item.namespace
        if namespace == "":
            namespace = gate_namespace(self._app.index)
        # A Role in another app's namespace would fail the sync while that namespace is missing.
        is_far = namespace != self._namespace and item.plural != "secrets"
        if is_far and self._may_add_cluster_roles():
            self._rights.append(_Right("", ("get",), item.group, item.plural, item.name))
        elif namespace:
            self._rights.append(_Right(namespace, ("get",), item.group, item.plural, item.name))
        else:
            why = f"reading {item.plural} takes a ClusterRole. If its AppProject allows one, set 'gate.clusterRoles'."
            self.findings += wait_not_rendered(self._wait.provider, why)
        name = "/".join(filter(None, (item.plural, namespace, item.name)))
        path = api_path(item.api_version, namespace, item.plural, item.name)
        return {"name": name, "path": path, "condition": item.condition}

    def _may_add_cluster_roles(self) -> bool:
        chosen = self._app.settings.gate.cluster_roles
        return any(is_cluster_scoped(*kind) for kind in self._app.index.by_kind) if chosen is None else chosen
