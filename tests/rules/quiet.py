"""For each rule, a case like its own in which it must stay quiet. Most have the finding's cure applied."""

from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    NUMBER,
    OPTIONS,
    PLUGIN,
    TEXT,
    WRITES_CRDS,
    WRITES_WEBHOOKS,
    application,
    deployment,
    hook,
    in_wave,
    ingress,
    object_schema,
    resource,
    rule,
    service,
    text_fields,
    webhook,
    with_metadata,
)
from tests.rules import live, review
from tests.rules.case import GADGET, GADGETS, OPERATOR, OWNED, SETTINGS, WIDGET, WIDGETS
from tests.rules.render import (
    ADMITTED,
    CLAIM,
    CLAIM_USER,
    MAKER,
    SHARED,
    SUBSCRIPTION,
    hook_with_an_ordinary_account,
    migrate,
    render,
)
from tests.rules.repository import (
    COLOURED,
    CONVERTED,
    MESH,
    SIZED,
    WAITS_FOR,
    WEB,
    app_is_removed,
    audit,
    bundle,
    bundle_then,
    change,
    field_is_added_and_used,
    init,
    operator_and_consumer_in_a_set,
    released,
    with_selector,
)

SERVED = [*ADMITTED, *deployment("admission")]
EXEMPT = {"namespaceSelector": {"matchLabels": {"guarded": "true"}}}
HEALTH = {"resource.customizations.health.argoproj.io_Application": "return obj.status.sync.status"}


def into_sync(name: str) -> str:
    return f"apps: {{shop: {{order: {{intoSync: [{name}]}}}}}}"


def exempt_from_its_webhook(repo):
    service, configuration = webhook("guard", "", "pods")
    configuration["webhooks"][0] |= EXEMPT
    return render([*deployment("guard", WRITES_WEBHOOKS), service, configuration])(repo)


def rewritten_apps(policy="", **apps):
    def run(repo):
        for name, objects in apps.items():
            repo.add(name, objects, namespace=NAMESPACE, plugin=PLUGIN)
        return repo.write_policy(policy).findings("audit")

    return run


def children_in_waves_that_wait(repo):
    repo.write("apps/platform/all.yaml", [WIDGETS]).write("apps/shop/all.yaml", [WIDGET])
    children = [application("platform", path="apps/platform"), in_wave(1, application("shop", path="apps/shop"))]
    repo.write("argocd-cm.yaml", [resource("v1", "ConfigMap", "argocd-cm", data=HEALTH)])
    return repo.add("root", children).findings("audit")


def after(command, run):
    """Run a case, then a command that cures it, and audit again."""

    def cured(repo):
        run(repo)
        repo.run(command)
        return repo.findings("audit --check")

    return cured


def plain_migration(repo):
    return migrate(repo.write("shop/all.yaml", [SETTINGS]).write_policy(OWNED), application("shop", path="shop"))


def in_step(site):
    """The owner has synced, and nothing else holds its CRD."""
    site.api.apply(site.crd, site.widget, manager="argocd-controller")
    return site


def live_audit(site):
    return in_step(site).audit(site.owned + "strip: auto", platform=[site.crd])


def live_verify(site):
    site.repo.write_policy(site.owned)
    in_step(site).api.wait_for_crd(f"widgets.{site.group}")
    return site.verify([site.crd, site.widget], [site.crd, site.widget])


def live_adopt(site):
    site.api.apply(site.settings)
    return site.adopt([site.settings], "--apply")


def live_migration(site):
    site.api.apply(site.widgets(versions=("v1", "v2")))
    return site.repo.findings(f"migrate-storage widgets.{site.group} --to v2")


def on_a_site(name, run, **options):
    return lambda repo: run(live.Site(repo, f"quiet-{name}", **options))


def described(schema: dict) -> dict:
    return schema | {"description": "The size."}


