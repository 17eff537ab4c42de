"""The objects that make up a gate: its Job, its account, and the rights that it needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import MANAGED_BY, PLUGIN_NAME, object_name
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import builtin_plural
from cmp.kube.rbac import RBAC
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.gate.checks import GateChecks, digest

# Where the operator runs, and how it reaches the API server, the gate can too.
_INHERITED = ("hostNetwork", "dnsPolicy", "dnsConfig", "hostAliases", "nodeSelector", "tolerations", "imagePullSecrets")
_ENDPOINT = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")

# A mesh's sidecar would outlive the gate, and the Job would never finish.
_NO_MESH_LABELS = {"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"}
_NO_MESH_ANNOTATIONS = {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"}

_OURS = {MANAGED_BY: PLUGIN_NAME}
_GATE_POD = {**_OURS, "app.kubernetes.io/component": "gate"}
_JOB_LABEL = "crd-steward/gate"
# Where pruning is off, a replaced gate stays. It must not leave the app OutOfSync.
_ORDINARY = sync.IGNORE_EXTRANEOUS
DURING_SYNC = {sync.HOOK: "Sync", sync.HOOK_DELETE_POLICY: "BeforeHookCreation,HookSucceeded,HookFailed"}
RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}}
_NETWORKING = "networking.k8s.io"
_NOBODY = 65532
# Time to be scheduled and to pull the image. The deadline deletes the pod, so the gate should be the one to give up.
_START_UP_SECONDS = 120


class GateObjects:
    """Makes the objects of one gate, whose account is called `name`. It runs where `operator` can, if there is one."""

    def __init__(self, name: str, namespace: str, operator: Workload | None, wave: int, app: RenderedApp) -> None:
        self._name, self._namespace, self._operator, self._wave, self._app = name, namespace, operator, wave, app
        self._settings = app.settings.gate

    def with_python(self, checks: GateChecks) -> list[Resource]:
        """The default gate."""
        reads = rules_for(((each.group, builtin_plural(each.kind), each.name) for each in checks.reads), ["get"])
        return [
            *self._account(reads, _ORDINARY),
            *self._dry_run_rights(checks),
            *self._network_policy(),
            self.job(self._name, checks.argument, self._settings.timeout, {}),
        ]

    def job(
        self,
        prefix: str,
        argument: str,
        timeout: int,
        annotations: Mapping[str, str],
        variables_from: str = "",
        uses_dns: bool = False,
    ) -> Resource:
        """An ordinary Job, named by a hash of its spec, so that it runs only when that changes.

        It counts towards the app's health. That change of status resumes the sync at once, where Argo CD 3.6 would let
        five seconds pass after an event on the Job alone. `variables_from` names a ConfigMap that may be absent.
        """
        program = Path(__file__).with_name("program.py").read_text(encoding="utf-8")
        command = ["python3", "-I", "-c", program.replace("$", "$$"), argument]
        container = self._container("gate", self._settings.python_image, command)
        if variables_from:
            container.setdefault("envFrom", []).append({"configMapRef": {"name": variables_from, "optional": True}})
        template = self._template(_GATE_POD, {}, automountServiceAccountToken=True, containers=[container])
        if uses_dns and template["spec"].get("hostNetwork"):
            template["spec"]["dnsPolicy"] = "ClusterFirstWithHostNet"
        job: dict[str, Any] = {
            "backoffLimit": 3,  # the program exits 0, so this counts evictions
            # It may wait as long again for a node or the network.
            "activeDeadlineSeconds": 2 * timeout + _START_UP_SECONDS,
            "template": template,
        }
        name = object_name(prefix, digest(job))
        # The API server refuses to replace a Job whose selector it made up, as an app with Replace=true would.
        template["metadata"]["labels"][_JOB_LABEL] = name
        job |= {"manualSelector": True, "selector": {"matchLabels": {_JOB_LABEL: name}}}
        return self._object("batch/v1", "Job", name, {**_ORDINARY, **annotations}, spec=job)

    def account_alone(self) -> list[Resource]:
        """An account with no rights of its own, and its way to the API server."""
        return [self._object("v1", "ServiceAccount", self._name, _ORDINARY), *self._network_policy()]

    def name_for(self, purpose: str) -> str:
        """A name for more objects of this account."""
        return object_name(self._name, "for", purpose)

    def config_map(self, name: str, data: Mapping[str, str]) -> Resource:
        """A ConfigMap that lasts as long as the sync."""
        return self._object("v1", "ConfigMap", name, DURING_SYNC, data=data)

    def with_kubectl(self, crds: list[str]) -> list[Resource]:
        """The gate for `gate.image`: a hook that waits until CRDs are Established, and fails if they are not.

        The image has no shell, and `--for=create` takes one name. At `-v=6` its log names the CRD that is missing.
        """

        def wait(name: str, names: Sequence[str], *flags: str) -> dict[str, Any]:
            targets = [f"customresourcedefinition/{crd}" for crd in names]
            command = ["kubectl", "wait", *flags, f"--timeout={self._settings.timeout}s", *targets]
            return self._container(object_name(name), self._settings.image, command)

        job = {
            "backoffLimit": 0,
            "activeDeadlineSeconds": self._settings.timeout + _START_UP_SECONDS,
            "template": self._template(
                _OURS,
                {"runAsUser": _NOBODY, "runAsGroup": _NOBODY},
                initContainers=[wait(crd, [crd], "--for=create", "-v=6") for crd in crds],
                containers=[wait("established", crds, "--for=condition=Established")],
            ),
        }
        reads = {
            "apiGroups": ["apiextensions.k8s.io"],
            "resources": ["customresourcedefinitions"],
            "resourceNames": crds,
            "verbs": ["get", "list", "watch"],
        }
        hook = {sync.HOOK: "Sync", sync.HOOK_DELETE_POLICY: "BeforeHookCreation,HookSucceeded"}
        return [*self._account([reads], {}), self._object("batch/v1", "Job", self._name, hook, spec=job)]

    def timers(self, seconds: Iterable[int]) -> Iterator[Resource]:
        """Hook Jobs that are complete at once, with no pod, and that Kubernetes deletes after so many seconds."""
        container = self._container("never-runs", self._settings.image or self._settings.python_image, ["true"])
        for each in seconds:
            template = self._template(_OURS, {}, containers=[container])
            job = {"completions": 0, "ttlSecondsAfterFinished": each, "template": template}
            yield self._object("batch/v1", "Job", object_name(self._name, f"wake-{each}s"), DURING_SYNC, spec=job)

    def _account(self, reads: list[dict[str, Any]], annotations: dict[str, str]) -> list[Resource]:
        """Both gates give these the same names, so that going from one to the other leaves nothing to prune."""
        account = self._object("v1", "ServiceAccount", self._name, annotations)
        return [account, *self.role(self._name, "", reads, annotations)]

    def _dry_run_rights(self, checks: GateChecks) -> Iterator[Resource]:
        """A dry run needs the rights to really write. These are hooks, which Argo CD deletes when the sync ends."""
        by_namespace: dict[str, list[tuple[str, str, str]]] = {}
        for resource, plural in checks.dry_runs.items():
            by_namespace.setdefault(self._role_namespace(resource), []).append((resource.group, plural, resource.name))
        for namespace, resources in sorted(by_namespace.items()):
            rules = rules_for(resources, ["create", "patch"])
            yield from self.role(object_name(self._name, "dry-run"), namespace, rules, DURING_SYNC)

    def _role_namespace(self, resource: Resource) -> str:
        """The namespace for a Role that reaches the resource, or "" if it takes a ClusterRole.

        The AppProject must allow Roles, the kind must be namespaced, and the namespace must exist by the gate's wave.
        """
        index, provider = self._app.index, self._app.providers[resource.group_kind]
        is_allowed = self._settings.roles
        if is_allowed is None:
            is_allowed = all(index.of_kind(RBAC, kind) for kind in ("Role", "RoleBinding"))
        crd = self._app.installers(provider)[0] if provider.source == "rendered" else None
        if not is_allowed or crd is None or crd.get("spec", "scope") != "Namespaced":
            return ""
        namespace = index.namespace_of(resource)
        return namespace if namespace == self._namespace or index.find("", "Namespace", "", namespace) else ""

    def role(
        self, name: str, namespace: str, rules: list[dict[str, Any]], annotations: dict[str, str]
    ) -> Iterator[Resource]:
        kind = "Role" if namespace else "ClusterRole"
        yield self._object(f"{RBAC}/v1", kind, name, annotations, namespace, **({"rules": rules} if rules else {}))
        yield self._object(
            f"{RBAC}/v1",
            f"{kind}Binding",
            name,
            annotations,
            namespace,
            roleRef={"apiGroup": RBAC, "kind": kind, "name": name},
            subjects=[{"kind": "ServiceAccount", "name": self._name, "namespace": self._namespace}],
        )

    def _network_policy(self) -> Iterator[Resource]:
        """No selector names the API server, and its port differs between clusters, so all TCP egress is allowed."""
        is_wanted = self._settings.network_policy
        if is_wanted is None:
            is_wanted = bool(self._app.index.of_kind(_NETWORKING, "NetworkPolicy"))
        if is_wanted and not (self._operator and self._operator.on_host_network):
            egress = [{"ports": [{"protocol": "TCP"}, {"protocol": "UDP", "port": 53}]}]
            spec = {"podSelector": {"matchLabels": _GATE_POD}, "policyTypes": ["Egress"], "egress": egress}
            yield self._object(f"{_NETWORKING}/v1", "NetworkPolicy", self._name, _ORDINARY, spec=spec)

    def _object(
        self, api_version: str, kind: str, name: str, annotations: dict[str, str], namespace: str = "", **fields: Any
    ) -> Resource:
        place = {} if kind.startswith("Cluster") else {"namespace": namespace or self._namespace}
        annotations = {sync.SYNC_WAVE: str(self._wave), **sync.NO_VALIDATION, **annotations}
        metadata = {"name": name, **place, "labels": _OURS, "annotations": annotations}
        return Resource.from_object({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    def _template(self, labels: dict[str, str], user: dict[str, int], **fields: Any) -> dict[str, Any]:
        theirs = self._operator.pod if self._operator else {}
        return {
            "metadata": {"labels": labels | _NO_MESH_LABELS, "annotations": _NO_MESH_ANNOTATIONS},
            "spec": {
                "restartPolicy": "Never",
                "serviceAccountName": self._name,
                **{field: theirs[field] for field in _INHERITED if theirs.get(field)},
                "securityContext": {"runAsNonRoot": True, **user, "seccompProfile": {"type": "RuntimeDefault"}},
                **fields,
            },
        }

    def _container(self, name: str, image: str, command: list[str]) -> dict[str, Any]:
        return {
            "name": name,
            "image": image,
            "command": command,
            **(_endpoint_settings(self._operator, self._app.index) if self._operator else {}),
            "resources": RESOURCES,
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": True,
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }


def rules_for(objects: Iterable[tuple[str, str, str]], verbs: list[str]) -> list[dict[str, Any]]:
    """RBAC rules for just these objects, each given by its group, its plural and its name."""
    names: dict[tuple[str, str], set[str]] = {}
    for group, plural, name in objects:
        names.setdefault((group, plural), set()).add(name)
    return [
        {"apiGroups": [group], "resources": [plural], "resourceNames": sorted(each), "verbs": verbs}
        for (group, plural), each in sorted(names.items())
    ]


def _endpoint_settings(operator: Workload, index: ResourceIndex) -> dict[str, Any]:
    """Before the network plugin runs, the API server's Service address may lead nowhere."""
    variables = {
        name: variable
        for container in operator.containers
        for variable in mappings(container, "env")
        if (name := string(variable, "name")).startswith(_ENDPOINT)
    }
    sources = {}
    for container in operator.containers:
        for source in mappings(container, "envFrom"):
            name = string(source, "configMapRef", "name")
            rendered = index.find("", "ConfigMap", operator.namespace, name)
            if name and (rendered is None or _ENDPOINT[0] in mapping(rendered.data, "data")):
                sources[name] = source
    return {field: [*found.values()] for field, found in (("env", variables), ("envFrom", sources)) if found}
