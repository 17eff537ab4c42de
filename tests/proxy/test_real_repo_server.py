"""In front of Argo CD's own repo server: the same objects as `cmp render`, with Argo CD's tracking."""

import pytest

from tests.harness import manifests, parts
from tests.harness.command import run
from tests.harness.parts import HOOK, NAMESPACE, TRACKING_ID, application, config_map, crd, resource
from tests.harness.proxy import EVERY_APP
from tests.harness.repo_server import manifest_requests, objects_of
from tests.harness.repository import Repository, write_files

OPERATOR = [*parts.operator("operator", "net.test", "fabrics"), resource("net.test/v1", "Fabric", "default")]
APP = [crd("example.com", "Widget"), crd("theirs.test", "Monitor"), *OPERATOR]
STRIPS = "strip: auto\nowners: [{crds: ['*.theirs.test'], app: platform}]"
MANAGED_BY = "app.kubernetes.io/managed-by"


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path / "repo")
    repository.url = f"file://{repository.root}"
    return repository


def app_of(repo, *sources: dict, name="shop") -> dict:
    """Commits the repository. A source is in it unless it says otherwise."""
    app = application(name, NAMESPACE)
    whole = [{"repoURL": repo.url, "targetRevision": "HEAD", **source} for source in sources]
    del app["spec"]["source"]
    app["spec"] |= {"sources": whole} if sources[1:] else {"source": whole[0]}
    repo.write(f"{name}.yaml", [app]).commit()
    return app


def untracked(objects: list[dict]) -> dict[str, dict]:
    for item in objects:
        annotations = item["metadata"].pop("annotations", {})
        annotations.pop(TRACKING_ID, None)
        item["metadata"] |= {"annotations": annotations} if annotations else {}
    by_name = {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}
    assert len(by_name) == len(objects)
    return by_name


def ours(objects: list[dict]) -> list[dict]:
    return [item for item in objects if manifests.dig(item, "metadata", "labels", MANAGED_BY) == "crd-steward"]


@pytest.fixture
def same_as_render(repo, repo_server, start_proxy, cmp, helm4):
    proxy = start_proxy(repo_server)

    def check(app: dict) -> dict[str, dict]:
        flags = (f"--application={repo.root}/shop.yaml", f"--repo-map={repo.url}={repo.root}")
        local = cmp("render", *flags, env={"CMP_POLICY": proxy.policy}).ok().objects()
        proxied = untracked(proxy.render(app))
        assert proxied == untracked(local)
        return proxied

    return check


@pytest.mark.parametrize(
    "files",
    [
        {"all.yaml": manifests.dump(APP)},
        {"all.yaml": manifests.dump(APP), "kustomization.yaml": "resources: [all.yaml]"},
        parts.chart(APP),
    ],
    ids=["directory", "kustomize", "helm"],
)
def test_a_git_source_takes_the_policies_from_the_root_down_to_it(files, repo, same_as_render):
    write_files(repo.root / "apps/shop", files)
    repo.write_policy(STRIPS).write("apps/.cmp.yaml", "owners: [{crds: [widgets.example.com], app: shop}]")
    repo.write("apps/other/.cmp.yaml", "broken: [").write("apps/not.cmp.yaml", "broken: [")

    objects = same_as_render(app_of(repo, {"path": "./apps/shop/"}))

    assert "CustomResourceDefinition/monitors.theirs.test" not in objects
    assert "crd-steward/owner" in objects["CustomResourceDefinition/widgets.example.com"]["metadata"]["annotations"]
    assert "ConfigMap/crd-steward-shop.gate" in objects


@pytest.mark.parametrize(("values", "folder"), [(["$git/envs/a{b}/values.yaml"], "envs/a{b}/"), ([], "")])
def test_a_chart_takes_them_from_its_ref_source(values, folder, repo, web, tmp_path, same_as_render):
    run("helm", "package", write_files(tmp_path / "chart", parts.chart(APP)), "-d", web.root).ok()
    run("helm", "repo", "index", web.root).ok()
    repo.write(f"{folder}values.yaml", "{}").write(f"{folder}.cmp.yaml", STRIPS)
    repo.write(".cmp.yaml", f"{'' if folder else STRIPS}\napps: {{shop: {{crdSources: [{{path: crds/extra.yaml}}]}}}}")
    repo.write("crds/extra.yaml", [crd("extra.test", "Extra")])
    chart = {"repoURL": web.url, "chart": "chart", "targetRevision": "1.0.0", "helm": {"valueFiles": values}}

    objects = same_as_render(app_of(repo, chart, {"ref": "git"}))

    assert "CustomResourceDefinition/monitors.theirs.test" not in objects
    assert "CustomResourceDefinition/extras.extra.test" in objects


def test_the_policy_is_that_of_the_rendered_revision_and_may_name_a_folder_of_crds(repo, repo_server, start_proxy):
    repo.write("app/all.yaml", APP).write("vendor/deep/extra.yaml", [crd("extra.test", "Extra")])
    repo.write("app/.cmp.yaml", "apps: {shop: {crdSources: [{path: ../vendor}]}}").commit()
    first = run("git", "rev-parse", "HEAD", cwd=repo.root).ok().stdout.strip()
    repo.write("app/.cmp.yaml", STRIPS)
    proxy = start_proxy(repo_server)

    def crds(revision: str) -> set[str]:
        objects = proxy.render(app_of(repo, {"path": "app", "targetRevision": revision}), more={18: True})
        return {item["spec"]["names"]["kind"] for item in objects if item["kind"] == APP[0]["kind"]}

    assert (crds("HEAD"), crds(first)) == ({"Widget"}, {"Widget", "Monitor", "Extra"})


