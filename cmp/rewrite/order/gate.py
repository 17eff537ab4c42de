"""The gate: a hook Job that holds the sync until CRDs that appear at run time are Established."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import MANAGED_BY, PLUGIN_NAME, is_ours, object_name
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.index import ResourceIndex
from cmp.kube.rbac import RBAC
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.policy.settings import GateSettings
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.providers import CrdProvider

# The kubelet expands $(NAME) in a command, so nothing but a well-formed name may reach the gate's.
_CRD_NAME = r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+"

# Where the operator runs, and how it reaches the API server, the gate can too.
_INHERITED = ("hostNetwork", "dnsPolicy", "dnsConfig", "hostAliases", "nodeSelector", "tolerations", "imagePullSecrets")
_ENDPOINT = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")

# A mesh's sidecar would outlive kubectl, and the Job would never finish.
_NO_MESH_LABELS = {"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"}
_NO_MESH_ANNOTATIONS = {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"}

_OURS = {MANAGED_BY: PLUGIN_NAME}
_NOBODY = 65532
# Time to be scheduled and to pull the image. The deadline deletes the pod, so kubectl should be the one to give up.
_START_UP_SECONDS = 120


class Gate(NamedTuple):
    """`operator` is absent when the controller that makes the CRDs belongs to another app."""

    crds: tuple[str, ...]
    namespace: str
    operator: Workload | None


def choose_gates(
    dependencies: Iterable[Dependency], app: RenderedApp
) -> tuple[dict[Gate, list[Dependency]], list[Finding]]:
    """The gates that a render needs: one for each operator, and one for all the defining resources of a kind."""
    settings = app.settings.gate
    if not settings.enabled or any(map(is_ours, app.index.of_kind("batch", "Job"))):
        return {}, []
    findings = []
    groups: dict[object, list[tuple[Dependency, CrdProvider]]] = {}
    for dependency in dependencies:
        provider = dependency.provider
        if provider is None or provider.source == "aggregated":
            continue
        if provider.is_surely_crd and re.fullmatch(_CRD_NAME, provider.name):
            waves = frozenset(map(sync.wave, dependency.first))
            key = (provider.installers[0][:2] if provider.source == "definition" else provider.installers, waves)
            groups.setdefault(key, []).append((dependency, provider))
        else:
            fix = "If it is a CRD, write its full name in the policy's 'owners', with 'operator' set to this app."
            findings += no_gate(provider, f"nothing says for sure which CRD serves it. {fix}")
    gates: dict[Gate, list[Dependency]] = {}
    for members in groups.values():
        operator = _operator(members[0][1], app)
        # With no namespace at all, kubectl puts the operator in the default one.
        namespace = (
            (operator.namespace or "default") if operator else settings.namespace or sync.home_namespace(app.index)
        )
        if namespace:
            crds = tuple(sorted({provider.name for _, provider in members}))
            gates[Gate(crds, namespace, operator)] = [dependency for dependency, _ in members]
        else:
            why = "the render uses no namespace that one could run in. Set 'gate.namespace' in the policy."
            findings += (finding for _, provider in members for finding in no_gate(provider, why))
    return gates, findings


def _operator(provider: CrdProvider, app: RenderedApp) -> Workload | None:
    """The workload that makes the CRD, if this app renders it."""
    installer = app.installers(provider)[0]
    workloads = app.index.workloads
    return workloads.get(installer) or next((workloads[each] for each in app.controllers(installer.group)), None)


@rule("no-gate", "warning", "A CRD appears at run time and no gate waits for it, so the sync may race it.")
def no_gate(provider: CrdProvider, why: str) -> Iterator[Problem]:
    message = f"Its resources come after {provider.installers[0]}, but no gate waits for the kind, as {why}"
    yield Problem(provider.label, message)


def gate_objects(gate: Gate, name: str, wave: int, settings: GateSettings, index: ResourceIndex) -> list[Resource]:
    def resource(api_version: str, kind: str, annotations: dict[str, str], **fields: Any) -> Resource:
        place = {} if kind.startswith("Cluster") else {"namespace": gate.namespace}
        metadata = {"name": name, **place, "labels": _OURS, "annotations": {sync.SYNC_WAVE: str(wave), **annotations}}
        return Resource.from_object({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    reads = {
        "apiGroups": ["apiextensions.k8s.io"],
        "resources": ["customresourcedefinitions"],
        "resourceNames": list(gate.crds),
        "verbs": ["get", "list", "watch"],
    }
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
    account = {"kind": "ServiceAccount", "name": name, "namespace": gate.namespace}
    hook = {sync.HOOK: "Sync", sync.HOOK_DELETE_POLICY: "BeforeHookCreation,HookSucceeded"}
    job = {
        "backoffLimit": 0,
        "activeDeadlineSeconds": settings.timeout + _START_UP_SECONDS,
        "template": {
            "metadata": {"labels": _OURS | _NO_MESH_LABELS, "annotations": _NO_MESH_ANNOTATIONS},
            "spec": _pod(gate, name, settings, index),
        },
    }
    return [
        resource("v1", "ServiceAccount", {}),
        resource(f"{RBAC}/v1", "ClusterRole", {}, rules=[reads]),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", {}, roleRef=role, subjects=[account]),
        resource("batch/v1", "Job", hook, spec=job),
    ]


def _pod(gate: Gate, account: str, settings: GateSettings, index: ResourceIndex) -> dict[str, Any]:
    """The image has no shell, and `--for=create` takes one name. At `-v=6` its log names the CRD that is missing."""
    endpoint = _endpoint_settings(gate.operator, index) if gate.operator else {}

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
