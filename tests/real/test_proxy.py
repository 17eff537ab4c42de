"""Applications that know nothing of crd-steward, behind the proxy."""

import base64
import contextlib
import json

import pytest

from tests.harness import manifests, parts
from tests.harness.api import CRD
from tests.harness.command import run
from tests.harness.manifests import dig
from tests.harness.parts import NAMESPACE, TRACKING_ID, WAVE, config_map, crd, resource, with_metadata
from tests.harness.processes import wait_for
from tests.harness.proxy import COMPONENT, EVERY_APP, component_usage
from tests.harness.repository import write_files
from tests.real import checks, git, install
from tests.real.app import App
from tests.real.proxy import CONTAINER, IMAGE, fails_with, has_summary, is_rewritten, is_settled
from tests.real.widgets import Widgets

THEIRS = crd("theirs.example.com", "Monitor")
STRIPS = "strip: auto\nowners: [{crds: ['*.theirs.example.com'], app: platform}]\n"
CHARTS = "http://charts.charts.svc.cluster.local:8080"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def release(name: str) -> str:
    """It fails a native sync, and ships someone else's CRD."""
    return manifests.dump([THEIRS, *Widgets(name, crd_delay=2, webhook_delay=4).with_resources()])


def workload(name: str, *command: str, **pod) -> dict:
    container = {"name": "main", "image": install.PYTHON_IMAGE, "command": list(command)}
    container["volumeMounts"] = [{"name": each["name"], "mountPath": "/data"} for each in pod.get("volumes", [])]
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0, **pod}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return resource(
        "apps/v1", "Deployment", name, spec={"selector": {"matchLabels": {"app": name}}, "template": template}
    )


def publish_chart(argo, name: str) -> None:
    """Serve a chart of `release(name)` from the cluster. It also renders a ConfigMap that its values name."""
    template = (
        '{{ .Files.Get "all.yaml" }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.name }} }}'
    )
    chart = write_files(argo.scratch / "chart", parts.chart(template, name) | {"all.yaml": release(name)})
    run("helm", "package", chart, "--destination", argo.scratch / "served").ok()
    run("helm", "repo", "index", argo.scratch / "served").ok()
    files = {path.name: base64.b64encode(path.read_bytes()).decode() for path in (argo.scratch / "served").iterdir()}
    volumes = [{"name": "charts", "configMap": {"name": "charts"}}]
    objects = [
        resource("v1", "ConfigMap", "charts", binaryData=files),
        workload("charts", "python3", "-m", "http.server", "8080", "--directory=/data", volumes=volumes),
        resource("v1", "Service", "charts", spec={"selector": {"app": "charts"}, "ports": [{"port": 8080}]}),
    ]
    argo.api.namespace("charts")
    argo.api.apply(*(with_metadata(item, namespace="charts") for item in objects))


def chart_app(argo, name: str, revision: str) -> App:
    chart = {
        "repoURL": CHARTS,
        "chart": name,
        "targetRevision": "1.0.0",
        "helm": {"valueFiles": ["$values/values.yaml"]},
    }
    return argo.app(name, NAMESPACE, chart, {"ref": "values", "targetRevision": revision})


def check_ordered_and_stripped(argo, apps: list[App], *applied: dict) -> None:
    """Apply what makes the apps."""
    argo.api.apply(*applied)
    statuses = argo.await_apps(apps, is_rewritten, "the apps to sync")
    assert [status["operationState"].get("retryCount", 0) for status in statuses] == [0] * len(apps)
    assert argo.api.crd(THEIRS["metadata"]["name"]) is None
    for app in apps:
        operator = argo.api.get("apps/v1", "Deployment", app.name, NAMESPACE)
        gadget = argo.api.get(f"{Widgets(app.name).run_time_group}/v1", "Gadget", "first")
        first, last = (int(item["metadata"]["annotations"].get(WAVE, 0)) for item in (operator, gadget))
        assert first < last


