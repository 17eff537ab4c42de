"""The gate: a hook Job that holds the sync until CRDs that appear at run time are Established."""

from typing import Any, NamedTuple

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.fields import mapping, mappings, string
from cmp.documents.inventory import Inventory
from cmp.documents.names import object_name
from cmp.documents.rbac import RBAC
from cmp.documents.workloads import Workload
from cmp.policy.settings import GateSettings

# Where the operator runs, and how it reaches the API server, the gate can too.
_INHERITED = ("hostNetwork", "dnsPolicy", "dnsConfig", "hostAliases", "nodeSelector", "tolerations", "imagePullSecrets")
_ENDPOINT = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")

# A mesh's sidecar would outlive kubectl, and the Job would never finish.
_NO_MESH_LABELS = {"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"}
_NO_MESH_ANNOTATIONS = {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"}

_OURS = {argo.MANAGED_BY: argo.PLUGIN}
_NOBODY = 65532
# Time to be scheduled and to pull the image. The deadline deletes the pod, so kubectl should be the one to give up.
_START_UP_SECONDS = 120


class Gate(NamedTuple):
    """`operator` is absent when the controller that makes the CRDs belongs to another app."""

    crds: tuple[str, ...]
    namespace: str
    operator: Workload | None


def gate_objects(gate: Gate, name: str, wave: int, settings: GateSettings, inventory: Inventory) -> list[Document]:
    def resource(api_version: str, kind: str, annotations: dict[str, str], **fields: Any) -> Document:
        place = {} if kind.startswith("Cluster") else {"namespace": gate.namespace}
        metadata = {"name": name, **place, "labels": _OURS, "annotations": {argo.SYNC_WAVE: str(wave), **annotations}}
        return Document.from_object({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    reads = {
        "apiGroups": ["apiextensions.k8s.io"],
        "resources": ["customresourcedefinitions"],
        "resourceNames": list(gate.crds),
        "verbs": ["get", "list", "watch"],
    }
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
    account = {"kind": "ServiceAccount", "name": name, "namespace": gate.namespace}
    hook = {argo.HOOK: "Sync", argo.HOOK_DELETE_POLICY: "BeforeHookCreation,HookSucceeded"}
    job = {
        "backoffLimit": 0,
        "activeDeadlineSeconds": settings.timeout + _START_UP_SECONDS,
        "template": {
            "metadata": {"labels": _OURS | _NO_MESH_LABELS, "annotations": _NO_MESH_ANNOTATIONS},
            "spec": _pod(gate, name, settings, inventory),
        },
    }
    return [
        resource("v1", "ServiceAccount", {}),
        resource(f"{RBAC}/v1", "ClusterRole", {}, rules=[reads]),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", {}, roleRef=role, subjects=[account]),
        resource("batch/v1", "Job", hook, spec=job),
    ]


def _pod(gate: Gate, account: str, settings: GateSettings, inventory: Inventory) -> dict[str, Any]:
    """The image has no shell, and `--for=create` takes one name. At `-v=6` its log names the CRD that is missing."""
    endpoint = _endpoint_settings(gate.operator, inventory) if gate.operator else {}

    def wait(name: str, crds: tuple[str, ...], *flags: str) -> dict[str, Any]:
        targets = [f"customresourcedefinition/{crd}" for crd in crds]
        return {
            "name": object_name(name),
            "image": settings.image,
            "command": ["kubectl", "wait", *flags, f"--timeout={settings.timeout}s", *targets],
            **endpoint,
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": True,
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }

    theirs = gate.operator.pod if gate.operator else {}
    return {
        "restartPolicy": "Never",
        "serviceAccountName": account,
        **{field: theirs[field] for field in _INHERITED if theirs.get(field)},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "runAsGroup": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "initContainers": [wait(crd, (crd,), "--for=create", "-v=6") for crd in gate.crds],
        "containers": [wait("established", gate.crds, "--for=condition=Established")],
    }


def _endpoint_settings(operator: Workload, inventory: Inventory) -> dict[str, Any]:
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
            rendered = inventory.find("", "ConfigMap", operator.namespace, name)
            if name and (rendered is None or _ENDPOINT[0] in mapping(rendered.data, "data")):
                sources[name] = source
    return {field: [*found.values()] for field, found in (("env", variables), ("envFrom", sources)) if found}
