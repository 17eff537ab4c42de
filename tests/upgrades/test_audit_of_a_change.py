"""What `cmp audit` says of a change to an object or to the tree of apps, and of the order of a deletion."""

import pytest

from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    OPTIONS,
    TEXT,
    application,
    application_set,
    config_map,
    conversion_webhook,
    crd,
    deployment,
    in_wave,
    ingress,
    job,
    object_schema,
    resource,
    rule,
    service,
    text_fields,
    with_metadata,
)
from tests.rules.case import SETTINGS, WIDGET, WIDGETS, Checkout

REFUSED, LOST, HANGS = "change-to-immutable-field", "change-deletes-data", "deletion-can-hang"
FINALIZER = ["resources-finalizer.argocd.argoproj.io"]


@pytest.fixture
def repo(tmp_path):
    return Checkout(tmp_path / "repo", None)


def app(name="shop", path="", *options, cascades=True, own="", **spec):
    made = application(name, NAMESPACE, path=path or name, sync_options=("CreateNamespace=true", *options))
    made["spec"] |= spec
    return with_options(own, with_metadata(made, finalizers=FINALIZER * cascades))


def root(name="root", path="children", **options):
    made = app(name, path, **options)
    made["spec"]["destination"]["namespace"] = "argocd"
    return made


def app_set(name, *apps, **spec):
    generator = {"list": {"elements": [{"name": each} for each in apps]}}
    template = application("{{name}}", NAMESPACE, path="{{name}}")
    return with_metadata(application_set(name, [generator], template, **spec), namespace="argocd")


def with_options(options, item):
    return with_metadata(item, annotations={OPTIONS: options}) if options else item


def claim(size="1Gi", **spec):
    return resource(
        "v1", "PersistentVolumeClaim", "uploads", spec={"resources": {"requests": {"storage": size}}, **spec}
    )


def selecting(label, name="web"):
    return resource("apps/v1", "Deployment", name, spec={"selector": {"matchLabels": {"app": label}}})


def stateful(size):
    return resource("apps/v1", "StatefulSet", "db", spec={"volumeClaimTemplates": [claim(size)]})


def seed(image="seed:1", container=None, **spec):
    made = job("seed", container={"image": image, **(container or {})})[-1]
    return made | {"spec": made["spec"] | spec}


def frozen(**data):
    return config_map("frozen", **data) | {"immutable": True}


def frozen_secret(**content):
    return resource("v1", "Secret", "token", immutable=True, **content)


def pulling(image, policy):
    return seed(image), seed(image, container={"imagePullPolicy": policy})


def ignoring(key, path, *options):
    return app("shop", "", *options, ignoreDifferences=[{"group": "apps", "kind": "StatefulSet", key: [path]}])


def findings_of_change(repo, before: dict, after: dict):
    """Each maps a folder to its objects, and None removes one."""
    for files in (before, after):
        for folder, objects in files.items():
            (repo.root / folder / "all.yaml").unlink(missing_ok=True)
            if objects is not None:
                repo.write(f"{folder}/all.yaml", objects)
        if files is before:
            repo.commit()
    return repo.findings("audit --base HEAD")


def rules(findings):
    return [finding["rule"] for finding in findings if finding["rule"].startswith(("change-", "deletion-", "new-"))]


