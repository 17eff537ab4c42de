"""Cases for the rules of `cmp audit`, `cmp init` and `cmp bundle`."""

from tests.harness.parts import (
    ARGO,
    NAMESPACE,
    PLUGIN,
    application,
    application_set,
    conversion_webhook,
    crd,
    deployment,
    in_wave,
    resource,
    rule,
    text_fields,
    with_metadata,
)
from tests.harness.repository import Repository
from tests.rules.case import GADGET, GADGETS, NAME, OPERATOR, OWNED, SETTINGS, WIDGET, WIDGETS, Case
from tests.waits.apps import WEB, injector

MESH = injector(objectSelector={"matchLabels": {"app": "web"}})
SHARED = resource("v1", "Namespace", "shared")
SIZED, COLOURED = (crd("toys.test", "Widget", spec_schema=text_fields(name)) for name in ("size", "colour"))


def add(repo, apps):
    for name, objects in apps.items():
        repo.add(name, objects, namespace=NAMESPACE)
    return repo


def audit(policy="", **apps):
    return lambda repo: add(repo, apps).write_policy(policy).findings("audit")


def change(before, after):
    def run(repo):
        add(repo, before).commit()
        return add(repo, after).findings("audit --base HEAD")

    return run


def one_app_stands_alone(repo):
    repo.add("root", [application("shop", NAMESPACE, path="shop")], namespace="argocd").write(
        "shop/all.yaml", [SETTINGS]
    )
    return repo.add("parked", [WIDGETS]).findings("init --dry-run")


def overlay_sets_helm_values(repo):
    patch = "{target: {kind: Application}, patch: '[{op: add, path: /spec/source/helm, value: {}}]'}"
    repo.add("shop", [SETTINGS]).write("argocd/kustomization.yaml", "resources: [shop.yaml]")
    repo.write("production/kustomization.yaml", f"resources: [../argocd]\npatches: [{patch}]")
    return repo.findings("migrate argocd/shop.yaml")


def init(**apps):
    return lambda repo: add(repo, apps).findings("init --dry-run --allow-incomplete")


def bundle(flags="", policy="", **apps):
    return lambda repo: add(repo, apps).write_policy(policy).findings(f"bundle {flags}")


def bundle_then(edit, flags=""):
    def run(repo):
        repo.add("shop", [SIZED]).run("bundle").ok()
        return edit(repo).findings(f"bundle {flags}")

    return run


def without_config_maps(repo):
    spec = {
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        "namespaceResourceBlacklist": [{"group": "", "kind": "ConfigMap"}],
    }
    return repo.write("project.yaml", [resource(ARGO, "AppProject", "default", spec=spec)])


def operator_without_config_maps(repo):
    return (
        without_config_maps(repo).add("shop", [*OPERATOR, WIDGET], namespace=NAMESPACE, plugin=PLUGIN).findings("audit")
    )


def children_in_waves(repo):
    repo.write("apps/platform/all.yaml", [WIDGETS]).write("apps/shop/all.yaml", [WIDGET])
    children = [application("platform", path="apps/platform"), in_wave(1, application("shop", path="apps/shop"))]
    return repo.add("root", children).findings("audit")


def apps_render_each_other(repo):
    hen, egg = application("hen", path="hen"), application("egg", path="egg")
    return repo.write("root.yaml", [hen]).write("hen/all.yaml", [egg]).write("egg/all.yaml", [hen]).findings("audit")


def one_name_for_two_apps(repo):
    for site in ("east", "west"):
        repo.write(f"{site}/app.yaml", [application("shop", path=f"apps/{site}")])
        repo.write(f"apps/{site}/all.yaml", [SETTINGS])
    return repo.findings("audit")


def gap_in_sarif(repo):
    [run] = repo.add("lost", None).run("audit --format sarif").json()["runs"]
    findings = []
    for result in run["results"]:
        subject, _, message = result["message"]["text"].partition(": ")
        findings.append({"rule": result["ruleId"], "severity": result["level"], "subject": subject, "message": message})
    return findings


