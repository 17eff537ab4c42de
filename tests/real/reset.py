"""Makes the cluster cold again, which is much quicker than starting another."""

import contextlib

from tests.harness.api import CRD, ApiError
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
    ("coordination.k8s.io/v1", "Lease"),
)


def reset(api) -> None:
    """Delete what was created after Argo CD, outside its namespace, and restart its controller with an empty cache."""
    installed = api.get(*PROJECT, "default", NAMESPACE)["metadata"]["creationTimestamp"]

    def added(*kinds) -> list[dict]:
        found = [item for kind in kinds for item in api.list(*kind)]
        return [item for item in found if item["metadata"]["creationTimestamp"] > installed]

    def remove_others() -> list[dict]:
        return [_remove(api, item) for item in added(*KINDS) if item["metadata"].get("namespace") != NAMESPACE]

    def remove_crds() -> list[dict]:
        crds = added(CRD)
        for crd in crds:
            if not crd["metadata"].get("deletionTimestamp"):
                _delete(api, crd)
                continue
            version = f"{crd['spec']['group']}/{crd['status']['storedVersions'][0]}"
            with contextlib.suppress(ApiError):
                for item in api.list(version, crd["spec"]["names"]["kind"]):
                    _remove(api, item)
        return crds

    apps = [_remove(api, item) for item in added(APPLICATION, PROJECT)]
    others = remove_others()
    if not (remove_crds() or apps or others):
        return
    wait_for(lambda: not remove_crds(), "CRDs to go", interval=1)
    _remove(api, api.get("v1", "Pod", "argocd-application-controller-0", NAMESPACE))
    wait_for(lambda: not remove_others() and not remove_crds(), "namespaces to go", 240, interval=2)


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
