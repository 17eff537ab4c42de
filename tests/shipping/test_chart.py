"""The chart, and the two ways to attach its sidecar to a stock Argo CD."""

import json
import os
import runpy
import shutil
from pathlib import Path

import pytest

from tests.harness import driver, manifests, tools
from tests.harness.command import run
from tests.harness.parts import crd, deployment, secret, with_metadata
from tests.harness.proxy import COMPONENT, component_usage
from tests.harness.repository import EXAMPLE_POLICY, Repository
from tests.harness.rewriting import rewritten
from tests.harness.tools import ROOT, require

CHART = ROOT / "charts/crd-steward"


def chart(*flags):
    objects = run("helm", "template", "crd-steward", CHART, "--namespace", "argocd", *flags).ok().objects()
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}


def read(name):
    return manifests.load((ROOT / name).read_text())


def assert_the_sidecar_can_start(objects, cluster):
    """The API server accepts the repo server, and all that the sidecar mounts exists."""
    [server] = [
        item for item in objects if item["kind"] == "Deployment" and item["metadata"]["name"].endswith("repo-server")
    ]
    pod = server["spec"]["template"]["spec"]
    [sidecar] = [each for each in pod["containers"] if each["name"] == "crd-steward"]
    volumes = {each["name"]: each for each in pod["volumes"]}
    used = [volumes[mount["name"]] for mount in sidecar["volumeMounts"]]
    assert {f"ConfigMap/{each['configMap']['name']}" for each in used if "configMap" in each} <= chart().keys()
    assert {"var-files", "plugins"} <= {each["name"] for each in used}
    cluster.api.namespace("argocd")
    cluster.kubectl("apply", "--dry-run=server", "--namespace=argocd", "-f-", stdin=manifests.dump([server])).ok()


def test_it_passes_a_strict_lint_and_its_schema_refuses_a_typo(helm):
    run(helm, "lint", "--strict", CHART).ok()
    assert "allowedUrls" in run(helm, "template", CHART, "--set", "settings.allowedUrls={a}").stderr


def test_it_ships_the_projects_plugin(helm4):
    [plugin] = manifests.load(chart()["ConfigMap/crd-steward-plugin"]["data"]["plugin.yaml"])
    assert read("plugin.yaml") == read("charts/crd-steward/files/plugin.yaml")
    assert read("plugin.yaml")[0]["spec"].items() <= plugin["spec"].items()


def test_deploy_shows_what_the_chart_renders(helm4):
    generated = runpy.run_path(str(ROOT / "scripts/deploy.py"))["generated"]()
    assert {path: path.read_text() for path in generated} == generated, "run scripts/deploy.py"


@pytest.mark.parametrize("is_given", [False, True])
def test_the_mounted_policy_is_one_that_the_plugin_reads(is_given, helm4, cmp, tmp_path):
    (tmp_path / "given.yaml").write_text(EXAMPLE_POLICY)
    flags = [f"--set-file=policy={tmp_path}/given.yaml"] * is_given
    (tmp_path / "policy.yaml").write_text(chart(*flags)["ConfigMap/crd-steward-policy"]["data"]["policy.yaml"])
    text = "".join(f"---\n{path.read_text()}" for path in sorted((ROOT / "examples/platform/apps/network").iterdir()))
    cmp(
        "render", "-", "--report", "report.json", stdin=text, cwd=tmp_path, env={"CMP_POLICY": tmp_path / "policy.yaml"}
    ).ok()
    assert ("kept" in [each["action"] for each in json.loads((tmp_path / "report.json").read_text())["crds"]]) == (
        not flags
    )


def health_checks(objects) -> dict[str, str]:
    [patch] = manifests.load(objects["ConfigMap/crd-steward-sidecar"]["data"]["argocd-cm-patch"])
    return {key.rpartition(".")[2].rpartition("_")[2]: script for key, script in patch["data"].items()}


@pytest.mark.parametrize(
    ("version", "checks_crds", "others_have_no_health"),
    [("", True, False), ("3.0.23", True, False), ("v3.5.1", False, False), ("v3.10.0", False, True)],
)
def test_the_health_checks_suit_the_release_of_argo_cd(version, checks_crds, others_have_no_health, helm):
    checks = health_checks(chart(f"--set=argoCdVersion={version}"))
    assert ("CustomResourceDefinition" in checks) == checks_crds
    assert ("local other = nil" in checks["ConfigMap"]) == others_have_no_health