RESPECT, FORCE, RECREATE = "RespectIgnoreDifferences=true", "Force=true", "Replace=true,Force=true"
OBJECTS = {
    "claim-shrinks": (claim("10Gi"), claim("5Gi"), REFUSED),
    "claim-grows": (claim("900Mi"), claim("1Gi"), ""),
    "same-size": (stateful("1024Mi"), stateful("1Gi"), ""),
    "turns-headless": (service("web"), service("web", clusterIP="None"), REFUSED),
    "names-its-address": (service("web"), service("web", clusterIP="198.51.100.1"), ""),
    "frozen-data": (frozen(a="1"), frozen(a="2"), REFUSED),
    "is-frozen-now": (config_map("frozen", a="1"), frozen(a="2"), ""),
    "no-longer-frozen": (frozen(a="1"), config_map("frozen", a="1"), REFUSED),
    "frozen-secret": (frozen_secret(stringData={"a": "hunter2"}), frozen_secret(stringData={"a": "hunter3"}), REFUSED),
    "secret-encoded": (frozen_secret(stringData={"a": "hunter2"}), frozen_secret(data={"a": "aHVudGVyMg=="}), ""),
    "ignored-key": (
        *(frozen_secret(stringData={"a": "hunter2"}), frozen_secret(stringData={"a": "hunter3"}), ""),
        app("shop", "", RESPECT, ignoreDifferences=[{"kind": "Secret", "jsonPointers": ["/data/a"]}]),
    ),
    "default-written-out": (*pulling("seed:1", "IfNotPresent"), ""),
    "default-of-latest": (*pulling("seed:latest", "Always"), ""),
    "not-the-default-of-latest": (*pulling("seed:latest", "IfNotPresent"), REFUSED),
    "completions": (seed(completions=1), seed(completions=2), REFUSED),
    "indexed": (*(seed(completionMode="Indexed", completions=count, parallelism=count) for count in (1, 2)), ""),
    "expired": (seed(ttlSecondsAfterFinished=5), seed("seed:2", ttlSecondsAfterFinished=5), ""),
    "expires-only-now": (seed(), seed("seed:2", ttlSecondsAfterFinished=5), REFUSED),
    "forced": (seed(), with_options(FORCE, seed("seed:2")), ""),
    "forced-on-the-server": (seed(), with_options(f"{FORCE},ServerSideApply=true", seed("seed:2")), REFUSED),
    "forced-claim": (claim(storageClassName="a"), with_options(FORCE, claim(storageClassName="b")), LOST),
    "forced-claim-grows": (claim(), with_options(FORCE, claim("2Gi")), ""),
    "claim-recreated": (claim(), with_options(RECREATE, claim()), LOST),
    "app-wide-force": (selecting("a"), selecting("b"), REFUSED, app("shop", "", "Replace=true", FORCE)),
    "pointer": (stateful("1Gi"), stateful("2Gi"), "", ignoring("jsonPointers", "/spec/volumeClaimTemplates", RESPECT)),
    "not-respected": (
        stateful("1Gi"),
        stateful("2Gi"),
        REFUSED,
        ignoring("jsonPointers", "/spec/volumeClaimTemplates"),
    ),
    "jq": (
        *(stateful("1Gi"), stateful("2Gi"), ""),
        ignoring("jqPathExpressions", ".spec.volumeClaimTemplates[]?.spec.resources", RESPECT),
    ),
    "jq-elsewhere": (
        *(stateful("1Gi"), stateful("2Gi"), REFUSED),
        ignoring("jqPathExpressions", ".spec.volumeClaimTemplates[]?.apiVersion", RESPECT),
    ),
    "app-wide-no-prune": (claim(), SETTINGS, "", app("shop", "", "Prune=false")),
    "its-own-prune-wins": (with_options("Prune=true", claim()), SETTINGS, LOST, app("shop", "", "Prune=false")),
}


@pytest.mark.parametrize("case", OBJECTS.values(), ids=OBJECTS)
def test_a_change_to_an_object(repo, case):
    before, after, expected, *apps = case
    findings = findings_of_change(repo, {"argocd": apps or [app()], "shop": [before]}, {"shop": [after]})
    assert rules(findings) == expected.split() and "hunter" not in str(findings)


def test_one_new_label_in_every_selector_is_one_finding(repo):
    before, after = ([selecting(label, name) for name in ("api", "web")] for label in "ab")
    [finding] = findings_of_change(repo, {"argocd": [app()], "shop": before}, {"shop": after})
    assert ("api" in finding["subject"], "/web" in finding["message"]) == (True, True)


@pytest.mark.parametrize(("cascades", "expected"), [(True, []), (False, [REFUSED])])
def test_a_renamed_app_meets_the_objects_that_the_old_one_left(repo, cascades, expected):
    before = {"argocd": [app(cascades=cascades)], "shop": [selecting("shop")]}
    after = {"argocd": [app("store", "shop", cascades=cascades)], "shop": [selecting("store")]}
    assert rules(findings_of_change(repo, before, after)) == expected


