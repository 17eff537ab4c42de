"""Today's commands open the files that the release wrote, and still write each of their fields."""

import json
import shlex

import pytest
import yaml

from tests.compatibility.fields import fields
from tests.harness import manifests
from tests.harness.parts import HOOK, WAVE, config_map, crd, resource, text_fields, with_metadata
from tests.harness.repository import snapshot
from tests.harness.rewriting import Rewritten

SHOP = "apps/shop --app shop --namespace shop"
# The policy lists a release whose chart is in no repository that exists.
OFFLINE = "--offline --allow-incomplete"


@pytest.fixture
def run(cmp, repo):
    return lambda command, **options: cmp(*shlex.split(command), cwd=repo.root, **options)


@pytest.fixture
def render(run, repo):
    def rendered(arguments):
        text = run(f"render {arguments} --report ../report.json").ok().stdout
        return Rewritten(text, json.loads(repo.read("../report.json")))

    return rendered


def lost_fields(stored_file, today):
    """What an edit's `value` holds is a part of a manifest, not of the format."""
    lost = fields(yaml.safe_load(stored_file.read_text())) - fields(today)
    return sorted(field for field in lost if not field[0].startswith("edits[].patch[].value."))


def test_the_policys_owners_hold(render, run, repo):
    shop = render(SHOP)
    assert shop.annotations("CustomResourceDefinition/widgets.toys.test")[HOOK] == "Skip"
    assert shop.annotations("CustomResourceDefinition/tills.shop.test")["crd-steward/owner"] == "shop"
    assert shop.annotations("Namespace/shared")[HOOK] == "Skip"
    [waived] = [each for each in shop.report["findings"] if each["rule"] == "namespace-still-tracked"]
    assert waived["severity"] == "info" and "It was handed over." in waived["message"]

    refused = run("render - --app shop", stdin=manifests.dump([crd("other.test", "Stray")]))
    assert refused.status == 2 and "strays.other.test" in refused.stderr


def test_the_policys_tracking_holds(render, repo):
    """A label would keep the CRD as a Skip object, were tracking by annotation not certain."""
    repo.write(".cmp.yaml", repo.read(".cmp.yaml").replace("strip: skip", "strip: auto"))
    repo.write("labelled.yaml", [crd("toys.test", "Widget", labels={"app.kubernetes.io/instance": "games"})])
    assert render("labelled.yaml --app games").objects == {}


def test_the_policys_settings_for_an_app_hold(render):
    shop = render(SHOP)
    assert shop.objects["ConfigMap/settings"]["data"] == {"colour": "blue", "before": "red"}
    assert shop.objects["ConfigMap/shop-report"]["metadata"]["namespace"] == "reports"
    assert shop.wave("Deployment/operator") < shop.wave("Gadget/first") == shop.wave("Deployment/web")
    assert shop.wave("Deployment/warmer") < shop.wave("Deployment/web")
    assert ([gate["data"]["timeout"] for gate in shop.gates], list(shop.gated)) == (["123"], ["Gadget"])

    games = render("apps/games --app games --namespace games")
    assert WAVE not in games.annotations("CustomResourceDefinition/puzzles.games.test")
    assert games.waves("ConfigMap") == {}
    assert render("- --app games").objects == {}


def test_the_policys_crd_source_is_fetched(render, repo, web):
    (web.root / "tills.yaml").write_text(repo.read("vendor/tills.yaml"))
    repo.write(".cmp.yaml", repo.read(".cmp.yaml").replace("https://crds.example.com", web.url))
    repo.write("kiosk.yaml", [config_map("kiosk")])
    assert "CustomResourceDefinition/tills.shop.test" in render("kiosk.yaml --app kiosk").objects


def test_the_policys_releases_and_severities_hold(run, repo, helm4):
    repo.add("native", [resource("toys.test/v1", "Widget", "native")])
    audit = run(f"audit {OFFLINE} --format json").ok().json()
    [east] = [cluster for cluster in audit["clusters"] if cluster["name"] == "east"]
    assert [(app["name"], app["namespace"]) for app in east["apps"]] == [("legacy", "legacy")]
    assert [(each["name"], each["kind"]) for each in east["crds"]] == [("relics.legacy.test", "Relic")]
    [missed] = audit["coverage"]["missed"]
    assert all(part in missed["reason"] for part in ("https://charts.example.com", "remote", "1.2.3"))
    assert {each["severity"] for each in audit["findings"] if each["rule"] == "consumer-not-after-owner"} == {"info"}


