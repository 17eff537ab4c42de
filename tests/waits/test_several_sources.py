"""Each source of an app is rewritten on its own, and none may hold up another."""

import pytest

from tests.harness.parts import NAMESPACE, PLUGIN, application, deployment, in_wave, resource
from tests.harness.rewriting import rewritten
from tests.waits.apps import instrumented

EXTERNAL = resource("external-secrets.io/v1", "ExternalSecret", "token")


@pytest.mark.parametrize(("wave", "outcome"), [(0, "syncs"), (1, "never")], ids=["ours", "the-authors"])
def test_the_audit_knows_which_later_wave_the_controller_does_not_wait_for(repo, wave, outcome):
    app = application("shop", NAMESPACE)
    source = app["spec"].pop("source")
    named = ({"path": path, "plugin": PLUGIN | {"parameters": [{"name": "suffix", "string": path}]}} for path in "ab")
    app["spec"]["sources"] = [source | each for each in named]
    repo.write("app.yaml", [app]).write_policy("owners: [{crds: ['*.external-secrets.io'], external: platform}]")
    repo.write("a/all.yaml", deployment("web", secret="token")).write("b/all.yaml", [in_wave(wave, EXTERNAL)])
    assert repo.verdicts() == {"shop": outcome}


def test_pods_come_after_the_injectors_settings_that_another_source_holds():
    chart = rewritten(instrumented(), suffix="chart")
    extras = rewritten([resource("opentelemetry.io/v1alpha1", "Instrumentation", "java")], suffix="extras")
    [gate] = (wave for line, wave in chart.needs.items() if "Instrumentation" in line)
    assert extras.wave("Instrumentation/java") <= gate < chart.wave("Deployment/web")
