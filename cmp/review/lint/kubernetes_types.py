"""Recognises Kubernetes' own types inside a schema, by their fields, and home-made versions of the common ones."""

from collections.abc import Iterator

from cmp.kube.fields import mapping, strings
from cmp.review.schema import LIST_MAP_KEYS, LIST_TYPE, Schema, SchemaPath, map_values, properties, type_of

# A large type is known by a few fields that it has had in every release.
_LARGE_TYPES = {
    "Affinity": "nodeAffinity podAffinity podAntiAffinity",
    "Container": "name image command imagePullPolicy terminationMessagePath stdinOnce",
    "DeploymentSpec": "template selector progressDeadlineSeconds revisionHistoryLimit paused",
    "EnvVarSource": "configMapKeyRef fieldRef resourceFieldRef secretKeyRef",
    "JobSpec": "template backoffLimit completions manualSelector parallelism",
    "NodeAffinity": "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution",
    "PersistentVolumeClaimSpec": "accessModes dataSource resources storageClassName volumeMode volumeName",
    "PersistentVolumeClaimStatus": "accessModes capacity conditions phase",
    "PodSecurityContext": "fsGroup runAsNonRoot seLinuxOptions supplementalGroups sysctls",
    "PodSpec": "containers dnsPolicy hostIPC hostPID restartPolicy shareProcessNamespace",
    "Probe": "exec httpGet tcpSocket initialDelaySeconds failureThreshold",
    "SecurityContext": "allowPrivilegeEscalation capabilities privileged procMount readOnlyRootFilesystem",
    "ServiceSpec": "clusterIP externalName externalTrafficPolicy healthCheckNodePort publishNotReadyAddresses",
    "StatefulSetSpec": "template selector podManagementPolicy serviceName volumeClaimTemplates",
    "TopologySpreadConstraint": "labelSelector maxSkew topologyKey whenUnsatisfiable",
    "Volume": "awsElasticBlockStore configMap emptyDir hostPath persistentVolumeClaim",
    "VolumeMount": "mountPath mountPropagation readOnly subPathExpr",
    "VolumeProjection": "configMap downwardAPI secret serviceAccountToken",
}

# A small one is known by all its fields.
_SMALL_TYPES = {
    "Capabilities": "add drop",
    "ConfigMapVolumeSource": "defaultMode items name optional",
    "EnvFromSource": "configMapRef prefix secretRef",
    "HostAlias": "hostnames ip",
    "HorizontalPodAutoscalerBehavior": "scaleDown scaleUp",
    "LabelSelector": "matchExpressions matchLabels",
    "LabelSelectorRequirement": "key operator values",
    "Lifecycle": "postStart preStop",
    "Lifecycle with a stop signal": "postStart preStop stopSignal",
    "NodeSelectorTerm": "matchExpressions matchFields",
    "ObjectMeta": "annotations finalizers labels name namespace",
    "ObjectReference": "apiVersion fieldPath kind name namespace resourceVersion uid",
    "OwnerReference": "apiVersion blockOwnerDeletion controller kind name uid",
    "PersistentVolumeClaimVolumeSource": "claimName readOnly",
    "PodDNSConfig": "nameservers options searches",
    "PolicyRule": "apiGroups nonResourceURLs resourceNames resources verbs",
    "ResourceRequirements": "limits requests",
    "ResourceRequirements with claims": "claims limits requests",
    "SecretEnvSource": "name optional",
    "SecretKeySelector": "key name optional",
    "SecretVolumeSource": "defaultMode items optional secretName",
    "Toleration": "effect key operator tolerationSeconds value",
}

_MARKERS = [frozenset(fields.split()) for fields in _LARGE_TYPES.values()]
_EXACT = {frozenset(fields.split()) for fields in _SMALL_TYPES.values()}

_CONDITION = {
    "type": "string",
    "status": "string",
    "reason": "string",
    "message": "string",
    "lastTransitionTime": "string",
    "observedGeneration": "integer",
}
_SELECTOR = {"matchLabels": "map", "matchExpressions": "array"}
_REQUIREMENTS = {"limits": "map", "requests": "map", "claims": "array"}
# These came later, so a CRD that was generated before them is not wrong.
_NEWER_FIELDS = ("observedGeneration", "claims")


def is_kubernetes_type(schema: Schema) -> bool:
    """Whether the schema is one of Kubernetes' own types, which a CRD's author cannot change."""
    fields = frozenset(mapping(schema, "properties"))
    if fields in _EXACT or fields == _CONDITION.keys() or any(marker <= fields for marker in _MARKERS):
        return True
    # A template, such as PodTemplateSpec, only wraps its spec in metadata.
    is_wrapper = "spec" in fields and fields <= {"apiVersion", "kind", "metadata", "spec", "status"}
    return is_wrapper and is_kubernetes_type(mapping(schema, "properties", "spec"))


def redefinition(schema: Schema, path: SchemaPath) -> str:
    """How a field that stands for a shared type differs from it, or nothing."""
    name, fields = str(path[-1]) if path else "", properties(schema)
    if name == "conditions" and "status" in path and type_of(schema) in ("array", "object"):
        shared, differences = "a list of metav1.Condition", list(_conditions(schema))
    elif _is_selector(name, fields):
        shared, differences = "metav1.LabelSelector", list(_differences(fields, _SELECTOR))
    elif _is_requirements(name, fields):
        shared, differences = "corev1.ResourceRequirements", list(_differences(fields, _REQUIREMENTS))
    else:
        return ""
    return f"differs from {shared}: {'; '.join(differences)}" if differences else ""


def _is_selector(name: str, fields: dict[str, Schema]) -> bool:
    """Whether a field stands for a label selector. One that only adds fields embeds it; `matchFields` selects nodes."""
    if "matchFields" in fields or (fields.keys() > _SELECTOR.keys()):
        return False
    is_named_so = name.lower().endswith("labelselector") or (name.lower().endswith("selector") and "labels" in fields)
    return bool(fields) and (is_named_so or bool(fields.keys() & _SELECTOR.keys()))


def _is_requirements(name: str, fields: dict[str, Schema]) -> bool:
    if fields.keys() > {"limits", "requests", "claims"}:
        return False
    is_named_so = name.lower().endswith(("resources", "resourcerequirements"))
    holds_amounts = any(field.lower().startswith(("cpu", "memory", "limits", "requests")) for field in fields)
    return (is_named_so and holds_amounts) or fields.keys() == {"limits", "requests"}


def _conditions(schema: Schema) -> Iterator[str]:
    if type_of(schema) != "array":
        yield "it is no list"
        return
    fields = properties(mapping(schema, "items"))
    if type_of(mapping(schema, "items")) != "object":
        yield f"its items are of type {type_of(mapping(schema, 'items'))}"
    elif fields:
        yield from _differences(fields, _CONDITION)
    if schema.get(LIST_TYPE) == "map" and strings(schema, LIST_MAP_KEYS) != ["type"]:
        yield "it is not keyed by type"


def _differences(fields: dict[str, Schema], shared: dict[str, str]) -> Iterator[str]:
    if missing := [name for name in shared if name not in fields and name not in _NEWER_FIELDS]:
        yield f"it lacks {', '.join(missing)}"
    if extra := [name for name in fields if name not in shared]:
        yield f"it adds {', '.join(extra)}"
    for name, expected in shared.items():
        if name in fields and _shape(fields[name]) != expected:
            yield f"{name} is of type {_shape(fields[name])}, not {expected}"


def _shape(schema: Schema) -> str:
    is_map = map_values(schema) is not None or (type_of(schema) == "object" and not properties(schema))
    return "map" if is_map else type_of(schema)
