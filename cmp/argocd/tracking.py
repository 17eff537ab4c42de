"""Which app Argo CD takes an object to belong to, and whether it would prune the object once that app drops it.

Argo CD stamps its tracking on everything that it applies except CRDs. A CRD is tracked all the same if it brings the
tracking label or id itself, or is rendered with a `metadata.namespace`.
"""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import LONGEST_LABEL
from cmp.kube.fields import string, strings
from cmp.kube.resource import Resource, ResourceKey

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"
# Argo CD's default key, and the one that its Helm chart sets.
INSTANCE_LABELS = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")

NO_PRUNE = "Prune=false"
NO_DELETE = "Delete=false"
# On an Application, this makes its deletion delete the objects that it tracks.
RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io"

DEFAULT_CONTROL_NAMESPACE = "argocd"


def control_namespace() -> str:
    """The namespace that Argo CD runs in."""
    return os.environ.get("CMP_ARGOCD_NAMESPACE") or DEFAULT_CONTROL_NAMESPACE


class AppRef(NamedTuple):
    """An Application's identity. `namespace` is empty for one in Argo CD's own namespace.

    >>> AppRef.parse("team/shop"), AppRef.parse("team_shop").instance
    (AppRef(name='shop', namespace='team'), 'team_shop')
    """

    name: str = ""
    namespace: str = ""

    @classmethod
    def parse(cls, text: str) -> "AppRef":
        """Read `name`, `namespace_name` or `namespace/name`. No Kubernetes name holds either separator."""
        namespace, _, name = text.replace("/", "_").rpartition("_")
        return cls(name, namespace)

    @property
    def instance(self) -> str:
        """The name that Argo CD tracks objects by, and gives to a plugin."""
        return f"{self.namespace}_{self.name}" if self.namespace else self.name

    def matches(self, pattern: str) -> bool:
        """Whether a name or a glob means this app. One that gives no namespace means an app in any."""
        return fnmatchcase(self.instance, pattern) or fnmatchcase(self.name, pattern) or self.is_named(pattern)

    def is_named(self, pattern: str) -> bool:
        """As `matches`, but no namespace means Argo CD's own. In any other, a tenant can choose the name.

        >>> [AppRef("crds", "team").is_named(each) for each in ("crds", "*", "team/crds", "*/crds")]
        [False, False, True, True]
        """
        wanted, own = AppRef.parse(pattern), control_namespace()
        return fnmatchcase(self.name, wanted.name) and fnmatchcase(self.namespace or own, wanted.namespace or own)

    def may_be(self, other: "AppRef") -> bool:
        """Whether the two can be one app, given that people and charts often leave the namespace out."""
        return self.name == other.name and (
            self.namespace == other.namespace or not (self.namespace and other.namespace)
        )


class Tracking(NamedTuple):
    """How an Argo CD tracks objects.

    `method` is `annotation`, `label` or `annotation+label`. Empty is unknown, as the default changed in 3.0.
    """

    method: str = ""
    label_keys: tuple[str, ...] = INSTANCE_LABELS
    installation_id: str = ""

    @property
    def stamped_labels(self) -> tuple[str, ...]:
        """The keys of the labels that Argo CD is known to write."""
        return self.label_keys[:1] if "label" in self.method else ()

    def stamp(self, key: ResourceKey, app: AppRef, destination: str) -> tuple[dict[str, str], dict[str, str]]:
        """The annotations and labels that Argo CD puts on an object of `app`."""
        annotations = {}
        if self.method != "label":
            annotations[TRACKING_ID] = (
                f"{app.instance}:{key.group}/{key.kind}:{key.namespace or destination}/{key.name}"
            )
            if self.installation_id:
                annotations[INSTALLATION_ID] = self.installation_id
        return annotations, dict.fromkeys(self.stamped_labels, app.instance[:LONGEST_LABEL].rstrip("-._"))

    def labels_on(self, resource: Resource) -> dict[str, str]:
        """The object's labels by which Argo CD may take it for some app's."""
        if self.method.startswith("annotation"):
            return {}
        return {key: resource.labels[key] for key in self.label_keys if resource.labels.get(key)}

    def apps_of(self, live: Resource) -> dict[AppRef, bool]:
        """The apps that a live object is tracked to. Each is True if that is certain, False if the method decides."""
        apps = {AppRef.parse(str(value)): self.method == "label" for value in self.labels_on(live).values()}
        is_this_argo = self.installation_id in ("", live.annotations.get(INSTALLATION_ID))
        if self.method != "label" and is_this_argo and (app := app_in_tracking_id(live)):
            apps[app] = True
        return apps


