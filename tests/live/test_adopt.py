"""A network plugin that was installed with kubectl, and has been edited since."""

import copy

import pytest

from tests.harness import manifests
from tests.harness.argocd import App, ArgoCD
from tests.harness.parts import config_map, crd, deployment, resource, rule, with_metadata


class Site:
    def __init__(self, live_crds, cmp):
        self.live_crds, self.api, self._cmp = live_crds, live_crds.cluster.api, cmp
        self.namespace = f"{live_crds.name}-net"
        self.objects = [
            resource("v1", "Namespace", self.namespace),
            crd(live_crds.group, "Fabric"),
            *deployment("agent", hostNetwork=True),
            resource(f"{live_crds.group}/v1", "Fabric", "default", spec={"mtu": 1450}),
        ]
        for part in (self.objects[:2], self.objects[2:]):
            live_crds.cluster.kubectl("apply", "-f-", "-n", self.namespace, stdin=manifests.dump(part)).ok()
            self.api.wait_for_crd(f"fabrics.{live_crds.group}")
        self.api.patch(self.objects[-1], {"spec": {"defaults": {"blockSize": 26}}}, manager="operator")
        self.api.patch(self.objects[0], {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}})
        self.objects = copy.deepcopy(self.objects)

    def adopt(self, *flags, **env):
        arguments = ("adopt", "-", "--app", self.live_crds.name, "-n", self.namespace, "--format", "json", *flags)
        return self._cmp(
            *arguments, stdin=manifests.dump(self.objects), env=self.live_crds.env | env, cwd=self.live_crds.folder
        )

    def agent(self):
        return self.api.get("apps/v1", "Deployment", "agent", self.namespace)


@pytest.fixture
def site(live_crds, cmp):
    return Site(live_crds, cmp)


def test_what_others_wrote_is_no_change_and_nothing_is_written(site):
    before = site.agent()
    plan = site.adopt().ok().json()
    assert plan["summary"] == {"adopt": 5, "add": 0, "change": 0, "destroy": 0}
    assert plan["stages"][0]["objects"] == [f"Namespace/{site.namespace}"]
    assert site.agent() == before


def test_an_overwritten_field_is_shown_with_its_manager_and_a_way_to_ignore_it(site):
    site.api.patch(site.objects[-1], {"spec": {"mtu": 9000}}, manager="operator")
    site.objects.append(resource("v1", "ConfigMap", "new"))
    plan = site.adopt().json()
    [changed] = [item for item in plan["objects"] if item["action"] == "change"]
    assert plan["summary"] == {"adopt": 4, "add": 1, "change": 1, "destroy": 0}
    assert all(word in str(changed["changes"]) for word in ("spec.mtu", "9000", "1450", "operator"))
    assert plan["ignoreDifferences"][0]["jsonPointers"] == ["/spec/mtu"]
    assert plan["syncOptions"] == ["RespectIgnoreDifferences=true"]


def test_adoption_and_the_first_sync_restart_nothing(site, sidecar, tmp_path):
    template = site.agent()["spec"]["template"]
    assert len(site.adopt("--apply").ok().json()["marked"]) == 5
    again = site.adopt("--apply").ok().json()
    assert (again["marked"], again["summary"]["change"]) == ([], 0)
    options = site.api.get("v1", "Namespace", site.namespace)["metadata"]["annotations"][
        "argocd.argoproj.io/sync-options"
    ]
    assert {"Prune=false", "Delete=false"} <= set(options.split(","))

    argo = ArgoCD(site.live_crds.cluster, sidecar)
    app = App.of(tmp_path / "repo", site.live_crds.name, site.objects, site.namespace, plugin=True)
    assert argo.sync(app).ok().pruned == []
    assert (site.agent()["spec"]["template"], argo.status(app).sync) == (template, "Synced")
    assert site.api.get(f"{site.live_crds.group}/v1", "Fabric", "default")["spec"]["defaults"] == {"blockSize": 26}


def test_a_stage_is_adopted_alone(site):
    assert site.adopt("--only", "namespaces", "--apply").ok().json()["marked"] == [f"Namespace/{site.namespace}"]


def test_an_immutable_field_is_an_error(site):
    selector = {"app": "agent", "tier": "new"}
    site.objects[3]["spec"]["selector"]["matchLabels"] = site.objects[3]["spec"]["template"]["metadata"]["labels"] = (
        selector
    )
    result = site.adopt()
    assert (result.status, [finding["rule"] for finding in result.json()["findings"]]) == (1, ["adopt-rejected"])