def check_same_as_render(argo, app: App, cmp) -> None:
    """Argo CD has the objects that `cmp render` prints. Those that it applied client-side can be compared whole."""
    flags = (f"--repo-map={git.URL}={argo.checkout}", f"--repo-map={CHARTS}={argo.scratch}/served")
    flags = flags if (argo.scratch / "served").exists() else flags[:1]
    text = manifests.dump([app.live()])
    rendered = cmp("render", "--application=-", *flags, stdin=text, env={"CMP_POLICY": argo.policy}).ok().objects()
    expected = {
        (item["kind"], item["metadata"]["name"]): item
        for item in rendered
        if parts.HOOK not in dig(item, "metadata", "annotations", default={})
    }
    live = {(kind, name): item for (kind, _, name), item in checks.live_objects(app).items()}
    assert live.keys() == expected.keys()
    for key, item in live.items():
        wanted, annotations = expected[key], item["metadata"]["annotations"]
        wanted["metadata"].setdefault("annotations", {})
        if key[0] == CRD[1]:
            assert wanted["metadata"]["annotations"].items() <= annotations.items()
            continue
        applied = json.loads(annotations[LAST_APPLIED])
        assert applied["metadata"]["annotations"].pop(TRACKING_ID).startswith(f"{app.name}:")
        assert with_metadata(applied, namespace="") == with_metadata(wanted, namespace="")


def test_a_chart_with_values_from_git(argo, cmp):
    publish_chart(argo, "shop")
    argo.switch_on(EVERY_APP)
    app = chart_app(argo, "shop", argo.commit({"values.yaml": "name: from-git", ".cmp.yaml": STRIPS}))

    check_ordered_and_stripped(argo, [app], app.manifest)
    check_same_as_render(argo, app, cmp)
    assert argo.api.get("v1", "ConfigMap", "from-git", NAMESPACE)
    assert app.live()["status"]["sourceTypes"][0] == "Helm"


@contextlib.contextmanager
def another_plugin(argo):
    generate = {"command": ["grep", "", "objects.txt"]}
    config = resource(parts.ARGO, "ConfigManagementPlugin", "other", spec={"generate": generate})
    argo.api.apply(with_metadata(config_map("other", **{"plugin.yaml": json.dumps(config)}), namespace="argocd"))
    mounts = {
        "var-files": "/var/run/argocd",
        "plugins": "/home/argocd/cmp-server/plugins",
        "other": "/home/argocd/cmp-server/config",
        "other-tmp": "/tmp",
    }
    server = argo.deployment()["spec"]["template"]["spec"]["containers"][0]
    container = {"name": "other", "image": server["image"], "imagePullPolicy": "IfNotPresent"}
    container["command"] = ["/var/run/argocd/argocd-cmp-server"]
    container["volumeMounts"] = [{"name": name, "mountPath": path} for name, path in mounts.items()]
    volumes = [{"name": "other", "configMap": {"name": "other"}}, {"name": "other-tmp", "emptyDir": {}}]
    argo.patch_pod(containers=[{"name": server["name"]}, container], volumes=volumes)
    try:
        yield
    finally:
        argo.patch_pod(containers=[{"name": "other", "$patch": "delete"}])


@pytest.mark.sweep
def test_kustomize_a_directory_another_plugin_and_an_application_set(argo, cmp):
    revision = argo.commit(
        {
            ".cmp.yaml": STRIPS,
            "kustomized/kustomization.yaml": "resources: [all.yaml]",
            "plugged/objects.txt": release("plugged"),
            **{f"{name}/all.yaml": release(name) for name in ("kustomized", "plain")},
            **{f"set/{name}/all.yaml": release(name) for name in ("east", "west")},
        }
    )

    def app(name: str, folder: str = "", **source) -> App:
        return argo.app(name, NAMESPACE, {"path": folder + name, "targetRevision": revision, **source})

    written = [app("kustomized"), app("plain"), app("plugged", plugin={"name": "other"})]
    generated = [app("east", "set/"), app("west", "set/")]
    generator = {"git": {"repoURL": git.URL, "revision": revision, "directories": [{"path": "set/*"}]}}
    template, keep = app("{{path.basename}}", "set/").manifest, {"preserveResourcesOnDeletion": True}
    generating = with_metadata(parts.application_set("set", [generator], template, syncPolicy=keep), namespace="argocd")
    argo.api.namespace(NAMESPACE)  # Argo CD fails all but one of the apps that create it at the same moment
    with another_plugin(argo):
        argo.switch_on(EVERY_APP)
        with argo.application_sets():
            check_ordered_and_stripped(argo, written + generated, *(each.manifest for each in written), generating)
            for each in written[:2] + generated:
                check_same_as_render(argo, each, cmp)
            assert [each.live()["status"]["sourceType"] for each in written] == ["Kustomize", "Directory", "Plugin"]


