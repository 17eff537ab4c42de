"""Makes up apps from a seed: operators that are installed in every way, with needs that their manifests barely show."""

import random

from tests.harness import parts
from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    WAVE,
    WRITES_CRDS,
    WRITES_SECRETS,
    config_map,
    crd,
    deployment,
    ingress,
    job,
    resource,
    rule,
    service,
    webhook,
)
from tests.order.simulation import Truth, Webhook, name_of

EVERYTHING = rule("*", "*", "*")
FOREIGN = ("cilium.io", "cert-manager.io", "operators.coreos.com", "pkg.crossplane.io")


class GeneratedApp:
    """`has_order` is False where the app holds something that no order can bring up in one attempt."""

    def __init__(self, seed: int):
        self.objects, self.truth, self.has_order, self.owners = [], Truth(), True, []
        # Each operator that holds finalizers, with the resource that has them.
        self.finalizers: list[tuple[str, str]] = []
        self._random = random.Random(seed)
        self._network() if self._maybe(0.2) else None
        self._certificates() if self._maybe(0.3) else None
        ways = (self._shipped, self._run_time, self._second_stage, self._subscription, self._package, self._job)
        for number in range(self._random.randint(1, 3)):
            self._random.choice(ways)(f"op{number}", f"op{number}.test", f"Thing{number}")
        self._bystanders()
        if self._maybe(0.1):
            self._add(*job("notify", annotations={HOOK: "Sync"}))
            self.has_order = False
        if self._maybe(0.3):
            self._write_waves()
        rendered = {item["spec"]["group"] for item in self.objects if item["kind"] == "CustomResourceDefinition"}
        external = [group for group in FOREIGN if group not in rendered and self._maybe(0.4)]
        self.owners += [{"crds": [f"*.{group}"], "external": "platform"} for group in external]

    def _maybe(self, chance: float) -> bool:
        return self._random.random() < chance

    def _add(self, *objects: dict, needs=()) -> str:
        """Returns the name of the last, which needs the others and `needs`."""
        self.objects += objects
        *others, last = map(name_of, objects)
        self.truth.needs.setdefault(last, set()).update(others, needs)
        return last

    def _ship(self, group: str, kind: str) -> None:
        self.truth.kinds[kind] = {self._add(crd(group, kind, scope="Namespaced"))}

    def _use(self, group: str, kind: str, needs=()) -> str:
        name = self._random.choice(["a", "z"]) + kind.lower()
        return self._add(resource(f"{group}/v1", kind, name, spec={}), needs=needs)

    def _network(self) -> None:
        rules = (WRITES_CRDS, rule("network.test", "fabrics fabrics/status"))
        operator = self._add(*deployment("network", *rules, hostNetwork=True))
        self.truth.kinds["Fabric"] = {operator}
        self.truth.network = {self._use("network.test", "Fabric", [operator])}

    def _certificates(self) -> None:
        rules = (WRITES_SECRETS, rule("cert-manager.io", "certificates certificates/status certificates/finalizers"))
        self._ship("cert-manager.io", "Certificate")
        self._add(*deployment("issuing", *rules))
        self._serve(self._add(*deployment("certificates")), "certificates", "cert-manager.io", "Certificate")

    def _serve(self, server: str, name: str, group: str, kind: str, webhook_kind="Validating") -> None:
        configuration = self._add(*webhook(name, group, f"{kind.lower()}s", kind=webhook_kind))
        self.truth.webhooks[configuration] = Webhook(server, (kind,))

    def _hidden_needs(self, name: str) -> list[str]:
        """Objects that nothing refers to."""
        made = (
            config_map(f"{name}-flags"),
            resource("cilium.io/v2", "CiliumNetworkPolicy", name),
            resource("scheduling.k8s.io/v1", "PriorityClass", name, value=1),
        )
        return [self._add(item) for item in made if self._maybe(0.3)]

    def _operator(self, name: str, *rules: dict) -> str:
        needs, options = self._hidden_needs(name), {}
        match self._random.choice(["", "", "certificate", "filled", "hook"]):
            case "certificate":
                issuing = {"Deployment/issuing"} & self.truth.needs.keys()
                made = resource("cert-manager.io/v1", "Certificate", name, spec={"secretName": name})
                needs, options = [*needs, self._add(made, needs=issuing)], {"secret": name}
            case "filled":
                filler = self._add(parts.secret(name), *deployment(f"{name}-filler", WRITES_SECRETS))
                needs, options = [*needs, filler], {"secret": name}
            case "hook" if not self.truth.network:
                makes_it = rule("", "secrets") | {"resourceNames": [name]}
                maker = self._add(*job(f"{name}-secret", makes_it, annotations={HOOK: "PreSync"}, is_all_hooks=True))
                needs, options = [*needs, maker], {"secret": name}
        match self._random.choice(["", "", "", "variable", "file", "balancer"]):
            case "variable":
                needs.append(self._add(service(f"{name}-db"), *deployment(f"{name}-db")))
                options["container"] = {"env": [{"name": "DATABASE", "value": f"{name}-db:5432"}]}
            case "file":
                needs.append(self._add(service(f"{name}-db"), *deployment(f"{name}-db")))
                needs.append(self._add(config_map(name, config=f"database: postgres://{name}-db/main")))
                options["volumes"] = [{"name": "config", "configMap": {"name": name}}]
            case "balancer":
                self._add(service(f"{name}-edge", name, type="LoadBalancer"), needs=["never"])
                options["container"] = {"args": [f"--publish-service={name}-edge"]}
                self.has_order = False
        return self._add(*deployment(name, *rules, **options), needs=needs)

    def _extras(self, operator: str, name: str, group: str, kind: str) -> str:
        """A resource of the operator's, perhaps a webhook, and perhaps a namespace that the resource makes appear."""
        own = self._use(group, kind, [operator])
        match self._random.choice(["", "own", "own", "pods"]):
            case "own":
                self._serve(operator, name, group, kind)
            case "pods":
                self._serve(operator, name, "", "Pod", "Mutating")
        if self._maybe(0.15):
            self.objects += parts.account(f"{name}-namespaces", [rule("", "namespaces")])[1:]
            self.objects[-1]["subjects"][0]["name"] = name
            self._add(resource("v1", "ConfigMap", f"{name}-late", namespace=f"{name}-made"))
            self.truth.namespaces[f"{name}-made"] = {own}
            self.has_order = False
        return own

    def _shipped(self, name: str, group: str, kind: str) -> None:
        self._ship(group, kind)
        plural, has_finalizers = f"{kind.lower()}s", self._maybe(0.5)
        rights = f"{plural} {plural}/status" + f" {plural}/finalizers" * has_finalizers
        operator = self._operator(name, rule(group, rights))
        own = self._extras(operator, name, group, kind)
        self.finalizers += [(operator, own)] * has_finalizers

    def _run_time(self, name: str, group: str, kind: str) -> None:
        operator = self._operator(name, WRITES_CRDS, rule(group, f"{kind.lower()}s {kind.lower()}s/status"))
        self.truth.kinds[kind] = {operator}
        self._extras(operator, name, group, kind)

    def _second_stage(self, name: str, group: str, kind: str) -> None:
        self._ship(group, f"{kind}Suite")
        operator = self._operator(name, EVERYTHING)
        self.truth.kinds[kind] = {self._extras(operator, name, group, f"{kind}Suite")}
        self._use(f"{name}.other.test", kind)
        if self._maybe(0.5):
            self.owners.append({"crds": [f"*.{name}.other.test"], "operator": "shop"})

    def _subscription(self, name: str, group: str, kind: str) -> None:
        is_manual = self._maybe(0.2)
        spec = {"name": name, "installPlanApproval": "Manual" if is_manual else "Automatic"}
        subscription = self._add(
            resource("operators.coreos.com/v1", "OperatorGroup", name),
            resource("operators.coreos.com/v1alpha1", "Subscription", name, spec=spec),
            needs=["never"] * is_manual,
        )
        # Nobody approves the manual one, whose kind is there from an earlier version.
        self.truth.kinds[kind] = set() if is_manual else {subscription}
        self.has_order &= not is_manual
        self._use(group, kind)

    def _package(self, name: str, group: str, kind: str) -> None:
        self.truth.kinds[kind] = {
            self._add(
                *parts.account(name),
                resource("pkg.crossplane.io/v1beta1", "DeploymentRuntimeConfig", name),
                resource("pkg.crossplane.io/v1", "Provider", name, spec={"runtimeConfigRef": {"name": name}}),
            )
        }
        self._use(group, kind)

    def _job(self, name: str, group: str, kind: str) -> None:
        installer = job(f"install-{name}", WRITES_CRDS, annotations={HOOK: "Sync"} if self._maybe(0.5) else None)
        self.truth.kinds[kind] = {self._add(*installer, needs=self._hidden_needs(name))}
        self._use(group, kind)

    def _bystanders(self) -> None:
        """Some never turn healthy, and one only once everything else is there."""
        everything = [name_of(item) for item in self.objects if item["kind"].startswith("Thing")]
        self._add(*deployment("web"), needs=everything)
        self._add(resource("monitoring.coreos.com/v1", "ServiceMonitor", "web", namespace=NAMESPACE))
        claim = resource("v1", "PersistentVolumeClaim", "unused")
        for item in (ingress("web"), service("public", "web", type="LoadBalancer"), claim):
            if self._maybe(0.4):
                self._add(item, needs=["never"])

    def _write_waves(self) -> None:
        self.has_order = False
        movable = [item for item in self.objects if item["kind"] != "CustomResourceDefinition"]
        for item in self._random.sample(movable, 3):
            annotations = item["metadata"].get("annotations") or {}
            item["metadata"]["annotations"] = annotations | {WAVE: str(self._random.choice([-2, -1, -1, 1]))}
