"""The things that operators do, from which a test writes a Program. Each function returns a step."""

import copy
import threading

from tests.harness.api import CRD, ApiError, has_condition
from tests.harness.manifests import dig
from tests.harness.standin.pod import NotYetError, Pod
from tests.harness.standin.status import condition

VALIDATING = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
MUTATING = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
API_SERVICE = ("apiregistration.k8s.io/v1", "APIService")
CERT_MANAGER = "cert-manager.io/v1"
ADDRESSED = {"loadBalancer": {"ingress": [{"hostname": "ingress.example.com"}]}}


def makes_secret(name: str):
    def step(pod: Pod):
        _make_secret(pod, name, pod.namespace)

    return step


def fills_secret(name: str):
    """Unlike `makes_secret`, this needs the empty Secret from the chart."""

    def step(pod: Pod):
        secret = _existing(pod, ("v1", "Secret"), name, pod.namespace)
        if not secret.get("data"):
            _update(pod, {**secret, "data": {"ca.crt": pod.authority.bundle}})

    return step


def awaits_secret(name: str):
    """The container crashes until its mounted Secret is filled. The kubelet reads that, not the pod's account."""

    def step(pod: Pod):
        if not dig(pod.kubelet.get("v1", "Secret", name, pod.namespace), "data"):
            raise NotYetError(f"Secret {name} is empty")

    return step


def injects_ca(kind: tuple[str, str], name: str):
    def step(pod: Pod):
        _inject(pod, _existing(pod, kind, name))

    return step


def injects_annotated_cas():
    """As cert-manager's cainjector does, once the Secret or Certificate that an annotation names is there."""

    def step(pod: Pod):
        for item in (item for kind in (VALIDATING, MUTATING, API_SERVICE) for item in pod.api.list(*kind)):
            annotations = dig(item, "metadata", "annotations", default={})
            if source := annotations.get("cert-manager.io/inject-ca-from-secret"):
                available = pod.api.get("v1", "Secret", *reversed(source.split("/")))
            elif source := annotations.get("cert-manager.io/inject-ca-from"):
                available = has_condition(pod.api.get(CERT_MANAGER, "Certificate", *source.split("/")[::-1]), "Ready")
            if source and available:
                _inject(pod, item)

    return step


def issues_certificates():
    """As cert-manager does: a CA issuer waits for its Secret, and a Certificate for its issuer."""

    def step(pod: Pod):
        for issuer in pod.api.list(CERT_MANAGER, "Issuer") + pod.api.list(CERT_MANAGER, "ClusterIssuer"):
            secret = dig(issuer, "spec", "ca", "secretName")
            if not secret or pod.api.get("v1", "Secret", secret, issuer["metadata"].get("namespace", pod.namespace)):
                _mark(pod, issuer, "Ready")
        for certificate in pod.api.list(CERT_MANAGER, "Certificate"):
            namespace, reference = certificate["metadata"]["namespace"], certificate["spec"]["issuerRef"]
            issuer = pod.api.get(CERT_MANAGER, reference.get("kind", "Issuer"), reference["name"], namespace)
            if has_condition(issuer, "Ready"):
                _make_secret(pod, certificate["spec"]["secretName"], namespace)
                _mark(pod, certificate, "Ready")

    return step


def reconciles(api_version: str, kind: str, becomes: str = "Ready"):
    def step(pod: Pod):
        for item in pod.api.list(api_version, kind):
            _mark(pod, item, becomes)

    return step


def publishes_ingresses():
    """As an ingress controller does. Nothing else gives an Ingress an address."""

    def step(pod: Pod):
        for item in pod.api.list("networking.k8s.io/v1", "Ingress"):
            if item["status"] != ADDRESSED:
                _update(pod, {**item, "status": ADDRESSED}, "status")

    return step


def gets_load_balancer(service: str):
    """As a cloud would, for the one Service."""

    def step(pod: Pod):
        if item := pod.kubelet.get("v1", "Service", service, pod.namespace):
            pod.kubelet.patch(item, {"status": ADDRESSED}, "status")

    return step


def held(until: threading.Event, *held_steps):
    """Does nothing until the test says so: a delay that no machine is too slow to outrun."""

    def step(pod: Pod):
        for held_step in held_steps if until.is_set() else ():
            held_step(pod)

    return step


def installs_crds(crds: list[dict]):
    """Create or replace these CRDs, once in the pod's life."""

    def step(pod: Pod):
        for crd in crds:
            name = crd["metadata"]["name"]
            if name in pod.installed:
                continue
            if live := pod.api.crd(name):
                _update(pod, {**live, "spec": crd["spec"]})
            else:
                _create(pod, crd)
            pod.installed.add(name)

    return step


def defines_kinds(api_version: str, kind: str, crd_for):
    """Create the CRD `crd_for(item)` for each object of a kind, as Gatekeeper and Crossplane do."""

    def step(pod: Pod):
        for item in pod.api.list(api_version, kind):
            installs_crds([crd_for(item)])(pod)

    return step


def _existing(pod: Pod, kind: tuple[str, str], name: str, namespace: str | None = None) -> dict:
    item = pod.api.get(*kind, name, namespace)
    if item is None:
        raise NotYetError(f"{kind[1]} {name} not found")
    return item


def _make_secret(pod: Pod, name: str, namespace: str) -> None:
    if not pod.kubelet.get("v1", "Secret", name, namespace):
        metadata = {"name": name, "namespace": namespace}
        _create(
            pod, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"ca.crt": pod.authority.bundle}}
        )


def _inject(pod: Pod, item: dict) -> None:
    injected = copy.deepcopy(item)
    if item["kind"] == CRD[1]:
        clients = [injected["spec"]["conversion"]["webhook"]["clientConfig"]]
    elif item["kind"] == API_SERVICE[1]:
        clients = [injected["spec"]]
    else:
        clients = [webhook["clientConfig"] for webhook in injected["webhooks"]]
    for client in clients:
        client["caBundle"] = pod.authority.bundle
    if injected != item:
        _update(pod, injected)


def _mark(pod: Pod, item: dict, name: str) -> None:
    if not has_condition(item, name):
        _update(pod, {**item, "status": {"conditions": [condition(name)]}}, "status")


def _create(pod: Pod, item: dict) -> None:
    path = pod.api.path(item["apiVersion"], item["kind"], namespace=item["metadata"].get("namespace"))
    pod.api.request("POST", path, item, fieldManager=pod.name)


def _update(pod: Pod, item: dict, subresource: str = "") -> None:
    """With whichever of the two verbs the operator's role grants."""
    try:
        pod.api.request("PUT", f"{pod.api.path_of(item)}/{subresource}".rstrip("/"), item, fieldManager=pod.name)
    except ApiError as error:
        if error.status != 403:
            raise
        pod.api.patch(item, item, subresource, manager=pod.name)
