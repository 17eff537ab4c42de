"""What every Kubernetes API server serves without a CRD."""

_BUILTIN_GROUPS = frozenset(
    ["", "apps", "autoscaling", "batch", "extensions", "policy"]
    + [
        f"{name}.k8s.io"
        for name in (
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "authentication",
            "authorization",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "internal.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
            "storagemigration",
        )
    ]
)

_CLUSTER_SCOPED = frozenset(
    (
        "APIService",
        "CSIDriver",
        "CSINode",
        "CertificateSigningRequest",
        "ClusterRole",
        "ClusterRoleBinding",
        "ClusterTrustBundle",
        "CustomResourceDefinition",
        "DeviceClass",
        "FlowSchema",
        "IPAddress",
        "IngressClass",
        "MutatingAdmissionPolicy",
        "MutatingAdmissionPolicyBinding",
        "MutatingWebhookConfiguration",
        "Namespace",
        "Node",
        "PersistentVolume",
        "PodSecurityPolicy",
        "PriorityClass",
        "PriorityLevelConfiguration",
        "ResourceSlice",
        "RuntimeClass",
        "ServiceCIDR",
        "StorageClass",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration",
        "VolumeAttachment",
        "VolumeAttributesClass",
    )
)


def is_builtin(group: str) -> bool:
    return group in _BUILTIN_GROUPS


def is_cluster_scoped(group: str, kind: str) -> bool:
    """Known for built-in kinds only: a custom resource's scope is in its CRD."""
    return kind in _CLUSTER_SCOPED and is_builtin(group)


def builtin_plural(kind: str) -> str:
    """The resource name of a built-in kind. Never use it for a custom one, whose author chose the plural."""
    name = kind.lower()
    if name == "endpoints":
        return name
    return name + "es" if name.endswith("s") else name[:-1] + "ies" if name.endswith("y") else name + "s"