KEEPS_APPS = {"syncPolicy": {"applicationsSync": "create-update"}}
TREES = {
    "pruned": ([app()], [], LOST),
    "not-pruned": ([app(own="Prune=false")], [], ""),
    "set-renamed": ([app_set("old", "shop")], [app_set("new", "shop")], LOST),
    "leaves-its-set": ([app_set("all", "shop", "docs")], [app_set("all", "docs"), app()], LOST),
    "set-keeps-apps": ([app_set("all", "shop", "docs", **KEEPS_APPS)], [app_set("all", "docs", **KEEPS_APPS)], ""),
    "set-keeps-apps-from-now": ([app_set("all", "shop", "docs")], [app_set("all", "docs", **KEEPS_APPS)], ""),
    "set-kept-apps-until-now": ([app_set("all", "shop", "docs", **KEEPS_APPS)], [app_set("all", "docs")], LOST),
    "set-orphans-its-apps": (
        *([with_metadata(app_set(name, "shop", **KEEPS_APPS), finalizers=FINALIZER)] for name in "ab"),
        "",
    ),
    "joins-a-set": ([app()], [app_set("all", "shop")], ""),
    "parent-pruned": ([root("team", "team")], [], LOST),
    "parent-renamed": ([root("team", "team")], [root("crew", "team")], LOST),
    "parent-has-no-finalizer": ([root("team", "team", cascades=False)], [], ""),
}


@pytest.mark.parametrize(("before", "after", "expected"), TREES.values(), ids=TREES)
def test_a_change_to_the_tree(repo, before, after, expected):
    files = {"argocd": [root()], "children": [*before, config_map("notes")], "shop": [claim()], "docs": [SETTINGS]}
    is_nested = [any(each["spec"].get("source", {}).get("path") == "team" for each in side) for side in (before, after)]
    files |= {"team": [app()]} if is_nested[0] else {}
    changed = {"children": [*after, config_map("notes")]} | ({} if is_nested[1] else {"team": None})
    assert rules(findings_of_change(repo, files, changed)) == expected.split()


def test_a_child_that_goes_as_its_root_is_renamed_is_still_pruned(repo):
    files = {"argocd": [root(cascades=False)], "children": [app(), app("docs")], "shop": [claim()], "docs": [SETTINGS]}
    changed = {"argocd": [root("top", cascades=False)], "children": [app("docs")]}
    assert rules(findings_of_change(repo, files, changed)) == [LOST]


def test_a_child_is_pruned_before_another_parent_can_take_it_over(repo):
    pruning = root("team", "team")
    pruning["spec"]["syncPolicy"]["automated"] = {"prune": True}
    files = {
        "argocd": [pruning, root()],
        "team": [app(), SETTINGS],
        "children": [config_map("notes")],
        "shop": [claim()],
    }
    assert rules(findings_of_change(repo, files, {"team": [SETTINGS], "children": [config_map("notes"), app()]})) == [
        LOST
    ]


def test_a_claim_whose_volume_is_retained_is_a_warning(repo):
    kept = [resource("storage.k8s.io/v1", "StorageClass", "kept", reclaimPolicy="Retain")]
    before = {"argocd": [app()], "shop": [*kept, claim(storageClassName="kept")]}
    assert [(each["rule"], each["severity"]) for each in findings_of_change(repo, before, {"shop": kept})] == [
        (LOST, "warning")
    ]


def test_a_claim_that_goes_with_its_namespace_is_one_finding(repo):
    before = {"argocd": [app()], "shop": [resource("v1", "Namespace", NAMESPACE), claim()]}
    assert rules(findings_of_change(repo, before, {"shop": [SETTINGS]})) == ["change-could-prune"]


