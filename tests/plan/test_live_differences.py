"""What counts as a difference, against the defaults and field managers of a real API server."""

import copy
import itertools
import json

import pytest

from cmp.argocd.tracking import TRACKING_ID
from cmp.commands.plan.drift import find_drift
from cmp.kube.kinds import is_builtin
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from tests.harness.corpus import each_release
from tests.harness.parts import config_map, crd, deployment, resource, text_fields

_numbers = (f"differences-{number}" for number in itertools.count())


@pytest.fixture
def name():
    return next(_numbers)


@pytest.fixture(params=["server-side", "client-side"])
def deploy(request, shared_cluster):
    """Applies an object in one of Argo CD's two ways, and returns the live copy."""
    api = shared_cluster.api

    def client_side(rendered):
        sent = copy.deepcopy(rendered)
        annotations = sent["metadata"].setdefault("annotations", {})
        annotations["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(rendered)
        return api.request("POST", api.path_of(sent).rpartition("/")[0], sent, fieldManager="argocd-controller")

    return client_side if request.param == "client-side" else lambda sent: api.apply(sent, manager="argocd-controller")


def web(name, **container):
    return deployment(name, container=container)[-1]


def widgets(name, *fields):
    return crd(f"{name}.test", "Widget", scope="Namespaced", spec_schema=text_fields(*fields))


def drift(rendered, live):
    return find_drift(Resource.from_object(rendered), Resource.from_object(live))


def found(rendered, live):
    return list(map(str, drift(rendered, live)))


def test_what_the_server_fills_in_or_respells_is_no_difference(deploy, name):
    workload = web(
        name,
        imagePullPolicy="",
        stdin=False,
        env=[
            {"name": "EMPTY", "value": ""},
            {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
        ports=[{"containerPort": 80}],
        resources={"limits": {"cpu": "1000m", "memory": "1024Mi"}, "requests": {"cpu": 0.5}},
        securityContext={},
    )
    workload["spec"]["replicas"] = None
    service = resource(
        "v1", "Service", name, spec={"type": "NodePort", "clusterIP": "", "ports": [{"port": 80, "nodePort": 0}]}
    )
    job = resource("batch/v1", "Job", name, spec={"template": web(name)["spec"]["template"]})
    job["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    secret = resource("v1", "Secret", name, stringData={"word": "open"})
    for rendered in (workload, service, job, secret, resource("v1", "Namespace", name), widgets(name, "size")):
        assert found(rendered, deploy(rendered)) == []


@pytest.mark.parametrize(
    ("was", "now", "difference"),
    [
        ({"image": "a:1"}, {"image": "a:2"}, 'image: rendered "a:2", live "a:1"'),
        ({"args": ["a", "b"]}, {"args": ["a"]}, 'args[1]: not rendered, live "b", set by argocd-controller'),
        ({"args": ["a"]}, {"args": ["a", "b"]}, "args: 2 items rendered, 1 live"),
        ({"workingDir": "/a"}, {}, 'workingDir: not rendered, live "/a", set by argocd-controller'),
        ({"workingDir": "/a"}, {"workingDir": ""}, 'workingDir: not rendered, live "/a", set by argocd-controller'),
        (
            {"resources": {"limits": {"cpu": "1"}}},
            {"resources": {"limits": {"cpu": "1m"}}},
            'resources.limits.cpu: rendered "1m", live "1"',
        ),
        (
            {"env": [{"name": "A", "value": "1"}]},
            {"env": [{"name": "A", "value": "1000m"}]},
            'env[0].value: rendered "1000m", live "1"',
        ),
        (
            {},
            {"securityContext": {"allowPrivilegeEscalation": False}},
            "securityContext.allowPrivilegeEscalation: rendered false, absent live",
        ),
    ],
)
def test_an_older_render_differs(deploy, name, was, now, difference):
    live = deploy(web(name, **was))
    assert found(web(name, **now), live) == [f"spec.template.spec.containers[0].{difference}"]


def test_the_defaults_after_kubectl_replace_are_no_hand_edit(shared_cluster, name):
    api, rendered = shared_cluster.api, web(name, ports=[{"containerPort": 80}])
    api.apply(web(name), manager="kubectl")
    live = api.request("PUT", api.path_of(rendered), rendered, fieldManager="kubectl-replace")
    assert found(rendered, live) == []


def test_ports_that_differ_only_in_a_defaulted_protocol_are_paired(deploy, name):
    ports = [{"name": "tcp", "containerPort": 53}, {"name": "udp", "containerPort": 53, "protocol": "UDP"}]
    assert found(web(name, ports=ports), deploy(web(name, ports=ports))) == []


def test_an_item_that_is_missing_or_left_over_in_a_keyed_list_differs(deploy, name):
    live = deploy(web(name, env=[{"name": "OLD"}]))
    assert found(web(name, env=[{"name": "NEW"}]), live) == [
        'spec.template.spec.containers[0].env[0]: not rendered, live {"name": "OLD"}, set by argocd-controller',
        'spec.template.spec.containers[0].env[0]: rendered {"name": "NEW"}, absent live',
    ]


def test_a_crd_with_more_fields_differs(deploy, name):
    live = deploy(widgets(name, "size", "colour"))
    [difference] = found(widgets(name, "size"), live)
    assert "properties.spec.properties.colour: not rendered" in difference


def test_a_field_that_the_server_pruned_differs(shared_cluster, deploy, name):
    shared_cluster.api.apply(widgets(name, "size"))
    live = deploy(resource(f"{name}.test/v1", "Widget", "one", spec={"size": "s"}))
    rendered = resource(f"{name}.test/v1", "Widget", "one", spec={"size": "s", "shiny": False})
    assert found(rendered, live) == ["spec.shiny: rendered false, absent live"]


@pytest.mark.parametrize(
    ("manager", "added_by"),
    [("kubectl-edit", [""]), ("an-operator", ["an-operator"]), ("kube-controller-manager", []), ("k3s", [])],
)
def test_an_addition_is_judged_by_its_writer(shared_cluster, deploy, name, manager, added_by):
    rendered = config_map(name, a="1")
    deploy(rendered)
    live = shared_cluster.api.patch(rendered, {"data": {"b": "2"}}, manager=manager)
    assert [entry.added_by for entry in drift(rendered, live)] == added_by


def test_a_hand_edit_inside_a_list_that_is_owned_whole_differs(shared_cluster, deploy, name):
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    rendered = resource("rbac.authorization.k8s.io/v1", "Role", name, rules=[rule])
    deploy(rendered)
    live = shared_cluster.api.patch(rendered, {"rules": [{**rule, "verbs": ["get", "delete"]}]}, manager="kubectl-edit")
    assert found(rendered, live) == ['rules[0].verbs[1]: not rendered, live "delete", set by kubectl-edit']


def test_tracking_metadata_and_an_autoscaler_are_no_difference(shared_cluster, deploy, name):
    rendered = web(name)
    marks = {"labels": {"app.kubernetes.io/instance": "app"}, "annotations": {TRACKING_ID: "app:apps/Deployment"}}
    deploy({**rendered, "metadata": {"name": name, **marks}})
    shared_cluster.api.patch(rendered, {"spec": {"replicas": 4}}, subresource="scale", manager="keda")
    assert found(rendered, shared_cluster.api.get("apps/v1", "Deployment", name)) == []


def test_a_secrets_values_are_never_shown(deploy, name):
    live = deploy(resource("v1", "Secret", name, stringData={"word": "old", "other": "extra"}))
    assert found(resource("v1", "Secret", name, stringData={"word": "new"}), live) == [
        "data.word: rendered (hidden), live (hidden)",
        "data.other: not rendered, live (hidden), set by argocd-controller",
    ]


@each_release("cert-manager", "ingress-nginx", "istiod", "kyverno", "longhorn", "metallb")
def test_a_real_release_equals_what_the_server_makes_of_it(shared_cluster, release):
    api = shared_cluster.api
    api.namespace(release.namespace)
    documents = [
        entry
        for entry in read_manifests(release.text.encode(), "")
        if is_builtin(entry.group) and len(entry.text) < 20_000
    ]
    assert documents
    for document in documents:
        path = api.path(document.api_version, document.kind, document.name, document.namespace or release.namespace)
        live = api.request("PATCH", path, document.data, "application/apply-patch+yaml", fieldManager="x", dryRun="All")
        assert found(document.data, live) == [], document.key
