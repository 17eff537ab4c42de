"""Small objects for tests of plans, bundles and proposals."""


def crd(plural, group, fields=("size",), versions=("v1",), **metadata):
    spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", **metadata},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": plural[:-1].title()},
            "versions": [
                {
                    "name": name,
                    "served": True,
                    "storage": name == versions[0],
                    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
                }
                for name in versions
            ],
        },
    }


def item(api_version, kind, name, metadata=None, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **rest}


def config_map(name, **data):
    return item("v1", "ConfigMap", name, data=data)


def deployment(name, account="default", **container):
    pod = {"serviceAccountName": account, "containers": [{"name": "main", "image": "example.com/main:1", **container}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return item("apps/v1", "Deployment", name, spec={"selector": {"matchLabels": {"app": name}}, "template": template})


def operator(name, namespace, group, plural):
    """An operator whose RBAC shows that it installs `plural.group` once it runs."""
    rbac = "rbac.authorization.k8s.io"
    rules = [
        {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["create"]},
        {"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]},
    ]
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    return [
        item("v1", "ServiceAccount", name),
        item(f"{rbac}/v1", "ClusterRole", name, rules=rules),
        item(f"{rbac}/v1", "ClusterRoleBinding", name, **binding),
        deployment(name, account=name),
    ]