def test_what_another_app_holds_is_refused_unless_overridden(site):
    theirs = f"other:apps/Deployment:{site.namespace}/agent"
    site.api.patch(site.agent(), {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": theirs}}})
    refused = site.adopt("--apply")
    assert (refused.status, site.agent()["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"]) == (1, theirs)
    site.adopt("--apply", "--take-ownership").ok()
    assert site.agent()["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"].startswith(site.live_crds.name)


def test_what_an_operator_generates_is_left_to_it(site):
    fabric = site.api.get(f"{site.live_crds.group}/v1", "Fabric", "default")
    owner = {"apiVersion": fabric["apiVersion"], "kind": "Fabric", "name": "default", "uid": fabric["metadata"]["uid"]}
    site.api.patch(site.agent(), {"metadata": {"ownerReferences": [owner | {"controller": True}]}})
    plan = site.adopt("--apply").json()
    assert "adopt-generated" in [finding["rule"] for finding in plan["findings"]]
    assert not [name for name in plan["marked"] if name.startswith("Deployment/")]


def test_a_read_only_account_is_told_what_it_could_not_try(site):
    reader = site.live_crds.cluster.limited_user(
        site.live_crds.name, [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    )
    plan = site.adopt(KUBECONFIG=reader).json()
    assert plan["complete"] is False
    assert "live-unknown" in [finding["rule"] for finding in plan["findings"]]


def limits(**amounts):
    return deployment("sized", container={"resources": {"limits": amounts}})[-1]


def scratch(size):
    return deployment("sized", volumes=[{"name": "scratch", "emptyDir": {"sizeLimit": size}}])[-1]


def quota(amount):
    return resource("v1", "ResourceQuota", "sized", spec={"hard": {"requests.storage": amount}})


def limit_range(amount):
    return resource("v1", "LimitRange", "sized", spec={"limits": [{"type": "Pod", "max": {"memory": amount}}]})


@pytest.mark.parametrize(
    ("live", "rendered", "changes"),
    [
        (limits(memory="8Gi"), limits(memory="64Mi"), [("8Gi", "64Mi")]),
        (limits(cpu="500m", memory="1Gi"), limits(cpu=2, memory="1024Mi"), [("500m", "2")]),
        (scratch("1Gi"), scratch("1G"), [("1Gi", "1G")]),
        (quota("10Gi"), quota("1Gi"), [("10Gi", "1Gi")]),
        (limits(cpu="500m", memory="1Gi"), limits(cpu=0.5, memory=2**30), []),
        (limit_range("2Gi"), limit_range("2048Mi"), []),
        (config_map("sized", capacity="1"), config_map("sized", capacity="1000m"), [("1", "1000m")]),
    ],
    ids=["memory", "cpu", "volume", "quota", "respelled", "respelled-limit-range", "text"],
)
def test_quantities_are_compared_by_amount_with_and_without_a_dry_run(live_crds, cmp, live, rendered, changes):
    cluster, name = live_crds.cluster, live_crds.name
    cluster.api.apply(with_metadata(live, namespace=name), manager="kubectl")
    reader = cluster.limited_user(name, [rule("*", "*", "get list")])
    for kubeconfig, is_estimated in ((cluster.kubeconfig, False), (reader, True)):
        arguments = ("adopt", "-", "--app", name, "-n", name, "--format", "json")
        env = live_crds.env | {"KUBECONFIG": kubeconfig}
        [item] = cmp(*arguments, stdin=manifests.dump([rendered]), env=env, cwd=live_crds.folder).json()["objects"]
        assert (item["estimated"], item["action"]) == (is_estimated, "change" if changes else "adopt")
        assert [(change["live"], str(change["rendered"])) for change in item["changes"]] == changes


def test_a_changed_field_keeps_the_spelling_of_the_first_release(site):
    site.api.patch(site.objects[-1], {"spec": {"max-size": 1}}, manager="operator")
    site.objects[-1]["spec"]["max-size"] = 2
    assert [change["field"] for item in site.adopt().json()["objects"] for change in item["changes"]] == [
        'spec["max-size"]'
    ]


def test_a_cni_is_recognised_wherever_the_distribution_keeps_it(site):
    volumes = [{"name": "cni", "hostPath": {"path": "/var/lib/rancher/k3s/agent/etc/cni/net.d"}}]
    site.objects += deployment("network", volumes=volumes)
    risks = {item["object"]: item["risk"]["reasons"] for item in site.adopt().json()["objects"]}
    assert risks[f"Deployment/{site.namespace}/network"] == ["is the CNI"]
