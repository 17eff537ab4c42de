"""What every Kubernetes API server serves without a CRD."""

ADMISSION = "admissionregistration.k8s.io"
API_SERVICE = ("apiregistration.k8s.io", "APIService")
WEBHOOK_CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
BUILTIN_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")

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
    """Whether a built-in kind is cluster-scoped. False for a custom one, whose scope only its CRD knows."""
    return kind in _CLUSTER_SCOPED and is_builtin(group)


def without_version(api: str) -> str:
    """`group/Kind` for `group/version/Kind`, as Argo CD and Helm list what a cluster serves; or else "".

    >>> without_version("apps/v1/Deployment"), without_version("apps/v1")
    ('apps/Deployment', '')
    """
    return "/".join(api.split("/")[::2]) if api.count("/") == 2 else ""


def builtin_plural(kind: str) -> str:
    """The resource name of a built-in kind. Never use it for a custom one, whose author chose the plural."""
    name = kind.lower()
    if name == "endpoints":
        return name
    return name + "es" if name.endswith("s") else name[:-1] + "ies" if name.endswith("y") else name + "s"