def names_repeat_across_clusters(repo):
    """Each of three clusters runs two of three apps, so any two names meet on one of them."""
    for cluster, names in {"east": ("red", "green"), "west": ("green", "blue"), "north": ("blue", "red")}.items():
        for name in names:
            app = application(name, cluster=cluster, path="crds")
            repo.write(f"{cluster}/{name}.yaml", [app])
    return repo.write("crds/all.yaml", [WIDGETS]).findings("init --dry-run")


def in_another_repository(repo, objects, **source):
    """Adds the app `shop`, which follows the newest commit of another repository."""
    other = Repository(repo.root.with_name("other")).write("apps/shop/all.yaml", objects)
    other.commit()
    return repo.add("shop", None, repoURL=other.root.as_uri(), **source)


def plugin_app_in_another_repository(repo):
    return init(platform=[WIDGETS])(in_another_repository(repo, [WIDGETS, SETTINGS], plugin=PLUGIN))


def step_selects_nothing(repo):
    step = {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["first"]}]}
    strategy = {"type": "RollingSync", "rollingSync": {"steps": [step]}}
    apps = application_set("all", [{"list": {"elements": [{}]}}], application("shop", path="shop"), strategy=strategy)
    return repo.write("shop/all.yaml", [SETTINGS]).write("set.yaml", [apps]).findings("audit")


def source_follows_a_branch(repo):
    return in_another_repository(repo, [WIDGETS]).findings("bundle")


def released(kind, version):
    return crd("toys.test", kind, labels={"app.kubernetes.io/version": version})


def with_selector(label):
    return [resource("apps/v1", "Deployment", "web", spec={"selector": {"matchLabels": {"app": label}}})]


def app_is_removed(claim):
    def run(repo):
        app = with_metadata(application("shop", path="shop"), finalizers=["resources-finalizer.argocd.argoproj.io"])
        repo.add("docs", [SETTINGS]).write("shop/all.yaml", [claim]).write("argocd/shop.yaml", [app]).commit()
        (repo.root / "argocd/shop.yaml").unlink()
        return repo.findings("audit --base HEAD")

    return run


def field_is_added_and_used(annotations):
    def run(repo):
        app = application("shop", path="shop", sync_options=["ServerSideApply=true"])
        repo.write("app.yaml", [with_metadata(app, annotations=annotations)])
        repo.write("shop/all.yaml", [SIZED, WIDGET]).commit()
        wider = crd("toys.test", "Widget", spec_schema=text_fields("size", "colour"))
        repo.write("shop/all.yaml", [wider, WIDGET | {"spec": {"colour": "red"}}])
        return repo.findings("audit --base HEAD")

    return run


def operator_and_consumer_in_a_set(**spec):
    def run(repo):
        generator = {"list": {"elements": [{"name": "toys"}, {"name": "shop"}]}}
        apps = application_set("all", [generator], application("{{name}}", NAMESPACE, path="{{name}}"), **spec)
        repo.write("toys/all.yaml", [WIDGETS, *deployment("toys", rule("toys.test", "widgets/finalizers"))])
        return repo.write("shop/all.yaml", [WIDGET]).write("set.yaml", [apps]).findings("audit")

    return run


WAITS_FOR = "apps: {shop: {waits: [{for: %s}]}}"
CLAIM = resource("v1", "PersistentVolumeClaim", "uploads")
CONVERTED = crd("toys.test", "Widget", conversion=conversion_webhook("converter"))