def fully_described(value):
    if isinstance(value, list):
        return list(map(fully_described, value))
    if not isinstance(value, dict):
        return value
    copied = {key: fully_described(item) for key, item in value.items()}
    return described(copied) if isinstance(value.get("type"), str) else copied


# Each run, with the rules that must stay quiet in it.
_RUNS = [
    (
        change(
            {"shop": with_selector("a")},
            {"shop": [with_metadata(*with_selector("b"), annotations={OPTIONS: "Replace=true,Force=true"})]},
        ),
        "change-to-immutable-field",
    ),
    (app_is_removed(with_metadata(CLAIM, annotations={OPTIONS: "Delete=false"})), "change-deletes-data"),
    (field_is_added_and_used({"argocd.argoproj.io/compare-options": "ServerSideDiff=false"}), "new-field-blocks-diff"),
    (operator_and_consumer_in_a_set(syncPolicy={"preserveResourcesOnDeletion": True}), "deletion-can-hang"),
    (audit(crds=[CONVERTED], operator=[service("converter")]), "conversion-service-missing"),
    (on_a_site("storage", live_migration), "storage-not-migrated"),
    (
        render([WIDGETS, SETTINGS], OWNED),
        "app-unnamed owner-in-other-namespace policy-overruled all-skipped no-guard",
    ),
    (render([with_metadata(WIDGETS, annotations={HOOK: "PreSync"}), *hook("seed", "pre-install")]), "hook-crd"),
    (render([SHARED, SETTINGS]), "hook-namespace namespace-still-tracked"),
    (render(hook("apply", "pre-install", WRITES_CRDS | {"verbs": ["get"]})), "hook-writes-crds"),
    (render([WIDGET, SETTINGS], OWNED), "unknown-kind no-gate"),
    (render(SERVED), "cannot-move webhook-ca-late needs-retries"),
    (render([*OPERATOR, in_wave(1, WIDGET)]), "author-order-conflict"),
    (render([*OPERATOR, WIDGET], OWNED.replace("app: platform", "operator: shop")), "no-installer"),
    (lambda repo: hook_with_an_ordinary_account(repo, into_sync("Job/upgrade")), "hook-needs-sync-object"),
    (render([SUBSCRIPTION, SETTINGS, WIDGET], OWNED), "installer-assumed"),
    (
        render([with_metadata(CLAIM, annotations={HOOK: "PreSync"})], into_sync("PersistentVolumeClaim/state")),
        "hook-deletes-state override-unmatched",
    ),
    (
        render([in_wave(-1, item) for item in (CLAIM, *CLAIM_USER)] + [SETTINGS]),
        "wave-needs-later-object claim-before-consumer",
    ),
    (render([in_wave(-1, with_metadata(SETTINGS, namespace="shared")), SHARED, *MAKER]), "namespace-comes-later"),
    (exempt_from_its_webhook, "webhook-blocks-itself"),
    (
        render([WIDGETS, *deployment("operator", rule("toys.test", "widgets/finalizers")), WIDGET]),
        "operator-deleted-first",
    ),
    (render([resource("pkg.crossplane.io/v1", "Provider", "toys"), SETTINGS]), "degraded-at-first"),
    (render([ingress("web"), in_wave(-1, SETTINGS)]), "wave-blocked"),
    (
        render(
            [SETTINGS], "apps: {shop: {patches: [{target: {kind: ConfigMap}, patch: [{op: add, path: /a, value: b}]}]}}"
        ),
        "patch-unmatched",
    ),
    (
        plain_migration,
        "migrate-differs migrate-adds migrate-copies migrate-refused migrate-overlay policy-not-watched",
    ),
    (
        rewritten_apps(OWNED, platform=[WIDGETS], shop=[WIDGETS, WIDGET, SETTINGS]),
        "crd-multiple-owners shipped-by-non-owner crd-missing owner-not-found owner-does-not-ship policy-rule-unused "
        "crd-second-writer consumer-not-after-owner project-forbids-object app-name-clash app-not-audited",
    ),
    (
        rewritten_apps("owners: [{namespaces: [shared], app: [red, blue]}]", red=[SHARED], blue=[SHARED]),
        "namespace-multiple-owners",
    ),
    (audit(red=OPERATOR, blue=WEB), "object-multiple-owners"),
    (rewritten_apps(red=[WIDGETS, GADGET, SETTINGS], blue=[GADGETS, WIDGET, *WEB]), "dependency-cycle"),
    (rewritten_apps(shop=[*OPERATOR, WIDGET]), "app-never-syncs"),
    (children_in_waves_that_wait, "app-waves-do-not-wait no-retry-policy app-cycle app-in-no-step"),
    (after("init --update", audit("waits: []", mesh=MESH, shop=WEB)), "waits-stale"),
    (audit(WAITS_FOR % "database", database=WEB, shop=[SETTINGS]), "wait-for-unknown-app"),
    (after("audit --write", audit(shop=[WIDGETS])), "ownership-stale"),
    (
        change({"shop": [SIZED], "blog": [WIDGET]}, {"shop": [SIZED, SETTINGS]}),
        "crd-added crd-dropped crd-moved change-could-prune change-removes-provider change-breaks-cold-start "
        "change-not-compared",
    ),
    (
        init(platform=[SIZED], shop=[WIDGET]),
        "owner-copy-loses owners-overlap needs-migration policy-out-of-reach proposal-incomplete app-has-no-parent",
    ),
    (
        bundle(red=[released("Widget", "1.0.0")], blue=[released("Widget", "1.0.0"), released("Ball", "1.0.0")]),
        "bundle-choice-needed bundle-loses bundle-mixed-releases bundle-conversion-webhook bundle-left-out "
        "bundle-source-unpinned",
    ),
    (
        bundle_then(lambda repo: repo.add("blog", [SETTINGS]), "--check"),
        "bundle-source-gone bundle-drift bundle-stray-file",
    ),
    (bundle("--update-policy", shop=[COLOURED]), "bundle-policy-pending"),
    (on_a_site("verify", live_verify), "prerequisite-unmet plan-stale undeclared-edit live-differs"),
    (
        on_a_site("audit", live_audit, cluster="cluster"),
        "live-unknown live-orphaned live-wrong-holder live-helm-will-delete live-will-prune live-drift "
        "live-stored-version live-terminating live-conversion-down live-not-installed live-skip-needed "
        "live-skip-unneeded",
    ),
    (
        on_a_site("handover", lambda site: in_step(site).handover("--apply")),
        "handover-failed handover-owner handover-conversion",
    ),
    (
        on_a_site("adopt", live_adopt),
        "adopt-held adopt-generated adopt-rejected adopt-destroy adopt-unprotected adopt-failed",
    ),
    (
        on_a_site("diff", lambda site: in_step(site).diff(site.widgets(labels={"new": "label"}))),
        "object-deleted objects-unchecked",
    ),
]

# A CRD with a field of every sort, which keeps every convention, and the same with only its words changed.
_RICH = object_schema(
    ["unit"],
    unit=described({**TEXT, "enum": ["Tiny", "Huge"], "maxLength": 9}),
    count=described(review.with_cel({**NUMBER, "minimum": 1, "maximum": 9}, "self > 0")),
    name=described({**TEXT, "pattern": "^x", "format": "hostname", "default": "x", "nullable": True}),
    tags=described({**review.LIST, "x-kubernetes-list-type": "set"}),
    box=described(text_fields()),
)
_OLD, _NEW = (review.widgets(_RICH | {"description": words}, versions=review.BOTH) for words in ("Size.", "The size."))
_RUNS += [
    (review.diff(_OLD, _NEW, {"unit": "Tiny"}), " ".join(case.rule for case in review.DIFF_CASES)),
    (review.lint(fully_described(_NEW)), " ".join(case.rule for case in review.LINT_CASES)),
]

RUNS = [(run, names.split()) for run, names in _RUNS]