class PruneRisk(NamedTuple):
    """What Argo CD would do to an object that left an app's render."""

    # Why Argo CD takes the object for the app's, or "" if it does not.
    tracked_because: str = ""
    # False when that rests on a tracking method, or on a live copy, that is not known.
    is_certain: bool = False
    # What keeps a prune from deleting it, such as "Prune=false", or "".
    spared_by: str = ""

    @property
    def would_prune(self) -> bool:
        return bool(self.tracked_because) and not self.spared_by


def prune_risk(resource: Resource, app: AppRef, tracking: Tracking, *, is_live: bool = False) -> PruneRisk:
    """Whether Argo CD would prune the object once it left the render of `app`.

    A live object is judged by the tracking that it has, and a rendered one by what its live copy may have.
    """
    if not is_live:
        # A Skip object is never applied, so none of its annotations reaches the live copy.
        spared_by = "" if sync.is_skipped(resource) else _spared_by(resource)
        return PruneRisk(_why_tracked_once_applied(resource, app, tracking), not resource.is_crd, spared_by)
    is_certain = tracking.apps_of(resource).get(app)
    if is_certain is None:
        return PruneRisk(spared_by=_spared_by(resource))
    by_id = is_certain and tracking.method != "label"
    return PruneRisk(f"its tracking {'id' if by_id else 'label'} names the app", is_certain, _spared_by(resource))


def app_in_tracking_id(resource: Resource) -> AppRef | None:
    """The app that the object's tracking id names. Like Argo CD, this ignores an id copied from another object."""
    parts = string(resource.annotations, TRACKING_ID).split(":", 2)
    if len(parts) != 3 or not parts[0]:
        return None
    namespace, _, name = parts[2].partition("/")
    is_own = (parts[1], name) == (f"{resource.group}/{resource.kind}", resource.name)
    return AppRef.parse(parts[0]) if is_own and resource.namespace in ("", namespace) else None


def cascades(application: Mapping[str, Any]) -> bool:
    """Whether deleting an Application deletes the objects that it tracks."""
    return any(name.startswith(RESOURCES_FINALIZER) for name in strings(application, "metadata", "finalizers"))


def helm_keeps(resource: Resource) -> bool:
    """Whether it has `helm.sh/resource-policy: keep`. That stops Helm and an app's deletion, but not a prune."""
    return resource.annotations.get(sync.HELM_RESOURCE_POLICY) == "keep"


def survives_app_deletion(resource: Resource) -> bool:
    """Whether its annotations keep it when its app is deleted. A CRD needs none: Argo CD never deletes one then."""
    return helm_keeps(resource) or sync.has_sync_option(resource, NO_DELETE)


def _why_tracked_once_applied(resource: Resource, app: AppRef, tracking: Tracking) -> str:
    if not resource.is_crd:
        return "Argo CD tracks everything that it applies except CRDs"
    if resource.namespace:
        return "it has a metadata.namespace"
    if TRACKING_ID in resource.annotations:
        return "it has a tracking id"
    for key, value in tracking.labels_on(resource).items():
        if not app.name or value in (app.instance, app.name):
            return f"its {key} label {'is' if app.name else 'may be'} the app's name"
    return ""


def _spared_by(resource: Resource) -> str:
    if sync.is_hook(resource) or sync.is_skipped(resource):
        return "its hook annotation"
    if resource.owner_references:
        return "its ownerReferences"
    return NO_PRUNE if sync.has_sync_option(resource, NO_PRUNE) else ""