def test_a_new_field_in_the_values_of_a_map_blocks_a_server_side_diff(repo):
    def release(*names):
        parts = {"type": "object", "additionalProperties": text_fields(*names)}
        widget = WIDGET | {"spec": {"parts": {"main": dict.fromkeys(names, "a")}}}
        return [crd("toys.test", "Widget", spec_schema=object_schema(parts=parts, size=TEXT)), widget]

    before = {"argocd": [app("shop", "", "ServerSideApply=true")], "shop": release("size")}
    assert rules(findings_of_change(repo, before, {"shop": release("size", "colour")})) == ["new-field-blocks-diff"]


@pytest.mark.parametrize(("size", "expected"), [("huge", ["new-field-blocks-diff"]), ("large", [])])
def test_a_new_value_of_an_enum_blocks_it_too(repo, size, expected):
    def release(used, *sizes):
        schema = object_schema(size=TEXT | {"enum": list(sizes)})
        return [crd("toys.test", "Widget", spec_schema=schema), WIDGET | {"spec": {"size": used}}]

    before = {"argocd": [app("shop", "", "ServerSideApply=true")], "shop": release("small", "small", "large")}
    assert rules(findings_of_change(repo, before, {"shop": release(size, "small", "large", "huge")})) == expected


def test_a_hook_uses_a_version_and_ships_a_service(repo):
    def release(*versions):
        converter = with_metadata(service("converter"), annotations={HOOK: "PreSync"})
        return [crd("toys.test", "Widget", versions=versions, conversion=conversion_webhook("converter")), converter]

    hook = with_metadata(WIDGET, annotations={HOOK: "Sync"})
    before = {"argocd": [app("toys"), app()], "toys": release("v2", "v1"), "shop": [hook]}
    findings = findings_of_change(repo, before, {"toys": release("v2")})
    assert any("shop still uses" in finding["message"] for finding in findings)
    assert "conversion-service-missing" not in [finding["rule"] for finding in repo.findings("audit")]


def operator(resources):
    return [WIDGETS, *deployment("toys", rule("toys.test", resources))]


def ingress_controller(resources):
    return [
        resource("networking.k8s.io/v1", "IngressClass", "edge"),
        *deployment("edge", rule("networking.k8s.io", resources)),
    ]


SETS = {
    "any-resource": (operator("*"), WIDGET, HANGS),
    "no-right-to-finalizers": (operator("widgets"), WIDGET, ""),
    "finalizer-in-git": (operator("widgets"), with_metadata(WIDGET, finalizers=["toys.test/tidy"]), HANGS),
    "never-deleted": (operator("*"), with_options("Delete=false", WIDGET), ""),
    "ingress": (ingress_controller("ingresses"), ingress("web"), HANGS),
    "another-class": (ingress_controller("ingresses"), ingress("web") | {"spec": {"ingressClassName": "nginx"}}, ""),
    "ingress-status": (ingress_controller("ingresses/status"), ingress("web"), ""),
}


@pytest.mark.parametrize(("provider", "consumer", "expected"), SETS.values(), ids=SETS)
def test_deleting_an_application_set(repo, provider, consumer, expected):
    repo.write("set.yaml", [app_set("all", "toys", "shop")]).write("toys/all.yaml", provider)
    assert rules(repo.write("shop/all.yaml", [consumer]).findings("audit")) == expected.split()


PROJECT = resource("argoproj.io/v1alpha1", "AppProject", "team", namespace="argocd", spec={})
TENANT = in_wave(1, app(project="team"))
PARENTS = {
    "operator-beside-the-child": ([*operator("*"), app()], HANGS),
    "operator-ahead-of-the-child": ([*operator("*"), in_wave(1, app())], ""),
    "project-beside-its-app": ([in_wave(1, PROJECT), TENANT], HANGS),
    "project-with-a-finalizer": ([with_metadata(in_wave(1, PROJECT), finalizers=FINALIZER), TENANT], ""),
    "project-with-no-wave": ([PROJECT, app(project="team")], ""),
}


@pytest.mark.parametrize(("children", "expected"), PARENTS.values(), ids=PARENTS)
def test_deleting_a_parent(repo, children, expected):
    repo.write("root.yaml", [app("root", "children")]).write("children/all.yaml", children)
    assert rules(repo.write("shop/all.yaml", [WIDGET]).findings("audit")) == expected.split()
