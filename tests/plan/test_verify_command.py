"""`cmp verify` against a real API server. No kubelet runs, so the tests write a workload's status themselves."""

import hashlib
import itertools
import json
import subprocess

import pytest

from tests.harness import corpus, manifests
from tests.harness.parts import chart, config_map, crd, operator, resource
from tests.harness.processes import free_ports
from tests.harness.repository import write_files
from tests.harness.tools import SCRIPTS, require

AVAILABLE = {"status": {"conditions": [{"type": "Available", "status": "True"}]}}

_names = (f"verify-{number}" for number in itertools.count())


class App:
    """An app with a namespace and an API group of its own."""

    def __init__(self, cmp, cluster, folder):
        self.cmp, self.cluster, self.folder = cmp, cluster, folder
        self.name = next(_names)
        self.group = f"{self.name}.test"
        self.crd = crd(self.group, "Widget", scope="Namespaced")
        self.widget = resource(f"{self.group}/v1", "Widget", "one", spec={"size": "s"})
        cluster.api.namespace(self.name)

    def write(self, *objects):
        (self.folder / "app.yaml").write_text(manifests.dump(objects))

    def run(self, command, source="app.yaml", *args):
        return self.cmp(command, source, "--app", self.name, "--namespace", self.name, *args, cwd=self.folder).ok()

    def plan(self, *objects):
        self.write(*objects)
        self.run("plan", "app.yaml", "-o", "plan.yaml")

    def apply(self, *objects):
        for entry in objects:
            is_namespaced = "/namespaces/" in self.cluster.api.path_of(entry)
            scope = {"namespace": self.name} if is_namespaced else {}
            self.cluster.api.apply({**entry, "metadata": entry["metadata"] | scope}, manager="argocd-controller")

    def live(self, entry):
        return {**entry, "metadata": {**entry["metadata"], "namespace": self.name}}

    def verify(self, *args, plan="plan.yaml", **env):
        """The exit status, the receipt, and each check by subject."""
        result = self.cmp("verify", plan, *args, "--format", "json", cwd=self.folder, env=self.cluster.env | env)
        assert result.stdout, result.stderr
        receipt = result.json()
        return result.status, receipt, {check["subject"]: check for check in receipt["checks"]}


@pytest.fixture
def app(cmp, shared_cluster, tmp_path):
    return App(cmp, shared_cluster, tmp_path)


def subjects(checks, result):
    return [subject for subject, check in checks.items() if check["result"] == result]


