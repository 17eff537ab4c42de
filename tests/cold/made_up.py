"""Small releases written for these tests. Each has the shape that makes a popular one fail on a cold cluster.

Within a wave, Argo CD applies custom resources and webhook configurations by name. The resources are named `web` and
the like to come second, as they do in the reports of these failures.
"""

from tests.cold.scenario import CRD_LAG, Scenario, together
from tests.harness.api import CRD
from tests.harness.parts import (
    NAMESPACE,
    WRITES_CRDS,
    WRITES_SECRETS,
    WRITES_WEBHOOKS,
    client_config,
    crd,
    deployment,
    hook,
    ingress,
    resource,
    rule,
    secret,
    service,
    webhook,
)
from tests.harness.standin import Program, steps
from tests.harness.standin.steps import CERT_MANAGER, VALIDATING

NETWORK = "network.example.com"
TEMPLATE = ("templates.gatekeeper.sh/v1", "ConstraintTemplate")


def network_operator(crds: list[dict] | None = None, image_tag="1", **fabric) -> Scenario:
    """Like Calico: the operator is the pod network, and creates the CRDs of the resources beside it."""
    if crds is None:
        crds = [crd(NETWORK, "Fabric"), crd(NETWORK, "Policy", "policies")]
    rules = (WRITES_CRDS, rule(NETWORK, "fabrics policies"))
    return Scenario.of(
        *deployment("network-operator", *rules, hostNetwork=True, image_tag=image_tag),
        resource(f"{NETWORK}/v1", "Fabric", "default", spec={"mtu": 1450, **fabric}),
        resource(f"{NETWORK}/v1", "Policy", "default", spec={}),
        programs={"network-operator": Program(loop=(steps.installs_crds(crds),), lag=CRD_LAG)},
        network=(f"{NETWORK}/v1", "Fabric"),
    )


def certificate_operator() -> Scenario:
    """Like cert-manager: one workload serves the webhook, a second injects its CA and a third makes issuers ready."""
    inject = {"cert-manager.io/inject-ca-from-secret": f"{NAMESPACE}/admission-ca"}
    reads = (rule("", "secrets", "get list"), rule("apiregistration.k8s.io", "apiservices", "get list update"))
    return Scenario.of(
        crd("cert-manager.io", "ClusterIssuer"),
        crd("cert-manager.io", "Issuer", scope="Namespaced"),
        crd("cert-manager.io", "Certificate", scope="Namespaced"),
        *deployment("issuing", WRITES_SECRETS, rule("cert-manager.io", "*")),
        *deployment("injector", WRITES_WEBHOOKS, *reads, rule("cert-manager.io", "certificates", "get list")),
        *deployment("admission", WRITES_SECRETS),
        *webhook("admission", "cert-manager.io", "*/*", inject),
        *hook("startup-check", "post-install"),
        resource(CERT_MANAGER, "ClusterIssuer", "self-signed", spec={"selfSigned": {}}),
        programs={
            "issuing": Program(loop=(steps.issues_certificates(),)),
            "injector": Program(loop=(steps.injects_annotated_cas(),)),
            "admission": Program(startup=(steps.makes_secret("admission-ca"),)),
        },
        reviewed=("ClusterIssuer/self-signed",),
    )


def address_operator() -> Scenario:
    """Like MetalLB: the controller fills its own Secret and makes the speaker's. No load balancer gets an address."""
    group = "addresses.example.com"
    return Scenario.of(
        crd(group, "Pool", scope="Namespaced"),
        secret("controller-tls"),
        *deployment("controller", WRITES_SECRETS, WRITES_WEBHOOKS, rule(group, "pools"), secret="controller-tls"),
        *deployment("speaker", rule(group, "pools", "get list watch"), secret="members", hostNetwork=True),
        *webhook("controller", group, "pools"),
        resource(f"{group}/v1", "Pool", "public", spec={"addresses": ["192.0.2.0/28"]}),
        service("web", type="LoadBalancer"),
        programs={
            "controller": Program(
                startup=(steps.fills_secret("controller-tls"), steps.makes_secret("members")),
                loop=(steps.injects_ca(VALIDATING, "controller"),),
            )
        },
        reviewed=("Pool/public",),
    )


def secret_operator() -> Scenario:
    """Like external-secrets: the webhook cannot start until another workload has filled its Secret."""
    group = "vault.example.com"
    return Scenario.of(
        crd(group, "Store"),
        secret("admission-tls"),
        *deployment("fetcher", WRITES_SECRETS, rule(group, "stores")),
        *deployment("rotator", WRITES_SECRETS, WRITES_WEBHOOKS),
        *deployment("admission", secret="admission-tls"),
        *webhook("admission", group, "stores"),
        resource(f"{group}/v1", "Store", "vault", spec={}),
        programs={
            "rotator": Program(loop=(steps.fills_secret("admission-tls"), steps.injects_ca(VALIDATING, "admission"))),
            "admission": Program(startup=(steps.awaits_secret("admission-tls"),)),
        },
        reviewed=("Store/vault",),
    )


def template_and_constraint() -> list[dict]:
    rego = 'package requiredowner\nviolation[{"msg": "no owner"}] { not input.review.object.metadata.labels.owner }'
    template = {
        "crd": {"spec": {"names": {"kind": "RequiredOwner"}}},
        "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}],
    }
    return [
        resource(*TEMPLATE, "requiredowner", spec=template),
        resource("constraints.gatekeeper.sh/v1beta1", "RequiredOwner", "owners", spec={"enforcementAction": "warn"}),
    ]


def constraint_crd(template: dict) -> dict:
    kind = template["spec"]["crd"]["spec"]["names"]["kind"]
    made = crd("constraints.gatekeeper.sh", kind, kind.lower())
    made["spec"]["versions"][0]["name"] = "v1beta1"
    return made


