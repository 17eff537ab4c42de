"""The controller's answer to a rendered guard, against a real API server. tests/real has it beside Argo CD."""

import csv
import gzip
import itertools

import pytest

from tests.harness import controller, manifests
from tests.harness.cluster import Cluster
from tests.harness.controller import EVERY_KIND, NAMESPACE, Controller, at_a_gate, gate_result
from tests.harness.parts import ARGO, TEXT, config_map, conversion_webhook, crd, object_schema, resource, text_fields
from tests.harness.processes import wait_for
from tests.harness.rewriting import rewritten

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Cluster() as cluster:
        controller.install(cluster)
        spec = {"destinations": [{"server": "*", "namespace": "default"}], "clusterResourceWhitelist": [EVERY_KIND]}
        cluster.api.apply(resource(ARGO, "AppProject", "tenant", namespace=NAMESPACE, spec=spec))
        cluster.api.namespace("theirs")
        with Controller(cluster, tmp_path_factory.mktemp("controller")):
            yield cluster


@pytest.fixture
def group():
    return f"guarded-{next(NUMBERS)}.test"


def answer(home, objects: list[dict] | str, *managed: dict, project="tenant", guard=None) -> tuple[str, str]:
    """Have an app's sync wait at the guard of a render. `managed` are entries of its status."""
    name = f"app-{next(NUMBERS)}"
    result = rewritten(objects, "apps: {'*': {gate: {namespace: default}}}", name, "default")
    [rendered] = result.guards
    _, app = at_a_gate(name)
    app["spec"]["project"] = project
    gate_result(app).update(name=rendered["metadata"]["name"], syncPhase="PreSync", hookType="PreSync")
    app["status"]["resources"] += managed
    home.api.apply(rendered | {"data": rendered["data"] | (guard or {})}, app)

    def ended():
        result = gate_result(home.api.get(ARGO, "Application", name, NAMESPACE))
        return result["hookPhase"] != "Running" and (result["hookPhase"], result["message"])

    return wait_for(ended, "the guard's answer", 60)


def toys(group: str, *fields: str, **options) -> dict:
    return crd(group, "Toy", **{"scope": "Namespaced", "spec_schema": text_fields(*fields), **options})


def toy(group: str, name="first", namespace="default", version="v1", **spec) -> dict:
    return resource(f"{group}/{version}", "Toy", name, namespace=namespace, spec=spec)


def requests_for(home, group: str) -> list[str]:
    lines = home.kubectl("get", "--raw=/metrics").ok().stdout.splitlines()
    return [line for line in lines if line.startswith("apiserver_request_total") and group in line and "LIST" in line]


def test_a_field_in_use_is_refused_with_no_value_and_no_name_from_another_project(home, group):
    used = (
        toy(group, colour="hidden"),
        toy(group, "foreign", "theirs", colour="hidden"),
        toy(group, "plain", size="1"),
    )
    home.api.apply(toys(group, "size", "colour"), *used)

    phase, message = answer(home, [toys(group, "size")])

    assert phase == "Failed" and f"toys.{group} would drop spec.colour, in use by 2 objects (default/first" in message
    assert not any(word in message for word in ("hidden", "foreign", "theirs"))


def test_the_key_of_a_map_is_not_shown(home, group):
    def schema(*fields):
        return object_schema(byOwner={"type": "object", "additionalProperties": text_fields(*fields)})

    home.api.apply(toys(group, spec_schema=schema("size", "colour")), toy(group, byOwner={"hidden": {"colour": "a"}}))
    phase, message = answer(home, [toys(group, spec_schema=schema("size"))])
    assert (phase, "hidden" in message, ".colour" in message) == ("Failed", False, True)


def test_an_unchanged_or_a_wider_crd_costs_no_listing(home, group):
    home.api.apply(toys(group, "size"), toy(group, size="1"))
    before = requests_for(home, group)
    assert [answer(home, [new])[0] for new in (toys(group, "size"), toys(group, "size", "colour"))] == ["Succeeded"] * 2
    assert requests_for(home, group) == before
    assert answer(home, [toys(group)])[0] == "Failed" and requests_for(home, group) != before


def test_an_unused_field_a_default_and_a_status_may_go(home, group):
    live = toys(group, spec_schema=object_schema(size=TEXT, colour=TEXT, mode=TEXT | {"default": "slow"}))
    home.api.patch(home.api.apply(live, toy(group, size="1")), {"status": {"note": "x"}}, "status")
    new = toys(group, "size")
    new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = text_fields("phase")
    assert answer(home, [new])[0] == "Succeeded"


@pytest.mark.parametrize(
    ("manager", "in_git", "phase"),
    [
        ("argocd-controller", {}, "Succeeded"),
        ("argocd-controller", {"colour": "a"}, "Failed"),
        ("kubectl-edit", {}, "Failed"),
    ],
    ids=["removed-from-both", "still-in-git", "set-by-hand"],
)
def test_a_commit_may_take_a_field_out_of_the_crd_and_its_own_object_together(manager, in_git, phase, home, group):
    home.api.apply(toys(group, "size", "colour"))
    home.api.apply(toy(group, colour="a"), manager=manager)
    entry = {"group": group, "kind": "Toy", "namespace": "default", "name": "first", "status": "OutOfSync"}
    assert answer(home, [toys(group, "size"), toy(group, size="1", **in_git)], entry)[0] == phase


