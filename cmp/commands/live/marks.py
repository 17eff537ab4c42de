"""What a live object's metadata says about who wrote it and what protects it.

Marks are claims, and they outlive whoever made them. `holders` weighs them against Helm's and Argo CD's own records.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import OWNER
from cmp.argocd.tracking import TRACKING_ID
from cmp.clients.cluster import Object
from cmp.kube import fields
from cmp.kube.resource import CRD, NAMESPACE, ResourceKey

RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"
ARGO_MANAGER = "argocd-controller"
GUARDS = ("Prune=false", "Delete=false")

Tool = Literal["helm", "argo", "kubectl", "steward", "server", "other"]

_TOOLS: dict[str, Tool] = {
    "helm": "helm",
    "helm-controller": "helm",
    "terraform-provider-helm": "helm",
    ARGO_MANAGER: "argo",
    "argocd-application-controller": "argo",
    "before-first-apply": "kubectl",
    "crd-steward": "steward",
    "kube-apiserver": "server",
}
# The other kubectl managers (kubectl-edit, kubectl-label, ...) are a person changing one field.
_KUBECTL_INSTALLERS = (
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-last-applied",
    "kubectl-create",
    "kubectl-replace",
)


class ReleaseName(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Manager:
    """One entry of `metadata.managedFields`."""

    entry: Object

    @property
    def name(self) -> str:
        return fields.string(self.entry, "manager")

    @property
    def applies(self) -> bool:
        return self.entry.get("operation") == "Apply"

    @property
    def tool(self) -> Tool:
        if self.name.startswith("kubectl"):
            return "kubectl"
        return _TOOLS.get(self.name.partition("_")[0].removesuffix(".exe"), "other")

    @property
    def installs(self) -> bool:
        """Whether it writes whole manifests, which a new source of manifests is meant to replace."""
        return self.tool in ("helm", "argo") or self.name in (*_KUBECTL_INSTALLERS, "before-first-apply")

    def owns(self, *path: str) -> bool:
        return fields.dig(self.entry, "fieldsV1", *(f"f:{step}" for step in path)) is not None


@dataclass(frozen=True)
class Marks:
    live: Object

    @property
    def metadata(self) -> Object:
        return fields.mapping(self.live, "metadata")

    @property
    def key(self) -> ResourceKey:
        group = fields.string(self.live, "apiVersion").rpartition("/")[0]
        return ResourceKey(group, self.live["kind"], self.metadata.get("namespace", ""), self.metadata["name"])

    @property
    def is_crd(self) -> bool:
        return self.key[:2] == CRD

    @property
    def is_namespace(self) -> bool:
        return self.key[:2] == NAMESPACE

    @property
    def subject(self) -> str:
        """A CRD goes by its name alone, as in every other finding."""
        return self.key.name if self.is_crd else str(self.key)

    @property
    def annotations(self) -> dict[str, str]:
        return fields.mapping(self.metadata, "annotations")

    @property
    def labels(self) -> dict[str, str]:
        return fields.mapping(self.metadata, "labels")

    @property
    def owner(self) -> str:
        return self.annotations.get(OWNER, "")

    @property
    def release(self) -> ReleaseName | None:
        name = self.annotations.get(RELEASE_NAME)
        return ReleaseName(self.annotations.get(RELEASE_NAMESPACE, ""), name) if name else None

    @property
    def tracked_by(self) -> str:
        """The app in the tracking id. Argo CD ignores an id that was copied from another object, and so does this."""
        parts = self.annotations.get(TRACKING_ID, "").split(":", 2)
        if len(parts) != 3:
            return ""
        key = self.key
        namespace, _, name = parts[2].partition("/")
        same = (parts[1], name) == (f"{key.group}/{key.kind}", key.name) and key.namespace in ("", namespace)
        return parts[0] if same else ""

    @property
    def managers(self) -> list[Manager]:
        return [Manager(entry) for entry in fields.mappings(self.metadata, "managedFields")]

    @property
    def authors(self) -> list[Manager]:
        """The managers that define the object, as against those that added a label or injected a CA."""
        defining = ("spec", "versions") if self.is_crd else ("metadata", "labels", "kubernetes.io/metadata.name")
        return [
            manager
            for manager in self.managers
            if manager.tool not in ("steward", "server") and (manager.installs or manager.owns(*defining))
        ]

    @property
    def owner_references(self) -> list[str]:
        return [f"{entry['kind']}/{entry['name']}" for entry in fields.mappings(self.metadata, "ownerReferences")]

    @property
    def terminating_since(self) -> str:
        return fields.string(self.metadata, "deletionTimestamp")

    @property
    def helm_keeps(self) -> bool:
        return self.annotations.get(sync.HELM_RESOURCE_POLICY) == "keep"

    def has_option(self, option: str) -> bool:
        """Argo CD reads the first `ResourceKey=` in the list."""
        listed = [item.strip() for item in self.annotations.get(sync.SYNC_OPTIONS, "").split(",")]
        prefix = option.partition("=")[0] + "="
        return next((item for item in listed if item.startswith(prefix)), "") == option

    def guards(self) -> dict[str, str]:
        """The annotation that stops Argo CD from pruning the object, and from deleting it with its app."""
        return {sync.SYNC_OPTIONS: sync.merge_sync_options(self.annotations.get(sync.SYNC_OPTIONS, ""), *GUARDS)}

    def patch(self, annotations: dict[str, str | None], labels: dict[str, str | None], **more: Any) -> Object | None:
        """A merge patch of the metadata that differs, or None. A value of None removes the key."""
        changed = {
            "annotations": {key: value for key, value in annotations.items() if self.annotations.get(key) != value},
            "labels": {key: value for key, value in labels.items() if self.labels.get(key) != value},
        }
        metadata = {name: values for name, values in changed.items() if values}
        metadata |= {name: value for name, value in more.items() if self.metadata.get(name) != value}
        return {"metadata": metadata} if metadata else None


def same_app(one: str, other: str) -> bool:
    """An Application outside Argo CD's own namespace is tracked as `namespace_name`, and named either way."""
    return one == other or one == other.partition("_")[2] != "" or other == one.partition("_")[2] != ""
