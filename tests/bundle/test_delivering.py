"""The bundle goes through a real registry into a real API server."""

import shlex

from tests.harness import corpus, manifests
from tests.harness.api import has_condition
from tests.harness.command import run
from tests.harness.parts import crd, text_fields
from tests.harness.processes import wait_for
from tests.harness.repository import Repository


def through_registry(helm, folder, address):
    """Package, push and pull the bundle in `folder`, and return the unpacked copy."""
    home = dict.fromkeys(("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"), folder / "helm-home")
    for args in (
        ["lint", "crd-bundle"],
        ["package", "crd-bundle"],
        ["push", "crd-bundle-0.1.0.tgz", address, "--plain-http"],
        ["pull", f"{address}/crd-bundle", "--version", "0.1.0", "--plain-http", "--untar", "--untardir", "pulled"],
    ):
        run(helm, *args, cwd=folder, env=home).ok()
    return folder / "pulled/crd-bundle"


def test_helm_passes_the_crds_on_untouched(cmp, helm, registry, tmp_path):
    templated = crd("example.com", "Widget", spec_schema=text_fields("{{ .Values.size }}"))
    Repository(tmp_path).add("stack", [crd("example.com", "Gadget"), templated])
    cmp("bundle", cwd=tmp_path).ok()
    pulled = through_registry(helm, tmp_path, f"{registry}/{helm.parents[1].name.lower()}")
    for args in (["show", "crds"], ["template", "--include-crds"]):
        assert [entry["spec"] for entry in run(helm, *args, pulled).ok().objects()][1:] == [templated["spec"]]


def test_the_prometheus_crds_reach_a_cluster_that_had_them_from_an_app(cmp, helm4, registry, cluster, tmp_path):
    repository = Repository(tmp_path)
    for name in ("kube-prometheus-stack", "prometheus-operator-crds"):
        repository.add(name, corpus.release(name).text, namespace="monitoring")
    output = cmp("bundle", "--choose", "prometheus-operator-crds", cwd=tmp_path).ok().stdout
    pulled = through_registry(helm4, tmp_path, f"{registry}/prometheus")

    source = {
        entry["metadata"]["name"]: entry
        for entry in manifests.load(repository.read("apps/prometheus-operator-crds/all.yaml"))
    }
    held = crd("monitoring.coreos.com", "PrometheusRule", scope="Namespaced")
    rule = {"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule", "metadata": {"name": "kept"}}
    cluster.api.apply(held, rule, manager="argocd-controller")

    [command] = (line for line in output.splitlines() if line.startswith("  kubectl "))
    cluster.kubectl(*shlex.split(command)[1:], cwd=pulled.parent).ok()
    assert len(source) == 10
    for name, shipped in source.items():
        live = wait_for(lambda name=name: has_condition(found := cluster.api.crd(name), "Established") and found, name)
        assert live["spec"]["versions"] == shipped["spec"]["versions"]
        assert live["metadata"]["labels"]["crd-steward/bundle"] == "crd-bundle"
    assert cluster.api.get(rule["apiVersion"], rule["kind"], "kept")