def test_what_an_unanswered_gate_does_follows_the_destination(repo, repo_server, start_proxy):
    repo.write("app/all.yaml", [resource("toys.test/v1", "Toy", "first")])
    repo.write_policy("waits: [{for: toys, apps: [shop], kinds: [{group: toys.test, kind: Toy}]}]")
    proxy, app = start_proxy(repo_server), app_of(repo, {"path": "app"})

    cold, warm = (proxy.render(app, more={15: served}) for served in (["v1"], ["v1", "toys.test/v1/Toy"]))

    gates = [item for objects in (cold, warm) for item in objects if parts.is_gate(item)]
    assert ["unanswered" in gate["data"] for gate in gates] == [True, False]


def test_sources_that_differ_only_in_values_get_names_of_their_own_which_last(repo, same_as_render):
    template = manifests.dump([crd("NAME.test", "Widget"), *parts.deployment("NAME")]).replace(
        "NAME", "{{ .Values.a }}"
    )
    write_files(repo.root / "chart", parts.chart(template))

    def summaries(more: str) -> list[str]:
        sources = [{"path": "chart", "helm": {"values": f"a: {name}\n{more}"}} for name in ("one", "two")]
        return [name for name in same_as_render(app_of(repo, *sources)) if name.startswith("ConfigMap/crd-steward")]

    assert len(before := summaries("")) == 4  # a summary and a guard for each
    assert summaries("replicas: 3") == before


@pytest.mark.parametrize("method", ["annotation", "label", "annotation+label", ""])
def test_what_it_adds_or_renames_is_tracked_as_the_repo_server_would(method, repo, repo_server, start_proxy):
    """The repo server is given the proxy's output without any tracking, and must put the same back."""
    job = resource("batch/v1", "Job", "", annotations={HOOK: "PostSync"})
    job["metadata"]["generateName"] = "once-"
    repo.write("app/all.yaml", [*APP, config_map("old"), job])
    patch = "{target: {name: old}, patch: [{op: replace, path: /metadata, value: {name: new}}]}"
    relabel = "{target: {kind: Job}, patch: [{op: add, path: /metadata/labels, value: {a: b}}]}"
    repo.write_policy(f"apps: {{'*': {{patches: [{patch}, {relabel}]}}}}")
    options = {"tracking": method, "label_key": "example.com/app", "more": {27: "second", 18: True}}
    proxied = start_proxy(repo_server).render(app_of(repo, {"path": "app"}, name="team_shop"), **options)
    assert len(ours(proxied)) > 2

    bare = manifests.load(manifests.dump(proxied))
    for metadata in (item["metadata"] for item in bare):
        metadata.get("labels", {}).pop("example.com/app", None)
        for name in (TRACKING_ID, "argocd.argoproj.io/installation-id"):
            metadata.get("annotations", {}).pop(name, None)
    repo.write("bare/all.yaml", bare)
    assert repo_server.render(app_of(repo, {"path": "bare"}, name="team_shop"), **options) == proxied


def test_a_crd_that_argo_cd_tracks_by_its_own_label_is_never_dropped(repo, repo_server, start_proxy):
    repo.write("app/all.yaml", [crd("theirs.test", "Monitor", labels={"example.com/app": "shop"}), config_map("a")])
    app = app_of(repo.write_policy("tracking: annotation"), {"path": "app"})
    proxy = start_proxy(repo_server, f"{EVERY_APP}tracking: annotation\n{STRIPS}")

    assert (
        proxy.render(app, tracking="label", label_key="example.com/app")[0]["metadata"]["annotations"][HOOK] == "Skip"
    )
    assert {item["kind"] for item in proxy.render(app, label_key="example.com/app")} == {"ConfigMap"}


def test_a_ref_sources_policy_cannot_be_a_link_to_the_repo_servers_files(
    repo, repo_server, start_proxy, web, tmp_path, helm4
):
    run("helm", "package", write_files(tmp_path / "chart", parts.chart(APP)), "-d", web.root).ok()
    run("helm", "repo", "index", web.root).ok()
    (repo.root / ".cmp.yaml").symlink_to(write_files(tmp_path, {"outside": STRIPS}) / "outside")
    app = app_of(repo, {"repoURL": web.url, "chart": "chart", "targetRevision": "1.0.0"}, {"ref": "git"})
    assert "CustomResourceDefinition/monitors.theirs.test" in untracked(start_proxy(repo_server).render(app))


def test_its_error_passes_and_so_does_its_restart_with_a_new_certificate(repo, repo_server, start_proxy):
    proxy = start_proxy(repo_server)
    [absent] = manifest_requests(app_of(repo.write("app/all.yaml", APP), {"path": "absent"}, name="lost"))
    assert proxy.refusal(absent) == repo_server.refusal(absent)

    [request] = manifest_requests(app_of(repo, {"path": "app"}))
    before = objects_of(proxy.call(request))
    repo_server.server.stop()
    assert [proxy.refusal(request)[0] for _ in range(2)] == ["UNAVAILABLE"] * 2
    assert proxy.get("/readyz")[0] == 200
    repo_server.start()
    assert objects_of(proxy.call(request)) == before
