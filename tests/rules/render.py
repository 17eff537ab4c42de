"""Cases for the rules of `cmp render` and `cmp migrate`."""

from tests.harness import manifests
from tests.harness.parts import (
    ADMISSION,
    HOOK,
    NAMESPACE,
    WRITES_CRDS,
    WRITES_WEBHOOKS,
    application,
    application_set,
    chart,
    deployment,
    hook,
    in_wave,
    ingress,
    resource,
    rule,
    service,
    webhook,
    with_metadata,
)
from tests.harness.repository import write_files
from tests.rules.case import NAME, OPERATOR, OWNED, SETTINGS, WIDGET, WIDGETS, Case

ADMITTED = [WIDGETS, *webhook("admission", "toys.test", "widgets"), WIDGET]
SUBSCRIPTION = resource("operators.coreos.com/v1alpha1", "Subscription", "toys")
REGISTERS_ITS_WEBHOOKS = [
    *deployment("admission", rule(ADMISSION, "validatingwebhookconfigurations"), rule("toys.test", "widgets/status")),
    service("admission"),
]
MAKER = deployment("maker", rule("", "namespaces"))
SHARED = resource("v1", "Namespace", "shared")
CLAIM = resource("v1", "PersistentVolumeClaim", "state")
CLAIM_USER = deployment("web", volumes=[{"name": "state", "persistentVolumeClaim": {"claimName": "state"}}])


def render(objects, policy="", app="--app shop"):
    def run(repo):
        return repo.write("all.yaml", objects).write_policy(policy).render_findings(f"all.yaml {app} -n {NAMESPACE}")

    return run


def two_policies_disagree(repo):
    repo.env["CMP_POLICY"] = repo.write("administrator.yaml", f"version: 1\n{OWNED}").root / "administrator.yaml"
    return render([WIDGETS, SETTINGS], "owners: [{crds: ['*.toys.test'], app: greedy}]")(repo)


def server_names_a_load_balancer(repo):
    server = deployment("admission")
    server[-1]["spec"]["template"]["spec"]["containers"][0]["args"] = ["--publish-service=$(NAMESPACE)/edge"]
    return render([*ADMITTED, *server, service("edge", type="LoadBalancer")])(repo)


def hook_with_an_ordinary_account(repo, policy=""):
    account, job = hook("upgrade", "pre-install")
    return render([with_metadata(account, annotations={}), job], policy)(repo)


def migrate(repo, app, flags=""):
    return repo.write("app.yaml", [app]).findings(f"migrate app.yaml {flags}")


def value_becomes_a_comment(repo):
    """Argo CD fills an ApplicationSet's template in after the values have become text."""
    repo.fixture("helm4")
    write_files(repo.root / "web", chart(manifests.dump_block([SETTINGS]) + "data: {note: {{ quote .Values.note }} }"))
    template = application("web", path="web", helm={"valuesObject": {"note": "a {{note}}"}})
    return migrate(repo, application_set("webs", [{"list": {"elements": [{"note": "b # c"}]}}], template))


def app_needs_a_gate(repo):
    return migrate(repo.write("shop/all.yaml", [*OPERATOR, WIDGET]), application("shop", NAMESPACE, path="shop"))


def chart_cannot_see_the_policy(repo):
    app = application("web", repoURL="https://charts.example.com", chart="web", targetRevision="1.0.0")
    return migrate(repo.write_policy(OWNED), app, "--no-check --offline")


def namesake_of_the_owner(repo):
    repo.write("admin.yaml", f"version: 1\n{OWNED}").write("all.yaml", [WIDGETS, SETTINGS])
    repo.env["CMP_POLICY"] = repo.root / "admin.yaml"
    return repo.render_findings("all.yaml --app team/platform")


def app_watches_only_its_folder(repo):
    paths = {"argocd.argoproj.io/manifest-generate-paths": "."}
    app = with_metadata(application("shop", path="shop"), annotations=paths)
    return migrate(repo.write("shop/all.yaml", [SETTINGS]).write_policy(OWNED), app)