def users_state(api) -> dict:
    """The identity of each object of the users', and of each of their containers."""
    kinds = [CRD, ("v1", "Namespace"), ("apps/v1", "Deployment"), ("v1", "ConfigMap"), ("v1", "Pod")]
    groups = {item["spec"]["group"]: item["spec"]["names"]["kind"] for item in api.list(*CRD)}
    kinds += [(f"{group}/v1", kind) for group, kind in groups.items() if group.endswith("example.com")]
    return {
        (item["apiVersion"], item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): (
            item["metadata"]["uid"],
            item["metadata"].get("deletionTimestamp"),
            [entry.get("containerID") for entry in dig(item, "status", "containerStatuses", default=[])],
        )
        for kind in kinds
        for item in api.list(*kind)
        if item["metadata"].get("namespace") != "argocd" and not checks.is_ours(item)
    }


@pytest.mark.sweep
@pytest.mark.parametrize("tracking", ["annotation", "label"])
def test_switching_on_and_off_deletes_and_restarts_nothing(tracking, argo):
    """The policy takes a CRD from each app, tracked or not, and from a third of them their Namespace."""

    def objects(number: int) -> list[dict]:
        name, group = f"app{number}", f"app{number}.theirs.example.com"
        labelled = crd(group, "Monitor", labels={"app.kubernetes.io/instance": name} if number % 2 else None)
        definition = with_metadata(labelled, namespace=name) if number % 3 == 1 else labelled
        own = [crd(f"{name}.example.com", "Own"), resource(f"{name}.example.com/v1", "Own", "a")]
        rest = [resource(f"{group}/v1", "Monitor", "a"), config_map("settings"), workload("web", "sleep", "infinity")]
        return [definition, *own, *rest, *([resource("v1", "Namespace", name)] if number % 3 == 2 else [])]

    files = {f"app{number}/all.yaml": objects(number) for number in range(29)}
    revision = argo.commit(files | {"shop/all.yaml": Widgets("shop", 0, 0).with_resources()})
    names = {f"app{number}": f"app{number}" for number in range(29)} | {"shop": NAMESPACE}
    apps = [argo.app(name, namespace, {"path": name, "targetRevision": revision}) for name, namespace in names.items()]
    # Natively the operator's resources get there only by retries.
    apps[-1].spec["syncPolicy"]["syncOptions"].append("SkipDryRunOnMissingResource=true")
    apps[-1].spec["syncPolicy"]["retry"] = {"limit": 20, "backoff": {"maxDuration": "15s"}}
    settings = resource("v1", "ConfigMap", "argocd-cm", namespace="argocd")
    argo.api.patch(settings, {"data": {"application.resourceTrackingMethod": tracking}})
    try:
        argo.api.apply(*(app.manifest for app in apps))
        argo.await_apps(apps, is_settled, "the native syncs")
        before = users_state(argo.api)
        assert sum(kind == "Pod" for _, kind, _, _ in before) >= 30

        rules = "[{crds: ['*.theirs.example.com'], app: platform}, {namespaces: ['app*'], external: terraform}]"
        argo.switch_on(f"{EVERY_APP}strip: auto\nowners: {rules}")
        argo.await_apps(apps, is_rewritten, "the rewritten renders")
        assert "platform" in argo.api.get("v1", "ConfigMap", "crd-steward-app0", "app0")["data"]["stripped"]
        assert users_state(argo.api) == before

        argo.switch_off()
        argo.await_apps(apps, lambda status: is_settled(status) and not has_summary(status), "the native renders")
        assert users_state(argo.api) == before
    finally:
        argo.api.patch(settings, {"data": {"application.resourceTrackingMethod": None}})