def policy_operator() -> Scenario:
    """Like Gatekeeper: a template is a resource that becomes a CRD."""
    rules = (
        WRITES_CRDS,
        rule("templates.gatekeeper.sh", "constrainttemplates"),
        rule("constraints.gatekeeper.sh", "*"),
    )
    return Scenario.of(
        crd("templates.gatekeeper.sh", "ConstraintTemplate"),
        *deployment("policy-operator", *rules),
        *template_and_constraint(),
        programs={"policy-operator": Program(loop=(steps.defines_kinds(*TEMPLATE, constraint_crd),), lag=CRD_LAG)},
    )


def large_crd() -> Scenario:
    fields = {f"field{number}": {"type": "string", "description": "Long. " * 500} for number in range(100)}
    return Scenario.of(
        crd("large.example.com", "Widget", spec_schema={"type": "object", "properties": fields}),
        resource("large.example.com/v1", "Widget", "first", spec={"field1": "value"}),
    )


def ingress_controller() -> Scenario:
    """Like ingress-nginx: the CA arrives at PostSync, so the Ingress must be applied before the webhook exists."""
    return Scenario.of(
        *hook("make-secret", "pre-install", WRITES_SECRETS),
        *deployment("proxy", rule("networking.k8s.io", "ingresses ingresses/status"), secret="proxy-tls"),
        *webhook("proxy", "networking.k8s.io", "ingresses"),
        *hook("patch-webhook", "post-install", WRITES_WEBHOOKS),
        ingress("web"),
        programs={
            "make-secret": Program(startup=(steps.makes_secret("proxy-tls"),)),
            "proxy": Program(loop=(steps.publishes_ingresses(),)),
            "patch-webhook": Program(startup=(steps.injects_ca(VALIDATING, "proxy"),)),
        },
    )


def network_and_certificates() -> Scenario:
    return together(network_operator(), certificate_operator())


def network_and_guard() -> Scenario:
    """A webhook whose pod needs the network, and which would refuse the network's operator and resource."""
    guard = Scenario.of(
        *deployment("admission", WRITES_WEBHOOKS),
        *webhook("admission", "*", "deployments fabrics"),
        programs={"admission": Program(startup=(steps.injects_ca(VALIDATING, "admission"),))},
    )
    return together(network_operator(), guard)


def certificate_chain() -> Scenario:
    """Like KEDA beside cert-manager: a webhook's Secret ends a chain of two issuers and two Certificates."""
    group = "scaling.example.com"

    def certificate(name: str, issuer: dict) -> dict:
        return resource(CERT_MANAGER, "Certificate", name, spec={"secretName": name, "issuerRef": issuer})

    scaler = Scenario.of(
        crd(group, "Scaler"),
        certificate("scaler-ca", {"kind": "ClusterIssuer", "name": "self-signed"}),
        resource(CERT_MANAGER, "Issuer", "scaler-issuer", spec={"ca": {"secretName": "scaler-ca"}}),
        certificate("scaler-tls", {"kind": "Issuer", "name": "scaler-issuer"}),
        *deployment("scaler", rule(group, "scalers"), secret="scaler-tls"),
        *webhook("scaler", group, "scalers", {"cert-manager.io/inject-ca-from": f"{NAMESPACE}/scaler-tls"}, "Mutating"),
        resource(f"{group}/v1", "Scaler", "web", spec={}),
        reviewed=("Certificate/scaler-tls", "Scaler/web"),
    )
    return together(certificate_operator(), scaler)


def conversion_and_claim() -> Scenario:
    """A resource written in an old version, converted by a workload that mounts a late-binding claim."""
    group = "storage.example.com"
    volumes = crd(group, "Volume")
    stored = volumes["spec"]["versions"][0]
    volumes["spec"]["versions"].append({**stored, "name": "v1alpha1", "storage": False})
    converter = {"conversionReviewVersions": ["v1"], "clientConfig": client_config("converter")}
    volumes["spec"]["conversion"] = {"strategy": "Webhook", "webhook": converter}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    mounts = [{"name": "state", "persistentVolumeClaim": {"claimName": "state"}}]
    return Scenario.of(
        volumes,
        resource("v1", "PersistentVolumeClaim", "state", spec=claim),
        resource("v1", "PersistentVolumeClaim", "unused", spec=claim),
        *deployment(
            "converter", rule("apiextensions.k8s.io", "customresourcedefinitions", "get update"), volumes=mounts
        ),
        service("converter"),
        resource(f"{group}/v1alpha1", "Volume", "data", spec={}),
        ingress("web"),
        programs={"converter": Program(startup=(steps.injects_ca(CRD, f"volumes.{group}"),))},
        reviewed=("Volume/data",),
    )


def composite_definition() -> Scenario:
    """Like Crossplane: the operator installs the CRD of definitions, and each definition becomes a further CRD."""
    group, platform = "apiextensions.crossplane.io", "platform.example.com"
    definition = (f"{group}/v1", "CompositeResourceDefinition")
    names = {"kind": "Database", "plural": "databases"}
    rules = (WRITES_CRDS, rule(group, "compositeresourcedefinitions compositeresourcedefinitions/status"))
    loop = (
        steps.installs_crds([crd(group, definition[1])]),
        steps.defines_kinds(*definition, lambda _: crd(platform, "Database")),
        steps.reconciles(*definition, becomes="Established"),
    )
    return Scenario.of(
        *deployment("composer", *rules),
        resource(
            *definition, f"databases.{platform}", spec={"group": platform, "names": names, "versions": [{"name": "v1"}]}
        ),
        resource(f"{platform}/v1", "Database", "orders", spec={}),
        programs={"composer": Program(loop=loop, lag=CRD_LAG)},
    )
