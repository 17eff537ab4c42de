"""Builders for the Kubernetes objects, Applications and charts that tests make up."""

from tests.harness import manifests

NAMESPACE = "operator-system"
RBAC = "rbac.authorization.k8s.io"
ADMISSION = "admissionregistration.k8s.io"
ARGO = "argoproj.io/v1alpha1"
PLUGIN = {"name": "crd-steward"}
REPO_URL = "https://git.example.com/platform.git"
# Any user may listen here, unlike on 443.
WEBHOOK_PORT = 9443

WAVE = "argocd.argoproj.io/sync-wave"
OPTIONS = "argocd.argoproj.io/sync-options"
HOOK = "argocd.argoproj.io/hook"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
GATE = ("crd-steward", "gate")

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def resource(api_version: str, kind: str, name: str, annotations=None, labels=None, namespace="", **fields) -> dict:
    metadata = {"name": name, "namespace": namespace, "annotations": annotations, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def with_metadata(item: dict, **metadata) -> dict:
    """A copy of the object with these fields of its metadata replaced."""
    return {**item, "metadata": item["metadata"] | metadata}


def in_wave(wave: int, item: dict) -> dict:
    return with_metadata(item, annotations={WAVE: str(wave)})


def tracked_to(app: str, item: dict, destination: str = "apps") -> dict:
    """A copy of the object with the annotation by which Argo CD tracks it."""
    group, metadata = item["apiVersion"].rpartition("/")[0], item["metadata"]
    place = f"{metadata.get('namespace', destination)}/{metadata['name']}"
    return with_metadata(item, annotations={TRACKING_ID: f"{app}:{group}/{item['kind']}:{place}"})


def is_gate(item: dict) -> bool:
    labels = manifests.dig(item, "metadata", "labels", default={})
    return (labels.get("app.kubernetes.io/managed-by"), labels.get("app.kubernetes.io/component")) == GATE


def is_guard(item: dict) -> bool:
    return (item["metadata"].get("labels") or {}).get("app.kubernetes.io/component") == "guard"


def config_map(name: str, **data: str) -> dict:
    return resource("v1", "ConfigMap", name, **({"data": data} if data else {}))


def crd(group: str, kind: str, plural="", scope="Cluster", spec_schema=None, labels=None, versions=("v1",), **more):
    """All versions are served with one schema, and the first is stored. Other keywords go into the CRD's spec."""
    plural = plural or f"{kind.lower()}s"

    def version(name: str) -> dict:
        schema = object_schema(spec=spec_schema or {**ANYTHING}, status={**ANYTHING})
        flags = {"name": name, "served": True, "storage": name == versions[0]}
        return {**flags, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}

    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "scope": scope, "names": names, "versions": list(map(version, versions)), **more}
    return resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", labels=labels, spec=spec
    )


def object_schema(required=(), **properties: dict) -> dict:
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def text_fields(*names: str) -> dict:
    """The schema of an object with these fields, all strings."""
    return object_schema(**dict.fromkeys(names, TEXT))


def conversion_webhook(served_by: str) -> dict:
    """A value for a CRD's `conversion`."""
    settings = {"conversionReviewVersions": ["v1"], "clientConfig": client_config(served_by)}
    return {"strategy": "Webhook", "webhook": settings}


def rule(group: str, resources: str, verbs: str = "get list watch create update patch") -> dict:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


WRITES_CRDS = rule("apiextensions.k8s.io", "customresourcedefinitions")
WRITES_WEBHOOKS = rule(ADMISSION, "validatingwebhookconfigurations mutatingwebhookconfigurations", "get list update")
WRITES_SECRETS = rule("", "secrets")


def account(name: str, rules=(), annotations=None, namespace=NAMESPACE) -> list[dict]:
    service_account = resource("v1", "ServiceAccount", name, annotations)
    if not rules:
        return [service_account]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    return [
        service_account,
        resource(f"{RBAC}/v1", "ClusterRole", name, annotations, rules=list(rules)),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", name, annotations, **binding),
    ]


def deployment(
    name: str, *rules: dict, secret="", annotations=None, image_tag="1", namespace=NAMESPACE, container=None, **pod
) -> list[dict]:
    """A Deployment, last, with its own account, which is bound in `namespace`.

    It mounts `secret`. The keys of `container` go into its container, and other keywords into the pod's spec.
    """
    if secret:
        pod["volumes"] = [*pod.get("volumes", []), {"name": "tls", "secret": {"secretName": secret}}]
    spec = {"selector": {"matchLabels": {"app": name}}, "template": _template(name, image_tag, pod)}
    spec["template"]["spec"]["containers"][0] |= container or {}
    return [*account(name, rules, namespace=namespace), resource("apps/v1", "Deployment", name, annotations, spec=spec)]


def operator(name: str, group: str, plural: str, namespace=NAMESPACE) -> list[dict]:
    """A Deployment whose RBAC shows that it installs the CRD `plural.group` once it runs."""
    return deployment(name, WRITES_CRDS, rule(group, plural), namespace=namespace)


def job(name: str, *rules: dict, annotations=None, is_all_hooks=False, container=None, **pod) -> list[dict]:
    """A Job, last, with its own account. That has the Job's annotations too if `is_all_hooks`."""
    spec = {"template": _template(name, "1", {"restartPolicy": "Never", **pod})}
    spec["template"]["spec"]["containers"][0] |= container or {}
    rights = account(name, rules, annotations if is_all_hooks else None)
    return [*rights, resource("batch/v1", "Job", name, annotations, spec=spec)]


def hook(name: str, helm_hook: str, *rules: dict) -> list[dict]:
    return job(name, *rules, annotations={"helm.sh/hook": helm_hook}, is_all_hooks=True)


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


def application(
    name: str, namespace="default", *, cluster="", sync_options=("CreateNamespace=true",), retries=0, **source
) -> dict:
    """Other keywords go into its source: `path="apps/web"`, `helm={...}`, `plugin=PLUGIN`."""
    destination = {"name": cluster} if cluster else {"server": "https://kubernetes.default.svc"}
    sync_policy = {"syncOptions": list(sync_options), "retry": retries and {"limit": retries}}
    spec = {
        "project": "default",
        "source": {"repoURL": REPO_URL, "targetRevision": "HEAD", **source},
        "destination": {**destination, "namespace": namespace},
        "syncPolicy": {key: value for key, value in sync_policy.items() if value},
    }
    return resource(ARGO, "Application", name, namespace="argocd", spec=spec)


def application_set(name: str, generators: list[dict], template: dict, **spec) -> dict:
    """`template` is an Application."""
    metadata = {key: value for key, value in template["metadata"].items() if key in ("name", "labels")}
    template = {"metadata": metadata, "spec": template["spec"]}
    return resource(ARGO, "ApplicationSet", name, spec={"generators": generators, "template": template, **spec})


def chart(template: list[dict] | str, name="chart", version="1.0.0", values="") -> dict[str, str]:
    """The files of a chart with one template, for `write_files`."""
    return {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n",
        "templates/all.yaml": manifests.text_of(template),
        **({"values.yaml": values} if values else {}),
    }


def _template(name: str, image_tag: str, pod: dict) -> dict:
    container = {"name": "main", "image": f"registry.example.com/{name}:{image_tag}"}
    return {
        "metadata": {"labels": {"app": name}},
        "spec": {"serviceAccountName": name, "containers": [container], **pod},
    }