CASES = [
    Case(
        "change-to-immutable-field",
        f"Deployment/{NAMESPACE}/web",
        ["spec.selector", "Replace=true,Force=true"],
        change({"shop": with_selector("a")}, {"shop": with_selector("b")}),
    ),
    Case("change-deletes-data", "shop", ["uploads", "Delete=false"], app_is_removed(CLAIM)),
    Case("new-field-blocks-diff", "shop", ["spec.colour", "commit of its own"], field_is_added_and_used({})),
    Case("deletion-can-hang", "all", ["toys", "shop", "preserveResourcesOnDeletion"], operator_and_consumer_in_a_set()),
    Case("conversion-service-missing", f"Service/{NAMESPACE}/converter", [NAME], audit(shop=[CONVERTED])),
    Case(
        "object-multiple-owners",
        f"ConfigMap/{NAMESPACE}/settings",
        ["red", "blue"],
        audit(red=[SETTINGS], blue=[SETTINGS]),
    ),
    Case(
        "version-removed",
        NAME,
        ["v2", "blog still uses"],
        change(
            {
                "shop": [crd("toys.test", "Widget", versions=("v1", "v2"))],
                "blog": [WIDGET | {"apiVersion": "toys.test/v2"}],
            },
            {"shop": [WIDGETS]},
        ),
    ),
    Case("crd-multiple-owners", NAME, ["red", "blue", "spec.size", "spec.colour"], audit(red=[SIZED], blue=[COLOURED])),
    Case("namespace-multiple-owners", "shared", ["red", "blue"], audit(red=[SHARED], blue=[SHARED])),
    Case("crd-missing", "Widget.toys.test", ["shop"], audit(shop=[WIDGET])),
    Case("owner-not-found", "platform", ["external"], audit(OWNED, shop=[WIDGETS])),
    Case("owner-does-not-ship", NAME, ["platform"], audit(OWNED, platform=[SETTINGS], shop=[WIDGETS])),
    Case("policy-rule-unused", "*.toys.test", [], audit(OWNED, platform=[SETTINGS])),
    Case(
        "shipped-by-non-owner",
        NAME,
        ["platform", "cmp migrate argocd/shop.yaml"],
        audit(OWNED, platform=[WIDGETS], shop=[WIDGETS]),
    ),
    Case("crd-second-writer", "Deployment/operator", ["shop", NAME], audit(OWNED, platform=[WIDGETS], shop=OPERATOR)),
    Case("project-forbids-object", "shop", ["ConfigMap", "default"], operator_without_config_maps),
    Case("consumer-not-after-owner", "shop", ["platform"], audit(OWNED, platform=[WIDGETS], shop=[WIDGET])),
    Case("dependency-cycle", "blue, red", ["red", "blue"], audit(red=[WIDGETS, GADGET], blue=[GADGETS, WIDGET])),
    Case("app-waves-do-not-wait", "root", ["argocd-cm"], children_in_waves),
    Case("no-retry-policy", "shop", ["syncPolicy.retry"], children_in_waves),
    Case("app-cycle", "hen", ["hen", "egg"], apps_render_each_other),
    Case("app-name-clash", "shop", ["east", "west", "--root"], one_name_for_two_apps),
    Case("crd-added", NAME, ["shop"], change({"shop": [SETTINGS]}, {"shop": [WIDGETS]})),
    Case("crd-dropped", NAME, ["shop"], change({"shop": [WIDGETS]}, {"shop": [SETTINGS]})),
    Case(
        "crd-moved",
        NAME,
        ["shop", "platform"],
        change({"shop": [WIDGETS]}, {"shop": [SETTINGS], "platform": [WIDGETS]}),
    ),
    Case(
        "change-could-prune",
        NAME,
        ["shop", "cmp handover"],
        change({"shop": [with_metadata(WIDGETS, namespace="apps")]}, {"shop": [SETTINGS]}),
    ),
    Case(
        "change-removes-provider",
        NAME,
        ["platform", "shop"],
        change({"platform": [WIDGETS], "shop": [WIDGET], "lost": None}, {"platform": [SETTINGS]}),
    ),
    Case(
        "change-breaks-cold-start",
        "shop",
        ["platform"],
        change({"shop": [WIDGETS, WIDGET]}, {"shop": [WIDGET], "platform": [WIDGETS]}),
    ),
    Case(
        "migrate-refused",
        "argocd/lost.yaml",
        ["apps/lost", "cmp proxy"],
        lambda repo: repo.add("lost", None).findings("migrate argocd"),
    ),
    Case("migrate-overlay", "argocd/shop.yaml", ["production/kustomization.yaml"], overlay_sets_helm_values),
    Case("change-not-compared", "shop", ["apps/shop"], change({"shop": None}, {"shop": [SETTINGS]})),
    Case(
        "ownership-stale",
        "OWNERSHIP.md",
        ["cmp update"],
        lambda repo: repo.add("shop", [WIDGETS]).findings("audit --check"),
    ),
    Case("app-not-audited", "lost", ["apps/lost"], gap_in_sarif),
    Case(
        "owner-copy-loses",
        NAME,
        ["platform", "shop", "spec.colour"],
        init(platform=[SIZED], shop=[COLOURED, *OPERATOR]),
    ),
    Case("owners-overlap", NAME, ["blue", "green", "west"], names_repeat_across_clusters),
    Case("app-has-no-parent", "parked", ["audit.exclude"], one_app_stands_alone),
    Case("needs-migration", "shop", [NAME, "proxy"], init(platform=[WIDGETS], shop=[WIDGETS, *OPERATOR])),
    Case("policy-out-of-reach", "shop", [NAME, "CMP_POLICY"], plugin_app_in_another_repository),
    Case("proposal-incomplete", "lost", ["apps/lost"], init(lost=None, shop=[WIDGETS])),
    Case("bundle-choice-needed", NAME, ["red", "blue", "--choose"], bundle(red=[SIZED], blue=[COLOURED])),
    Case("bundle-source-gone", NAME, ["shop", "--exclude"], bundle_then(lambda repo: repo.add("shop", [GADGETS]))),
    Case(
        "bundle-drift",
        f"crds/{NAME}.yaml",
        ["cmp bundle"],
        bundle_then(lambda repo: repo.add("shop", [COLOURED]), "--check"),
    ),
    Case(
        "bundle-stray-file",
        "crds/stray.yaml",
        [],
        bundle_then(lambda repo: repo.write("crd-bundle/crds/stray.yaml", [SETTINGS])),
    ),
    Case(
        "bundle-conversion-webhook",
        NAME,
        ["converter", "--exclude"],
        bundle(shop=[crd("toys.test", "Widget", conversion=conversion_webhook("converter"))]),
    ),
    Case("bundle-loses", NAME, ["red", "blue", "spec.colour"], bundle("--choose red", red=[SIZED], blue=[COLOURED])),
    Case(
        "bundle-mixed-releases",
        "toys.test",
        ["1.0.0", "2.0.0"],
        bundle(red=[released("Widget", "1.0.0")], blue=[released("Ball", "2.0.0")]),
    ),
    Case("bundle-source-unpinned", "shop", ["other", "HEAD"], source_follows_a_branch),
    Case("bundle-policy-pending", "crd-bundle", ["--update-policy"], bundle(shop=[WIDGETS])),
    Case(
        "bundle-left-out",
        NAME,
        ["terraform", "--crd"],
        bundle(policy="owners: [{crds: ['*.toys.test'], external: terraform}]", shop=[WIDGETS, GADGETS]),
    ),
    Case("waits-stale", "waits", ["shop for mesh", "cmp update"], audit("waits: []", mesh=MESH, shop=WEB)),
    Case(
        "wait-for-unknown-app",
        "databse",
        ["shop", "waits"],
        audit(WAITS_FOR % "databse", database=WEB, shop=[SETTINGS]),
    ),
    Case("app-in-no-step", "shop", ["RollingSync", "all"], step_selects_nothing),
    Case("app-never-syncs", "shop", ["Widget/first", "dry run"], audit(shop=[*OPERATOR, WIDGET])),
]
