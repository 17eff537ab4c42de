"""Each source of an app is rewritten on its own, and none may hold up another."""

import pytest

from tests.harness.parts import NAMESPACE, PLUGIN, application, deployment, in_wave, resource
from tests.harness.rewriting import rewritten
from tests.waits.apps import instrumented

EXTERNAL = resource("external-secrets.io/v1", "ExternalSecret", "token")


def verdict(repo, first: list[dict], second: list[dict]) -> str:
    app = application("shop", NAMESPACE)
    source = app["spec"].pop("source")
    named = ({"path": path, "plugin": PLUGIN | {"parameters": [{"name": "suffix", "string": path}]}} for path in "ab")
    app["spec"]["sources"] = [source | each for each in named]
    repo.write("app.yaml", [app]).write_policy("owners: [{crds: ['*.external-secrets.io'], external: platform}]")
    return repo.write("a/all.yaml", first).write("b/all.yaml", second).verdicts()["shop"]


@pytest.mark.parametrize(("wave", "outcome"), [(0, "syncs"), (1, "never")], ids=["ours", "the-authors"])
def test_the_audit_knows_which_later_wave_the_controller_does_not_wait_for(repo, wave, outcome):
    assert verdict(repo, deployment("web", secret="token"), [in_wave(wave, EXTERNAL)]) == outcome


def test_an_installer_behind_one_sources_gate_costs_the_other_a_retry(repo):
    subscription = resource(
        "operators.coreos.com/v1alpha1", "Subscription", "grafana", spec={"name": "grafana-operator"}
    )
    assert verdict(repo, [subscription], [resource("grafana.integreatly.org/v1beta1", "Grafana", "main")]) == "retries"


def test_pods_come_after_the_injectors_settings_that_another_source_holds():
    chart = rewritten(instrumented(), suffix="chart")
    extras = rewritten([resource("opentelemetry.io/v1alpha1", "Instrumentation", "java")], suffix="extras")
    [gate] = (wave for line, wave in chart.needs.items() if "Instrumentation" in line)
    assert extras.wave("Instrumentation/java") <= gate < chart.wave("Deployment/web")
