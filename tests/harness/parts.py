"""Builders for the objects of the small releases that these tests make up."""

NAMESPACE = "operator-system"
RBAC = "rbac.authorization.k8s.io"
ADMISSION = "admissionregistration.k8s.io"
# Any user may listen here, unlike on 443.
WEBHOOK_PORT = 9443


def resource(api_version: str, kind: str, name: str, annotations=None, labels=None, **fields) -> dict:
    metadata = {"name": name, "annotations": annotations, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def crd(group: str, kind: str, plural="", scope="Cluster", spec_schema=None, labels=None) -> dict:
    plural = plural or f"{kind.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": spec_schema or anything, "status": anything}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
    }
    return resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", labels=labels, spec=spec
    )


def rule(group: str, resources: str, verbs: str = "get list watch create update patch") -> dict:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


WRITES_CRDS = rule("apiextensions.k8s.io", "customresourcedefinitions")
WRITES_WEBHOOKS = rule(ADMISSION, "validatingwebhookconfigurations mutatingwebhookconfigurations", "get list update")
WRITES_SECRETS = rule("", "secrets")


def account(name: str, rules=(), annotations=None) -> list[dict]:
    service_account = resource("v1", "ServiceAccount", name, annotations)
    if not rules:
        return [service_account]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": NAMESPACE}],
    }
    return [
        service_account,
        resource(f"{RBAC}/v1", "ClusterRole", name, annotations, rules=list(rules)),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", name, annotations, **binding),
    ]


def deployment(name: str, *rules: dict, secret="", annotations=None, image_tag="1", **pod) -> list[dict]:
    """A Deployment with its own account. It mounts `secret`; other keywords go into the pod's spec."""
    if secret:
        pod["volumes"] = [*pod.get("volumes", []), {"name": "tls", "secret": {"secretName": secret}}]
    spec = {"selector": {"matchLabels": {"app": name}}, "template": _template(name, image_tag, pod)}
    return [*account(name, rules), resource("apps/v1", "Deployment", name, annotations, spec=spec)]


def hook(name: str, helm_hook: str, *rules: dict) -> list[dict]:
    annotations = {"helm.sh/hook": helm_hook}
    spec = {"template": _template(name, "1", {"restartPolicy": "Never"})}
    return [*account(name, rules, annotations), resource("batch/v1", "Job", name, annotations, spec=spec)]


def service(name: str, selects: str = "", **spec) -> dict:
    ports = [{"name": "https", "port": WEBHOOK_PORT}]
    return resource("v1", "Service", name, spec={"selector": {"app": selects or name}, "ports": ports, **spec})


def client_config(served_by: str) -> dict:
    return {"service": {"name": served_by, "namespace": NAMESPACE, "port": WEBHOOK_PORT}}


def webhook(name: str, group: str, resources: str, annotations=None, kind="Validating") -> list[dict]:
    """A fail-closed webhook with no CA yet, and the Service in front of the Deployment of the same name."""
    entry = {
        "name": f"{name}.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": client_config(name),
        "rules": [
            {
                "apiGroups": [group],
                "apiVersions": ["*"],
                "operations": ["CREATE", "UPDATE"],
                "resources": resources.split(),
            }
        ],
    }
    return [
        service(name),
        resource(f"{ADMISSION}/v1", f"{kind}WebhookConfiguration", name, annotations, webhooks=[entry]),
    ]


def ingress(name: str) -> dict:
    backend = {"service": {"name": name, "port": {"number": 80}}}
    return resource("networking.k8s.io/v1", "Ingress", name, spec={"defaultBackend": backend})


def secret(name: str) -> dict:
    return resource("v1", "Secret", name)


def _template(name: str, image_tag: str, pod: dict) -> dict:
    container = {"name": "main", "image": f"registry.example.com/{name}:{image_tag}"}
    return {
        "metadata": {"labels": {"app": name}},
        "spec": {"serviceAccountName": name, "containers": [container], **pod},
    }
