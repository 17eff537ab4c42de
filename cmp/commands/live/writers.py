"""Which running workloads may write a CRD or a Namespace.

An operator keeps no record of what it manages, and its field manager stays on the object long after it has gone. What
the cluster can prove is the negative: that nothing which runs in it has the right to write the object.
"""

from dataclasses import dataclass

from cmp.clients.cluster import CRDS, NAMESPACES, ApiResource, Cluster, Object
from cmp.commands.live.marks import Marks
from cmp.kube import fields
from cmp.kube.rbac import RBAC

_ROLES = ApiResource(RBAC, "v1", "clusterroles", "ClusterRole", False)
_BINDINGS = ApiResource(RBAC, "v1", "clusterrolebindings", "ClusterRoleBinding", False)
_WORKLOADS = [
    ApiResource("apps", "v1", f"{kind.lower()}s", kind, True) for kind in ("Deployment", "StatefulSet", "DaemonSet")
]
_WRITES = {"*", "update", "patch", "delete"}


@dataclass(frozen=True)
class Writers:
    rules: dict[str, list[Object]]
    """Each workload's cluster-wide RBAC rules."""

    def of(self, marks: Marks) -> list[str]:
        resource = CRDS if marks.is_crd else NAMESPACES
        return sorted(
            workload
            for workload, rules in self.rules.items()
            if any(_allows(rule, resource, marks.key.name) for rule in rules)
        )


def read_writers(cluster: Cluster) -> Writers:
    roles = {role["metadata"]["name"]: fields.mappings(role, "rules") for role in cluster.items(_ROLES)}
    granted: dict[str, list[Object]] = {}
    for binding in cluster.items(_BINDINGS):
        for subject in fields.mappings(binding, "subjects"):
            granted.setdefault(_subject(subject), []).extend(roles.get(binding["roleRef"]["name"], []))
    rules = {}
    for resource in _WORKLOADS:
        for workload in filter(_counts, cluster.items(resource)):
            namespace = workload["metadata"]["namespace"]
            account = fields.string(workload, "spec", "template", "spec", "serviceAccountName") or "default"
            identities = (
                f"system:serviceaccount:{namespace}:{account}",
                f"system:serviceaccounts:{namespace}",
                "system:serviceaccounts",
            )
            rules[str(Marks(workload).key)] = [rule for name in identities for rule in granted.get(name, [])]
    return Writers(rules)


def _subject(subject: Object) -> str:
    if subject["kind"] == "ServiceAccount":
        return f"system:serviceaccount:{subject.get('namespace')}:{subject['name']}"
    return str(subject["name"])


def _counts(workload: Object) -> bool:
    """Argo CD may write anything, but has records of its own."""
    is_argo = Marks(workload).labels.get("app.kubernetes.io/part-of") == "argocd"
    return not is_argo and fields.dig(workload, "spec", "replicas") != 0


def _allows(rule: Object, resource: ApiResource, name: str) -> bool:
    return (
        not _WRITES.isdisjoint(fields.strings(rule, "verbs"))
        and not {"*", resource.group}.isdisjoint(fields.strings(rule, "apiGroups"))
        and not {"*", resource.plural}.isdisjoint(fields.strings(rule, "resources"))
        and name in (fields.strings(rule, "resourceNames") or [name])
    )