def kill(argo, container: str, argument: str) -> None:
    """SIGKILL the process of the repo server's pod that has this argument, and wait for its container to restart."""
    program = (
        "import os, pathlib, sys\n"
        "files = pathlib.Path('/proc').glob('[0-9]*/cmdline')\n"
        "lines = {int(file.parent.name): file.read_text().split('\\0') for file in files}\n"
        "os.kill(max(pid for pid, words in lines.items() if sys.argv[1] in words and pid != os.getpid()), 9)"
    )

    def restarts() -> int:
        return next(
            it["restartCount"] for it in argo.pods()[0]["status"]["containerStatuses"] if it["name"] == container
        )

    before = restarts()
    command = ("exec", "-n", "argocd", "deployment/argocd-repo-server", "-c", CONTAINER, "--", "python3", "-c", program)
    argo.cluster.run("kubectl", *command, argument)  # it may die with its container
    wait_for(lambda: restarts() > before, f"{container} to restart", interval=1)


@pytest.mark.sweep
def test_no_failure_prunes_and_each_heals_by_itself(argo):
    argo.patch_pod(shareProcessNamespace=True)  # a container's first process takes no SIGKILL from inside
    argo.switch_on(EVERY_APP + STRIPS)
    objects = [THEIRS, *Widgets("shop", crd_delay=20, webhook_delay=20).with_resources()]
    app = argo.app("shop", NAMESPACE, {"path": "shop", "targetRevision": argo.commit({"shop/all.yaml": objects})})

    def check_it_heals() -> None:
        """Self-heal needs a render, so this shows that Argo CD gets one."""
        argo.await_apps([app], is_rewritten, "the app to recover")
        summary = argo.api.get("v1", "ConfigMap", "crd-steward-shop", NAMESPACE)
        argo.api.patch(summary, {"data": {"app": "changed"}})
        argo.await_apps(
            [app], lambda _: argo.api.request("GET", argo.api.path_of(summary))["data"]["app"] == "shop", "self-heal"
        )
        assert argo.api.crd(THEIRS["metadata"]["name"]) is None

    with argo.api.watch(*CRD) as crds, argo.api.watch("apps/v1", "Deployment") as deployments:
        argo.api.apply(app.manifest)
        wait_for(lambda: checks.live_gates(argo.api), "the gate", interval=1)
        assert app.live()["status"]["operationState"]["phase"] == "Running"
        kill(argo, CONTAINER, "--listen=:8091")
        check_it_heals()
        before = users_state(argo.api)

        kill(argo, "argocd-repo-server", "/usr/local/bin/argocd-repo-server")
        check_it_heals()

        argo.kubectl("scale", "deployment/argocd-repo-server", "--replicas=0")
        argo.await_apps([app], fails_with("Unavailable"), "the outage to show")
        argo.kubectl("scale", "deployment/argocd-repo-server", "--replicas=1")
        argo.await_rollouts()
        check_it_heals()

        argo.set_policy("proxy: {aps: []}")
        wait_for(lambda: "the last good one stays" in argo.log(), "the broken policy to arrive", 200, interval=3)
        check_it_heals()

        argo.kubectl("rollout", "restart", "deployment/argocd-repo-server")
        argo.await_apps([app], fails_with("unknown key 'aps'"), "the broken policy to show")
        argo.set_policy(EVERY_APP + STRIPS)
        check_it_heals()
        assert users_state(argo.api) == before
    assert [event.object["metadata"]["name"] for event in (*crds, *deployments) if event.type == "DELETED"] == []
    argo.patch_pod(shareProcessNamespace=None)