CASES = [
    Case("app-unnamed", "platform", ["--app"], render([WIDGETS, SETTINGS], OWNED, app="")),
    Case("owner-in-other-namespace", "platform", ["team/platform"], namesake_of_the_owner),
    Case("policy-overruled", NAME, ["platform", "greedy"], two_policies_disagree),
    Case(
        "hook-crd",
        NAME,
        ["Job/seed"],
        render(
            [
                with_metadata(WIDGETS, annotations={HOOK: "PreSync"}),
                *hook("seed", "pre-install", rule("toys.test", "*")),
            ]
        ),
    ),
    Case(
        "hook-namespace", "Namespace/shared", ["delete"], render([with_metadata(SHARED, annotations={HOOK: "PreSync"})])
    ),
    Case("hook-writes-crds", "Job/apply", ["CRD"], render(hook("apply", "pre-install", WRITES_CRDS), OWNED)),
    Case(
        "namespace-still-tracked",
        "Namespace/shared",
        ["terraform", "cmp handover Namespace/shared"],
        render([SHARED, SETTINGS], "owners: [{namespaces: [shared], external: terraform}]"),
    ),
    Case("unknown-kind", "Widget.toys.test", ["order.installs"], render([WIDGET])),
    Case("cannot-move", "Deployment/admission", ["Service/edge"], server_names_a_load_balancer),
    Case("author-order-conflict", "Widget/first", ["Deployment/operator"], render([*OPERATOR, in_wave(-1, WIDGET)])),
    Case(
        "webhook-ca-late",
        "ValidatingWebhookConfiguration/admission",
        ["Job/patch", "Widget/first"],
        render([*ADMITTED, *deployment("admission"), *hook("patch", "post-install", WRITES_WEBHOOKS)]),
    ),
    Case("hook-needs-sync-object", "Job/upgrade", ["ServiceAccount/upgrade"], hook_with_an_ordinary_account),
    Case("installer-assumed", "Widget.toys.test", ["Subscription/toys"], render([SUBSCRIPTION, SETTINGS, WIDGET])),
    Case(
        "no-installer",
        "Widget.toys.test",
        ["order.installs"],
        render([WIDGET], OWNED.replace("app: platform", "operator: shop")),
    ),
    Case(
        "hook-deletes-state",
        "PersistentVolumeClaim/state",
        ["order.intoSync"],
        render([with_metadata(CLAIM, annotations={HOOK: "PreSync"})]),
    ),
    Case(
        "wave-needs-later-object",
        "Deployment/web",
        ["PersistentVolumeClaim/state"],
        render([CLAIM, *(in_wave(-1, each) for each in CLAIM_USER)]),
    ),
    Case(
        "namespace-comes-later",
        "ConfigMap/builds/settings",
        ["builds", "Deployment/maker"],
        render([in_wave(-1, with_metadata(SETTINGS, namespace="builds")), *MAKER]),
    ),
    Case(
        "webhook-blocks-itself",
        "ValidatingWebhookConfiguration/guard",
        ["Deployment/guard"],
        render([*deployment("guard", WRITES_WEBHOOKS), *webhook("guard", "", "pods")]),
    ),
    Case(
        "operator-deleted-first",
        "Deployment/operator",
        ["Widget/first"],
        render([WIDGETS, *deployment("operator", rule("toys.test", "widgets/finalizers")), in_wave(-1, WIDGET)]),
    ),
    Case(
        "degraded-at-first",
        "Provider/toys",
        ["retry", "argocd-cm"],
        render([resource("pkg.crossplane.io/v1", "Provider", "toys"), SETTINGS, WIDGET]),
    ),
    Case("wave-blocked", "Ingress/web", ["wave"], render([in_wave(-1, ingress("web")), SETTINGS])),
    Case("claim-before-consumer", "PersistentVolumeClaim/state", ["wave 0"], render([in_wave(-1, CLAIM), *CLAIM_USER])),
    Case("no-gate", "Widget.toys.test", ["gate.namespace"], render([WIDGET])),
    Case("no-guard", "shop", ["gate.namespace"], render([WIDGETS])),
    Case("needs-retries", "Deployment/admission", ["retry"], render([WIDGETS, WIDGET, *REGISTERS_ITS_WEBHOOKS])),
    Case(
        "override-unmatched", "Job/absent", ["order"], render([SETTINGS], "apps: {shop: {order: {main: [Job/absent]}}}")
    ),
    Case(
        "patch-unmatched",
        "kind: Job",
        ["patch"],
        render([SETTINGS], "apps: {shop: {patches: [{target: {kind: Job}, patch: [{op: remove, path: /spec}]}]}}"),
    ),
    Case("all-skipped", "shop", ["Skip"], render([WIDGETS], f"{OWNED}strip: skip")),
    Case("migrate-differs", "web", ["ConfigMap/settings", "data.note"], value_becomes_a_comment),
    Case("migrate-adds", "shop", ["ConfigMap", "AppProject"], app_needs_a_gate),
    Case("migrate-copies", "web", ["policy"], chart_cannot_see_the_policy),
    Case("policy-not-watched", "shop", ["/.cmp.yaml", "manifest-generate-paths"], app_watches_only_its_folder),
]
