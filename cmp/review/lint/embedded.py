"""Recognises Kubernetes' own types inside a schema, by their fields. A CRD's author cannot change them."""

from cmp.kube.fields import mapping
from cmp.review.schema import Schema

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
_CONDITION = frozenset({"lastTransitionTime", "message", "observedGeneration", "reason", "status", "type"})


def is_kubernetes_type(schema: Schema) -> bool:
    fields = frozenset(mapping(schema, "properties"))
    if fields in _EXACT or fields == _CONDITION or any(marker <= fields for marker in _MARKERS):
        return True
    # A template, such as PodTemplateSpec, only wraps its spec in metadata.
    is_wrapper = "spec" in fields and fields <= {"apiVersion", "kind", "metadata", "spec", "status"}
    return is_wrapper and is_kubernetes_type(mapping(schema, "properties", "spec"))