@pytest.mark.parametrize(
    ("live_versions", "cure"),
    [(("v0", "v1"), "--to v1 --apply"), (("v0",), "--new-copy - --apply")],
    ids=["has-both", "lacks-the-new"],
)
def test_a_stored_version_is_refused_until_the_command_in_the_message_has_run(
    live_versions, cure, home, group, cmp, tmp_path
):
    home.api.apply(toys(group, "size", versions=live_versions), toy(group, version="v0", size="1"))
    new = [toys(group, "size")]

    phase, message = answer(home, new)

    assert (phase, "its 1 object may be stored" in message, cure in message) == ("Failed", True, True)
    arguments = message.split("`")[1].rpartition("cmp ")[2].split()
    cmp(*arguments, stdin=manifests.dump(new), env=home.env, cwd=tmp_path).ok()
    assert answer(home, new)[0] == "Succeeded"
    home.api.apply(*new)
    assert home.api.get(f"{group}/v1", "Toy", "first", "default")["spec"] == {"size": "1"}


def test_a_changed_scope_is_refused(home, group):
    home.api.apply(toys(group))
    phase, message = answer(home, [toys(group, scope="Cluster")])
    assert (phase, "from Namespaced to Cluster" in message) == ("Failed", True)


def test_what_cannot_be_checked_is_let_through(home, group):
    versions = {"versions": ("v1", "v2"), "conversion": conversion_webhook("absent")}
    home.api.apply(toys(group, "colour", versions=("v1", "v2")), toy(group, colour="a"))
    home.api.apply(toys(group, "colour", **versions | {"versions": ("v2", "v1")}))
    for forged in ({}, {f"toys.{group}": "{"}):
        phase, message = answer(home, [toys(group, **versions)], guard=forged)
        assert (phase, "could not check" in message) == ("Succeeded", True)


def test_a_project_that_may_not_apply_crds_learns_nothing(home, group):
    spec = {"destinations": [{"server": "*", "namespace": "default"}]}
    home.api.apply(resource(ARGO, "AppProject", "narrow", namespace=NAMESPACE, spec=spec))
    home.api.apply(toys(group, "colour"), toy(group, colour="a"))
    assert answer(home, [toys(group), config_map("a")], project="narrow")[0] == "Succeeded"


def in_version(api_version: str, kind: str, **spec) -> dict:
    return resource(api_version, kind, "first", namespace="default", spec=spec)


GATEWAY = "gateway.networking.k8s.io"
TLS_POLICY = {
    "targetRef": {"group": "", "kind": "Service", "name": "a"},
    "tls": {"hostname": "a", "wellKnownCACerts": "System"},
}
SECRET = {"secretStoreRef": {"name": "a"}, "data": [{"secretKey": "a", "remoteRef": {"key": "a"}}]}
# For the way up and then for the way back: an object in the cluster, and what the guard must refuse.
REAL = {
    "calico": (
        in_version("crd.projectcalico.org/v1", "NetworkSet", nets=["192.0.2.0/24"]),
        "",
        resource(
            "crd.projectcalico.org/v1", "IPPool", "first", spec={"cidr": "192.0.2.0/24", "assignmentMode": "Manual"}
        ),
        "spec.assignmentMode",
    ),
    "gateway-api-standard": (
        in_version(f"{GATEWAY}/v1", "HTTPRoute", hostnames=["a.test"]),
        "",
        in_version(f"{GATEWAY}/v1", "HTTPRoute", rules=[{"timeouts": {"request": "5s"}}]),
        "timeouts",
    ),
    "gateway-api-experimental": (
        in_version(f"{GATEWAY}/v1alpha2", "BackendTLSPolicy", **TLS_POLICY),
        "would drop v1alpha2",
        None,
        "would drop v1",
    ),
    "external-secrets": (
        in_version("external-secrets.io/v1beta1", "ExternalSecret", **SECRET),
        "",
        None,
        "would drop v1",
    ),
    "prometheus-operator": (
        in_version("monitoring.coreos.com/v1", "ServiceMonitor", selector={}, endpoints=[{"port": "web"}]),
        "",
        in_version(
            "monitoring.coreos.com/v1",
            "ServiceMonitor",
            selector={},
            endpoints=[],
            fallbackScrapeProtocol="PrometheusProto",
        ),
        "spec.fallbackScrapeProtocol",
    ),
}


def test_every_real_pair_is_tried(shared):
    with (shared / "upgrades/INDEX.tsv").open() as index:
        assert {row["name"] for row in csv.DictReader(index, delimiter="\t")} == REAL.keys()


@pytest.mark.sweep
@pytest.mark.parametrize("pair", REAL)
@pytest.mark.parametrize("way", ["up", "back"])
def test_a_real_pair_is_refused_only_where_the_api_server_would_refuse_or_prune(pair, way, shared, cluster, tmp_path):
    old, new = (
        [
            item
            for item in manifests.load(
                gzip.decompress((shared / f"upgrades/{pair}/{side}.yaml.gz").read_bytes()).decode()
            )
            if item["kind"] == "CustomResourceDefinition"
        ]
        for side in ("old", "new")
    )
    (item, cause), (live, wanted) = (REAL[pair][:2], (old, new)) if way == "up" else (REAL[pair][2:], (new, old))
    for definition in (*live, *wanted):
        definition["spec"].pop("conversion", None)  # no operator runs here
    controller.install(cluster)
    cluster.api.apply(*live)
    stored = item and cluster.api.apply(item)

    with Controller(cluster, tmp_path):
        phase, message = answer(cluster, wanted, project="default")

    print(message)
    assert (phase, cause in message) == ("Failed" if cause else "Succeeded", True)
    applied = cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=manifests.dump(wanted))
    assert bool(applied.status) == cause.startswith("would drop")
    if stored and not applied.status:
        name = f"{item['kind']}.{item['apiVersion'].partition('/')[0]}"

        def spec() -> dict:
            return cluster.kubectl("get", name, "first", "-ojson").ok().json()["spec"]

        if cause:
            wait_for(lambda: spec() != stored["spec"], "the field to go")
        else:
            assert stored["spec"].keys() <= spec().keys()
