"""Makes the cluster cold again, which is much quicker than starting another."""

import contextlib

from tests.harness.api import CRD, ApiError
from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.real.app import APPLICATION
from tests.real.install import NAMESPACE

PROJECT = ("argoproj.io/v1alpha1", "AppProject")
RBAC = "rbac.authorization.k8s.io/v1"
ADMISSION = "admissionregistration.k8s.io/v1"
# In this order, an operator loses its rights before it can put anything back.
KINDS = (
    *((RBAC, kind) for kind in ("ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role")),
    *((ADMISSION, f"{kind}WebhookConfiguration") for kind in ("Mutating", "Validating")),
    *((ADMISSION, kind) for kind in ("ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy")),
    # One that has lost its server keeps every namespace from going.
    ("apiregistration.k8s.io/v1", "APIService"),
    ("v1", "Namespace"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    *(("v1", kind) for kind in ("Pod", "ServiceAccount", "ConfigMap", "ResourceQuota")),
    ("v1", "PersistentVolume"),
    ("coordination.k8s.io/v1", "Lease"),
)


def reset(api) -> None:
    """Delete what tests created outside Argo CD's namespace, and restart its controller with an empty cache."""
    clusters = api.list("v1", "Secret", NAMESPACE, labelSelector="argocd.argoproj.io/secret-type=cluster")
    own = [_remove(api, item) for item in (*_added(api, APPLICATION, PROJECT), *clusters)]
    if own or _added(api, CRD) or _remove_others(api):
        empty(api, lambda: _remove(api, api.get("v1", "Pod", "argocd-application-controller-0", NAMESPACE)))


def empty(api, once_the_crds_are_gone=lambda: None) -> None:
    """Delete all that apps have brought. The Applications stay."""
    _remove_others(api)
    wait_for(lambda: not _remove_crds(api), "CRDs to go", interval=1)
    once_the_crds_are_gone()
    wait_for(lambda: not _remove_others(api) and not _remove_crds(api), "namespaces to go", 240, interval=2)


def _added(api, *kinds) -> list[dict]:
    installed = api.get(*PROJECT, "default", NAMESPACE)["metadata"]["creationTimestamp"]
    found = [item for kind in kinds for item in api.list(*kind)]
    return [item for item in found if item["metadata"]["creationTimestamp"] > installed and not _is_installed(item)]


def _remove_others(api) -> list[dict]:
    return [_remove(api, item) for item in _added(api, *KINDS) if item["metadata"].get("namespace") != NAMESPACE]


def _remove_crds(api) -> list[dict]:
    crds = _added(api, CRD)
    for crd in crds:
        if not crd["metadata"].get("deletionTimestamp"):
            _delete(api, crd)
            continue
        version = f"{crd['spec']['group']}/{crd['status']['storedVersions'][0]}"
        with contextlib.suppress(ApiError):
            for item in api.list(version, crd["spec"]["names"]["kind"]):
                _remove(api, item)
    return crds


def _is_installed(item: dict) -> bool:
    return dig(item, "metadata", "annotations", "meta.helm.sh/release-name") == "crd-steward"


def _remove(api, item: dict) -> dict:
    if not item["metadata"].get("deletionTimestamp") or item["kind"] == "Pod":
        _delete(api, item)
    if item["metadata"].get("finalizers"):
        with contextlib.suppress(ApiError):
            api.patch(item, {"metadata": {"finalizers": None}})
    return item


def _delete(api, item: dict) -> None:
    """What fails here is found again, and tried again."""
    with contextlib.suppress(ApiError):
        api.request("DELETE", api.path_of(item), gracePeriodSeconds=0, propagationPolicy="Background")