def test_the_values_of_an_earlier_release_still_open(helm, cmp, tmp_path):
    """`helm upgrade --reuse-values` takes them in place of the chart's own."""
    older = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(ROOT / "tests/compatibility/released/values.yaml", older)
    objects = {item["metadata"]["name"]: item for item in run(helm, "template", older, "-n", "argocd").ok().objects()}
    assert "crd-steward-controller" in objects
    (tmp_path / "policy.yaml").write_text(objects["crd-steward-policy"]["data"]["policy.yaml"])
    cmp("render", "-", stdin=manifests.dump([secret("a")]), env={"CMP_POLICY": tmp_path / "policy.yaml"}).ok()


def test_the_release_of_argo_cd_is_read_from_its_repo_server(helm4, shared_cluster):
    shared_cluster.api.namespace("older-argocd")
    server = deployment("argocd-repo-server", image_tag=f"v3.4.2@sha256:{'0' * 64}")[-1]
    shared_cluster.api.apply(with_metadata(server, namespace="older-argocd"))
    command = ["helm", "template", "crd-steward", CHART, "--namespace", "older-argocd", "--dry-run=server"]
    rendered = run(*command, env=shared_cluster.env).ok().stdout
    assert (
        "CustomResourceDefinition: |" in rendered
        and "image: registry.example.com/argocd-repo-server:v3.4.2" in rendered
    )


def test_the_kustomize_component_on_argo_cds_own_manifests(helm4, shared_cluster, tmp_path):
    """They come with the Go module that the test driver imports."""
    module = (
        run(
            require("go"),
            "mod",
            "download",
            "-json",
            "github.com/argoproj/argo-cd/v3",
            cwd=ROOT / "tests/driver",
            env={"GOTOOLCHAIN": "auto"},
        )
        .ok()
        .json()
    )
    shutil.copyfile(Path(module["Dir"], "manifests/namespace-install.yaml"), tmp_path / "install.yaml")
    shutil.copytree(ROOT / "deploy/kustomize", tmp_path / "crd-steward")
    (tmp_path / "kustomization.yaml").write_text("resources: [install.yaml]\ncomponents: [crd-steward]\n")
    assert_the_sidecar_can_start(run(require("kustomize"), "build", tmp_path).ok().objects(), shared_cluster)


@pytest.mark.sweep
def test_the_values_on_the_official_chart(helm4, shared_cluster):
    official = os.environ.get("CMP_ARGO_CD_CHART") or tools.unavailable("set CMP_ARGO_CD_CHART to the argo-cd chart")
    rendered = run(
        "helm", "template", "argocd", official, "-n", "argocd", "-f", ROOT / "deploy/argo-cd-values.yaml"
    ).ok()
    assert_the_sidecar_can_start(rendered.objects(), shared_cluster)


PROXY = ("--set", "sidecars={proxy}")


def assert_argo_cd_reaches_the_proxy(objects, cluster):
    """`objects` are Argo CD's and ours. The API server takes the pod, and the address leads to its container."""
    by_name = {f"{item['kind']}/{item['metadata']['name']}": item for item in objects}
    template = by_name["Deployment/argocd-repo-server"]["spec"]["template"]
    host, _, port = by_name["ConfigMap/argocd-cmd-params-cm"]["data"]["repo.server"].partition(":")
    service = by_name[f"Service/{host}"]["spec"]
    [target] = [each["targetPort"] for each in service["ports"] if each["port"] == int(port)]
    [proxy] = [each for each in template["spec"]["containers"] if each["name"] == "crd-steward-proxy"]
    assert service["selector"].items() <= template["metadata"]["labels"].items()
    assert {"name": target, "containerPort": 8091} in proxy["ports"] and "--listen=:8091" in proxy["args"]
    assert {"ConfigMap/crd-steward-policy", "ConfigMap/crd-steward-settings"} <= by_name.keys()

    policies = {name: item["spec"] for name, item in by_name.items() if item["kind"] == "NetworkPolicy"}
    [stock] = [spec["ingress"][0]["from"] for name, spec in policies.items() if "repo-server" in name]
    [rule] = [it for it in policies["NetworkPolicy/crd-steward-proxy"]["ingress"] if {"port": 8091} in it["ports"]]
    [admitted] = [each["podSelector"]["matchExpressions"][0]["values"] for each in rule["from"]]
    assert set(admitted) == {each["podSelector"]["matchLabels"]["app.kubernetes.io/name"] for each in stock}

    cluster.api.namespace("argocd")
    checked = [
        item for name, item in by_name.items() if "crd-steward" in name or name == "Deployment/argocd-repo-server"
    ]
    cluster.kubectl("apply", "--dry-run=server", "--namespace=argocd", "-f-", stdin=manifests.dump(checked)).ok()