def test_the_policys_licence_header_holds(run, repo):
    assert run("lint vendor").status == 1
    repo.write("vendor/tills.yaml", "# Copyright The Authors\n" + repo.read("vendor/tills.yaml"))
    run("lint vendor").ok()


@pytest.mark.parametrize(
    ("policy", "owner"), [("proposed-policy.yaml", "platform"), ("repository/crd-bundle/policy.yaml", "toy-crds")]
)
def test_a_policy_that_a_command_wrote_holds(policy, owner, render, released):
    shop = render(f"{SHOP} --policy {shlex.quote(str(released / policy))}")
    assert [each["owner"] for each in shop.report["crds"] if each["name"] == "widgets.toys.test"] == [owner]


def test_a_render_keeps_the_report_and_the_gate_that_it_carries(render, repo, released):
    text = (released / "rendered.yaml").read_text()
    repo.write("old.yaml", text)
    old, new = manifests.load(text), manifests.load(render("old.yaml --app shop --namespace shop").text)

    def added(objects):
        return [item for item in objects if "crd-steward" in item["metadata"].get("labels", {}).values()]

    assert [item["kind"] for item in added(old)][-2:] == ["Job", "ConfigMap"]
    assert added(new) == added(old)


@pytest.mark.parametrize("name", ["plan.yaml", "plan.json"])
def test_verify_checks_all_that_the_plan_lists(name, run, released, repo, shared_cluster):
    repo.write(name, (released / name).read_text())
    today = run(f"verify {name} {SHOP} --format json", env=shared_cluster.env).json()
    stored = json.loads((released / "receipt.json").read_text())

    def planned(receipt):
        return [(each["section"], each["subject"]) for each in receipt["checks"] if each["section"] != "parity"]

    assert planned(today) == planned(stored)
    assert (today["plan"], today["notProvenBy"]) == (stored["plan"], stored["notProvenBy"])
    assert "plan-stale" not in [each["rule"] for each in today["findings"]]


def test_the_bundle_is_up_to_date(run, repo, helm4):
    before = snapshot(repo.root)
    run(f"bundle {OFFLINE} --check").ok()
    run(f"bundle {OFFLINE}").ok()
    assert snapshot(repo.root) == before


def test_the_bundle_is_updated_with_the_options_that_it_remembers(run, repo, helm4):
    before = json.loads(repo.read("crd-bundle/bundle.json"))
    repo.write("apps/shop/all.yaml", [crd("toys.test", "Widget", spec_schema=text_fields("size", "weight"))])
    run(f"bundle {OFFLINE}").ok()
    after = json.loads(repo.read("crd-bundle/bundle.json"))
    remembered = ("name", "selection", "deployedBy")
    assert [after[key] for key in remembered] == [before[key] for key in remembered]
    assert (before["version"], after["version"]) == ("1.4.0", "1.4.1")
    assert [each["source"] for each in after["objects"]] == [each["source"] for each in before["objects"]]
    assert "weight" in repo.read("crd-bundle/crds/widgets.toys.test.yaml")
    assert fields(before) <= fields(after)


def test_the_report_keeps_its_fields(render, released):
    assert lost_fields(released / "report.json", render(SHOP).report) == []


def test_the_plan_keeps_its_fields(run, released):
    assert lost_fields(released / "plan.json", run(f"plan {SHOP} --format json").ok().json()) == []
    assert lost_fields(released / "plan.yaml", yaml.safe_load(run(f"plan {SHOP}").ok().stdout)) == []


def test_the_receipt_keeps_its_fields(run, released, repo, cluster):
    drifted = with_metadata(config_map("settings", colour="green"), namespace="shop")
    cluster.api.apply(resource("v1", "Namespace", "shop"), drifted)
    repo.write("plan.yaml", (released / "plan.yaml").read_text())
    run(f"verify plan.yaml {SHOP} --receipt receipt.json", env=cluster.env)
    assert lost_fields(released / "receipt.json", json.loads(repo.read("receipt.json"))) == []


def test_the_audit_keeps_its_fields(run, released, repo, helm4):
    (repo.root / "ownership.json").unlink()
    assert lost_fields(released / "audit.json", run(f"audit {OFFLINE} --write --format json").ok().json()) == []
    assert lost_fields(released / "repository/ownership.json", json.loads(repo.read("ownership.json"))) == []


def test_the_ownership_files_are_up_to_date(run, helm4):
    """Otherwise an upgrade alone fails the CI of every repository that keeps them."""
    run(f"audit {OFFLINE} --check").ok()