def test_it_blocks_then_waits_for_the_operator_and_its_crd(app):
    *rbac, workload = operator(app.name, app.group, "widgets", app.name)
    app.plan(*rbac, workload, app.widget)
    needed = [f"CustomResourceDefinition/widgets.{app.group}", f"Deployment/{app.name}/{app.name}"]

    status, receipt, checks = app.verify()
    assert (status, receipt["verdict"], subjects(checks, "failed")) == (1, "blocked", needed)
    assert [finding["rule"] for finding in receipt["findings"]] == ["prerequisite-unmet"] * 2
    status, _, checks = app.verify("--before-sync")
    assert status == 0
    assert set(needed) < set(subjects(checks, "not-checked"))

    command = [SCRIPTS / "cmp", "verify", "plan.yaml", "--wait", "--receipt", "receipt.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=app.folder, env=app.cluster.env, **pipes) as waiting:
        try:
            assert f"waiting for {needed[0]} and 1 more" in waiting.stderr.readline()
            app.apply(app.crd, workload)
            assert any(f"waiting for {needed[1]}" in line for line in waiting.stderr)
            app.cluster.api.patch(app.live(workload), AVAILABLE, subresource="status")
            output, _ = waiting.communicate(timeout=120)
        finally:
            waiting.kill()
    assert waiting.returncode == 0
    assert "Verdict: watch (4 passed, 0 failed, 1 not checked)" in output
    receipt = json.loads((app.folder / "receipt.json").read_text())
    assert receipt["inputs"] == {
        "plan": "sha256:" + hashlib.sha256((app.folder / "plan.yaml").read_bytes()).hexdigest()
    }
    assert (receipt["schemaVersion"], receipt["cluster"]["server"]) == (1, app.cluster.server)


def test_a_crd_is_found_by_its_kind_and_must_serve_the_version_in_use(app):
    app.plan(app.widget)
    subject = f"CustomResourceDefinition/Widget.{app.group}"
    app.apply(crd(app.group, "Widget", scope="Namespaced", versions=("v1beta1",)))
    status, _, checks = app.verify("--timeout", "1s")
    assert (status, checks[subject]["detail"][:41]) == (1, "It does not serve v1 (it serves v1beta1).")
    app.apply(crd(app.group, "Widget", scope="Namespaced", versions=("v1beta1", "v1")))
    assert app.verify()[2][subject]["result"] == "passed"


def test_parity_holds_after_a_sync_and_breaks_with_a_change_on_either_side(app):
    settings = config_map("settings", mode="fast")
    app.plan(app.crd, app.widget, settings)
    app.apply(*app.run("render").objects())
    status, receipt, _ = app.verify("app.yaml")
    assert (status, receipt["verdict"]) == (0, "pass")
    assert set(receipt["inputs"]) == {"plan", "render", "rewrite"}

    app.cluster.api.patch(app.live(settings), {"data": {"mode": "slow"}}, manager="kubectl-edit")
    app.write(app.crd, app.widget, settings, resource(f"{app.group}/v1", "Gadget", "new"))
    status, receipt, checks = app.verify("app.yaml")
    assert checks["ConfigMap/settings"]["differences"] == ['data.mode: rendered "fast", live "slow"']
    assert checks["Gadget/new"]["result"] == "failed"
    assert (status, {finding["rule"] for finding in receipt["findings"]}) == (1, {"plan-stale", "live-differs"})


def test_hooks_and_generated_values_are_not_checked(app):
    require("helm")
    hook = resource("v1", "ConfigMap", "hook", {"helm.sh/hook": "pre-install"})
    secret = resource("v1", "Secret", "word", stringData={"word": "{{ randAlpha 20 }}"})
    write_files(app.folder / "chart", chart([hook, secret]))
    app.run("plan", "chart", "-o", "plan.yaml")
    app.apply(*app.run("render", "chart").objects())
    status, receipt, checks = app.verify("chart")
    assert (status, receipt["verdict"]) == (0, "watch")
    assert sorted(subjects(checks, "not-checked")) == ["ConfigMap/hook", "Secret/word"]
    assert checks["Secret/word"]["differences"] == ["data.word: differs in every render"]


def test_reading_is_enough_and_what_it_may_not_read_is_never_passed(app):
    app.plan(app.crd, config_map("settings", mode="fast"))
    app.apply(*app.run("render").objects())
    reader = app.cluster.limited_user(app.name, [{"apiGroups": [""], "resources": ["*"], "verbs": ["get"]}])
    status, receipt, checks = app.verify("app.yaml", "--wait", KUBECONFIG=reader)
    assert (status, receipt["verdict"]) == (2, "unknown")
    assert checks["ConfigMap/settings"]["result"] == "passed"
    assert "forbidden" in checks[f"CustomResourceDefinition/widgets.{app.group}"]["detail"]


def test_a_cluster_that_is_down_replaces_an_earlier_receipt(app):
    app.plan(app.widget)
    [port] = free_ports(1)
    kubeconfig = app.folder / "kubeconfig"
    kubeconfig.write_text(app.cluster.kubeconfig.read_text().replace(app.cluster.server, f"https://127.0.0.1:{port}"))
    (app.folder / "receipt.yaml").write_text("verdict: pass")
    status, receipt, checks = app.verify("--receipt", "receipt.yaml", KUBECONFIG=kubeconfig)
    assert (status, receipt["verdict"], subjects(checks, "passed")) == (2, "unknown", [])
    assert manifests.load((app.folder / "receipt.yaml").read_text()) == [receipt]


def test_helm_expts_plan_is_checked_as_far_as_it_can_be(cmp, cluster, shared, tmp_path):
    app, plan = App(cmp, cluster, tmp_path), shared / "prerequisite-plan.yaml"
    status, _, checks = app.verify(plan=plan)
    needed = subjects(checks, "failed")
    assert (status, len(needed)) == (1, 4)
    crds = manifests.load(corpus.release("calico-crds").text)
    app.apply(*(entry for entry in crds if f"CustomResourceDefinition/{entry['metadata']['name']}" in needed))
    status, receipt, checks = app.verify(plan=plan)
    assert (status, receipt["verdict"], subjects(checks, "passed")) == (0, "watch", needed)
    assert receipt["summary"]["notChecked"] == 8
