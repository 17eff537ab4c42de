"""The corpus's releases, with what their workloads must do for a sync to end. That part is model-written.

tests/real runs real operators. These cover the releases that it does not.
"""

from tests.cold.scenario import CRD_LAG, Scenario
from tests.harness import corpus, manifests
from tests.harness.api import CRD
from tests.harness.parts import ingress, resource
from tests.harness.standin import Program, steps
from tests.harness.standin.network import require_low_ports
from tests.harness.standin.steps import MUTATING, VALIDATING

INSTALLATION = ("operator.tigera.io/v1", "Installation")


def _on_start(*startup) -> Program:
    return Program(startup=startup)


def _repeats(*loop) -> Program:
    return Program(loop=loop)


def _injects(mutating: str, validating: str) -> tuple:
    return steps.injects_ca(MUTATING, mutating), steps.injects_ca(VALIDATING, validating)


PROGRAMS = {
    "argo-cd-argocd-redis-secret-init": _on_start(steps.makes_secret("argocd-redis")),
    "cloudnative-pg": _on_start(
        *_injects("cnpg-mutating-webhook-configuration", "cnpg-validating-webhook-configuration")
    ),
    "crossplane": _on_start(steps.fills_secret("crossplane-tls-server"), steps.fills_secret("crossplane-tls-client")),
    "envoy-gateway-gateway-helm-certgen": _on_start(steps.makes_secret("envoy-gateway")),
    "external-secrets": _repeats(steps.reconciles("external-secrets.io/v1", "ClusterSecretStore")),
    "external-secrets-cert-controller": _repeats(
        steps.fills_secret("external-secrets-webhook"),
        steps.injects_ca(VALIDATING, "secretstore-validate"),
        steps.injects_ca(VALIDATING, "externalsecret-validate"),
    ),
    "external-secrets-webhook": _on_start(steps.awaits_secret("external-secrets-webhook")),
    "gatekeeper-controller-manager": Program(
        startup=(steps.fills_secret("gatekeeper-webhook-server-cert"),),
        loop=_injects("gatekeeper-mutating-webhook-configuration", "gatekeeper-validating-webhook-configuration"),
    ),
    "ingress-nginx-admission-create": _on_start(steps.makes_secret("ingress-nginx-admission")),
    "ingress-nginx-admission-patch": _on_start(steps.injects_ca(VALIDATING, "ingress-nginx-admission")),
    # The PostSync hook waits for both addresses, with or without the plugin.
    "ingress-nginx-controller": _repeats(
        steps.gets_load_balancer("ingress-nginx-controller"), steps.publishes_ingresses()
    ),
    "kube-prometheus-stack-admission-create": _on_start(steps.makes_secret("kube-prometheus-stack-admission")),
    "kube-prometheus-stack-admission-patch": _on_start(
        *_injects("kube-prometheus-stack-admission", "kube-prometheus-stack-admission")
    ),
    "kube-prometheus-stack-operator": _repeats(
        steps.reconciles("monitoring.coreos.com/v1", "Prometheus", "Available"),
        steps.reconciles("monitoring.coreos.com/v1", "Alertmanager", "Available"),
    ),
    "metallb-controller": Program(
        startup=(steps.fills_secret("metallb-webhook-cert"), steps.makes_secret("metallb-memberlist")),
        loop=(
            steps.injects_ca(VALIDATING, "metallb-webhook-configuration"),
            steps.injects_ca(CRD, "bgppeers.metallb.io"),
        ),
    ),
    "metallb-frr-k8s-statuscleaner": Program(
        startup=(steps.fills_secret("frr-k8s-webhook-server-cert"),),
        loop=(steps.injects_ca(VALIDATING, "frr-k8s-validating-webhook-configuration"),),
    ),
}


def release(name: str, *added: dict, reviewed: tuple[str, ...] = ()) -> Scenario:
    """A release as rendered, with the objects that an umbrella chart would add."""
    found = corpus.release(name)
    require_low_ports()
    text = manifests.join(found.text, manifests.dump(list(added))) if added else found.text
    if name != "tigera-operator":
        return Scenario(text, PROGRAMS, found.namespace, reviewed=reviewed)
    crds = manifests.load(corpus.release("calico-crds").text)
    operator = Program(loop=(steps.installs_crds(crds),), lag=CRD_LAG)
    return Scenario(text, {name: operator}, found.namespace, network=INSTALLATION)


def external_secrets() -> Scenario:
    provider = {"fake": {"data": [{"key": "greeting", "value": "hello"}]}}
    store = resource("external-secrets.io/v1", "ClusterSecretStore", "vault", spec={"provider": provider})
    return release("external-secrets", store, reviewed=("ClusterSecretStore/vault",))


def prometheus_crds() -> Scenario:
    return release("prometheus-operator-crds")


def ingress_nginx() -> Scenario:
    return release("ingress-nginx", ingress("web"))