@pytest.mark.sweep
def test_an_argo_cd_that_manages_itself_takes_the_component_and_finds_the_way_out(argo):
    def as_written(api_version: str, kind: str, name: str, field: str) -> dict:
        live = argo.api.get(api_version, kind, name, "argocd")
        return resource(api_version, kind, name, labels=live["metadata"]["labels"], **{field: live.get(field, {})})

    own = [
        as_written("apps/v1", "Deployment", "argocd-repo-server", "spec"),
        as_written("apps/v1", "StatefulSet", "argocd-application-controller", "spec"),
        as_written("v1", "ConfigMap", "argocd-cmd-params-cm", "data"),
        as_written("v1", "ConfigMap", "argocd-cm", "data"),
    ]
    # An earlier test's plugin has the same image name, and would get the bad tag too.
    pod = own[0]["spec"]["template"]["spec"]
    pod["containers"] = [each for each in pod["containers"] if each["name"] == "argocd-repo-server"]
    # That plugin also reads these, which would be pruned with the component.
    shared = ("crd-steward-policy", "crd-steward-settings") if "crd-steward-policy" in str(pod) else ()
    kept = [as_written("v1", "ConfigMap", name, "data") for name in shared]
    component = {f"proxy/{path.name}": path.read_text() for path in COMPONENT.iterdir()}

    def commit(tag: str = "") -> str:
        kustomization = {"resources": ["argocd.yaml"]}
        if tag:
            image = {"name": install.REPOSITORY, "newName": IMAGE, "newTag": tag}
            kustomization |= component_usage() | {"components": ["proxy"], "images": [image]}
        files = {"argocd.yaml": own if tag else [*own, *kept], "kustomization.yaml": json.dumps(kustomization)}
        files = {f"argocd/{name}": text for name, text in (files | component).items()}
        return argo.commit(files | {"shop/all.yaml": [crd("example.com", "Own"), config_map("a")]}, "self")

    def is_synced_to(revision: str):
        return lambda status: is_settled(status) and status["sync"]["revision"] == revision

    def is_served(service: str) -> bool:
        slices = argo.api.list(
            "discovery.k8s.io/v1", "EndpointSlice", "argocd", labelSelector=f"kubernetes.io/service-name={service}"
        )
        return any(each["conditions"]["ready"] for item in slices for each in item.get("endpoints") or ())

    revision = commit(argo.tag)
    itself, shop = (argo.app(name, name, {"path": name, "targetRevision": "self"}) for name in ("argocd", "shop"))
    argo.api.apply(itself.manifest)
    argo.await_apps([itself], is_synced_to(revision), "Argo CD to install the proxy")
    argo.await_rollouts()
    argo.api.apply(shop.manifest)
    argo.await_apps([shop], is_rewritten, "the proxy to work")

    # A rollout to an image that is not there, and then the loss of the old pod.
    [old] = argo.pods()
    revision = commit("absent")
    argo.await_apps(
        [itself],
        lambda status: (
            dig(status, "operationState", "syncResult", "revision") == revision
            and status["operationState"]["phase"] == "Succeeded"
        ),
        "the bad commit",
    )
    argo.kubectl("delete", "replicaset", old["metadata"]["ownerReferences"][0]["name"])
    wait_for(lambda: not is_served("argocd-repo-server"), "the repo server to leave its Service", interval=1)
    argo.await_apps([itself, shop], fails_with("Unavailable"), "the outage to show")

    revision = commit()
    argo.follow("guides/proxy.md", "skip-reconcile=true", app="argocd")
    argo.switch_off()
    argo.follow("guides/proxy.md", "skip-reconcile- ", app="argocd")

    argo.await_apps([itself, shop], is_synced_to(revision), "Argo CD to follow Git again")
    argo.await_rollouts()
    assert CONTAINER not in str(argo.deployment()["spec"]["template"]["spec"]["containers"])
    assert not has_summary(shop.live()["status"]) and argo.api.crd("owns.example.com")
