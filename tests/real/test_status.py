"""`cmp status` names the true cause, on a real Argo CD."""

import pytest

from tests.harness import parts
from tests.harness.parts import HOOK, NAMESPACE, config_map, crd, resource, text_fields, with_metadata
from tests.harness.processes import wait_for
from tests.harness.tools import SCRIPTS
from tests.real.toys import TOY, TOY_CRD
from tests.real.widgets import IDLE, NEVER, Widgets

sweep = pytest.mark.sweep


def says(cluster, app: str, *words: str) -> None:
    seen = []

    def has_them() -> bool:
        result = cluster.run(SCRIPTS / "cmp", "status", app)
        seen.append(result.stdout + result.stderr)
        return result.status == 1 and all(word in result.stdout for word in words)

    try:
        wait_for(has_them, f"cmp status to say {words}", 90, interval=2)
    finally:
        print(seen[-1])


@sweep
def test_a_provider_whose_pod_crashes(new_app, cold):
    widgets = Widgets("widgets")
    release = widgets.operator()
    [operator] = (item for item in release if item["kind"] == "Deployment")
    operator["spec"]["template"]["spec"]["containers"][0]["command"] = ["python3", "-c", "raise SystemExit(3)"]
    new_app("widgets", NAMESPACE).automated().commit(release)
    new_app("shop", "shop").automated().commit([widgets.widget(), config_map("settings")])
    says(cold, "shop", "shop waits for widgets, which", "Deployment/widgets", "exits with 3")


@sweep
def test_a_provider_whose_webhook_does_not_work(new_app, cold):
    widgets = Widgets("widgets", crd_delay=0, webhook_delay=NEVER)
    new_app("widgets", NAMESPACE).automated().commit(widgets.operator()).settled()
    new_app("shop", "shop").automated().commit([widgets.widget(), config_map("settings")])
    says(cold, "shop", "shop waits for widgets, whose webhook has no CA")


def test_a_late_provider_and_a_watch_that_ends_once_it_has_come(new_app, cold):
    toys = new_app("toys", "toys").commit([TOY_CRD])
    new_app("shop", "shop").automated().commit([TOY, config_map("settings")])
    says(cold, "shop", "shop waits for toys, which is OutOfSync", "no auto-sync")

    toys.start()

    assert "2 of 2 apps" in cold.run(SCRIPTS / "cmp", "status", "--watch", "--timeout=90").ok().stdout


@sweep
def test_a_refused_upgrade(new_app, cold):
    def release(*fields: str) -> list[dict]:
        return [crd("refused.example.com", "Toy", spec_schema=text_fields(*fields)), config_map("settings")]

    app = new_app("toys", "toys")
    app.commit(release("size", "colour")).sync().ok()
    cold.api.apply(resource("refused.example.com/v1", "Toy", "a", spec={"colour": "red"}))
    app.commit(release("size")).sync()
    says(cold, "toys", "toys failed to sync", "would drop spec.colour")


@sweep
def test_a_hook_that_cannot_start_in_an_app_that_is_not_ours(new_app, cold):
    account, job = parts.job("migrate", annotations={HOOK: "PreSync"}, container=IDLE)
    new_app("shop", "shop", plugin=False).commit([with_metadata(account, annotations={}), job]).start()
    says(cold, "shop", "shop waits for the hook Job/migrate", 'serviceaccount "migrate" not found')