def test_no_apps_summary_has_the_name_of_a_config_map_of_the_install(helm4):
    """A sync would write over the administrator's policy, and a later prune would delete it."""
    installed = {name for name in chart("--set", "sidecars={proxy,plugin}") if name.startswith("ConfigMap/")}
    for app in (name.removeprefix("ConfigMap/crd-steward-") for name in installed):
        objects = rewritten([crd("toys.test", "Toy"), secret("login")], app=app, namespace="argocd").objects
        [summary] = [name for name in objects if name.startswith("ConfigMap/")]
        assert summary not in installed


def test_both_sidecars_share_a_pod(helm4):
    published = chart("--set", "sidecars={proxy,plugin}")["ConfigMap/crd-steward-sidecar"]["data"]
    [server] = [each["repoServer"] for each in manifests.load(published["argo-cd-values"])]
    volumes = [each["name"] for each in server["volumes"]]
    mounted = {mount["name"] for each in server["extraContainers"] for mount in each["volumeMounts"]}
    assert sorted(volumes) == sorted(mounted - {"var-files", "plugins", "argocd-repo-server-tls"})
    assert len(server["extraContainers"]) == 2


def test_the_proxys_component_is_all_that_argo_cds_own_manifests_need(shared_cluster, tmp_path):
    shutil.copyfile(driver.argo_cd_source() / "manifests/namespace-install.yaml", tmp_path / "install.yaml")
    shutil.copytree(COMPONENT, tmp_path / "proxy")
    (tmp_path / "kustomization.yaml").write_text("resources: [install.yaml]\ncomponents: [proxy]\n")
    objects = run(require("kustomize"), "build", tmp_path).ok().objects()

    assert_argo_cd_reaches_the_proxy(objects, shared_cluster)
    pods = {it["metadata"]["name"]: str(it["spec"]["template"]) for it in objects if "template" in it.get("spec", {})}
    readers = {name for name, pod in pods.items() if "'key': 'repo.server'" in pod}
    assert readers == {name for name, pod in pods.items() if "crd-steward/repo-server" in pod}


def test_the_proxys_component_takes_an_image_and_a_policy_as_its_comment_says(tmp_path):
    shutil.copyfile(driver.argo_cd_source() / "manifests/namespace-install.yaml", tmp_path / "install.yaml")
    shutil.copytree(COMPONENT, tmp_path / "proxy")
    usual = {"namespace": "argocd", "resources": ["install.yaml"], "components": ["proxy"]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(usual | component_usage()))

    built = run(require("kustomize"), "build", tmp_path).ok()

    [policy] = (each["data"] for each in built.objects() if each["metadata"]["name"] == "crd-steward-policy")
    assert manifests.load(policy["policy.yaml"])[0]["proxy"]["mode"] == "rewrite"
    assert "image: YOUR_REGISTRY/crd-steward:" in built.stdout


@pytest.mark.sweep
def test_the_proxys_values_on_the_official_chart(helm4, shared_cluster):
    official = os.environ.get("CMP_ARGO_CD_CHART") or tools.unavailable("set CMP_ARGO_CD_CHART to the argo-cd chart")
    values = ("-n", "argocd", "-f", ROOT / "deploy/proxy/argo-cd-values.yaml")
    objects = run("helm", "template", "argocd", official, *values).ok().objects()
    assert_argo_cd_reaches_the_proxy([*objects, *chart(*PROXY).values()], shared_cluster)


def test_the_audit_job_runs_under_its_own_read_only_role(helm4, cluster, tmp_path):
    objects = chart("--set", "audit.enabled=true")
    cluster.api.namespace("argocd")
    cluster.kubectl("apply", "-f-", stdin=manifests.dump(list(objects.values()))).ok()
    [rules] = (item["rules"] for name, item in objects.items() if name.startswith("ClusterRole/crd-steward-audit"))
    assert {verb for rule in rules for verb in rule["verbs"]} <= {"get", "list"}
    assert "secrets" not in str(rules)

    [container] = objects["CronJob/crd-steward-audit"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    command = [Repository(tmp_path).root if word == "/repository" else word for word in container["command"]]
    report = run(*command, env={"KUBECONFIG": cluster.kubeconfig_for("crd-steward-audit", "argocd")}).ok().json()
    assert report["live"]["crds"] == []
