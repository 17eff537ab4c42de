"""What a hook or an awaited wave needs must come earlier, and `order.intoSync` is the cure for a hook."""

import pytest

from tests.harness.parts import (
    HOOK,
    WAVE,
    WRITES_SECRETS,
    config_map,
    crd,
    deployment,
    in_wave,
    job,
    resource,
    rule,
    service,
    with_metadata,
)
from tests.harness.rewriting import rewritten

PRE_SYNC = {HOOK: "PreSync"}
USES_SECRET = {"container": {"envFrom": [{"secretRef": {"name": "db"}}]}}
EXTERNAL = resource("external-secrets.io/v1", "ExternalSecret", "db")
OWNED = "owners: [{crds: ['*.external-secrets.io'], external: platform}]\n"
# What a Job needs: the objects, the fields of the Job, and the object that a finding must name.
DATABASE = [service("pg"), *deployment("pg")]
CLUSTERED = [
    service("peers", "pg"),
    resource("apps/v1", "StatefulSet", "pg", spec=DATABASE[-1]["spec"] | {"serviceName": "peers"}),
]
NEEDS = {
    "config-map": (
        [config_map("db", a="b")],
        {"volumes": [{"name": "a", "configMap": {"name": "db"}}]},
        "ConfigMap/db",
    ),
    "secret": ([resource("v1", "Secret", "db", stringData={"a": "b"})], USES_SECRET, "Secret/db"),
    "produced": ([EXTERNAL], USES_SECRET, "ExternalSecret/db"),
    "written": (job("maker", WRITES_SECRETS | {"resourceNames": ["db"]}), USES_SECRET, "Job/maker"),
    "class": (
        [resource("scheduling.k8s.io/v1", "PriorityClass", "db")],
        {"priorityClassName": "db"},
        "PriorityClass/db",
    ),
}
each_need = pytest.mark.parametrize(("needed", "fields", "name"), NEEDS.values(), ids=NEEDS)


def into_sync(*hooks: str) -> str:
    return f"{OWNED}apps: {{shop: {{order: {{intoSync: [{', '.join(hooks)}]}}}}}}"


def message(result, name: str) -> str:
    [finding] = (each for each in result.report["findings"] if each["rule"] == name)
    return finding["message"]


@each_need
def test_a_presync_job_is_reported_and_then_runs_after_what_it_needs_and_before_the_rest(needed, fields, name):
    objects = [*needed, *job("migrate", annotations=PRE_SYNC, is_all_hooks=True, **fields), *deployment("web")]
    said = message(rewritten(objects, OWNED), "hook-needs-sync-object")
    assert name in said and "add Job/migrate to 'order.intoSync'" in said

    cured = rewritten(objects, into_sync("Job/migrate"))
    assert cured.wave(name) <= cured.wave("Job/migrate") < cured.wave("Deployment/web")
    assert (cured.annotations("Job/migrate")[HOOK], HOOK in cured.annotations(name), cured.rules) == ("Sync", False, [])


@each_need
def test_an_awaited_wave_is_checked_too(needed, fields, name):
    early = [in_wave(-1, each) for each in deployment("web", **fields)]
    assert name in message(rewritten([*needed, *early], OWNED), "wave-needs-later-object")
    assert rewritten([*(in_wave(-1, each) for each in needed), *early, config_map("last")], OWNED).rules == []


@pytest.mark.parametrize(
    ("needed", "fields", "name"),
    [
        (DATABASE, {"container": {"env": [{"name": "PGHOST", "value": "pg"}]}}, "Deployment/pg"),
        ([*DATABASE, resource("v1", "Secret", "db", data={"URL": "cGc6NTQzMg=="})], USES_SECRET, "Deployment/pg"),
        ([resource("postgresql.cnpg.io/v1", "Cluster", "pg")], {"container": {"args": ["pg-rw:5432"]}}, "Cluster/pg"),
        (CLUSTERED, {"container": {"args": ["http://pg-0.peers.operator-system.svc:2379"]}}, "StatefulSet/pg"),
        ([resource("v1", "Secret", "pull")], {"imagePullSecrets": [{"name": "pull"}]}, "Secret/pull"),
    ],
    ids=["variable", "in-a-secret", "an-operators-service", "a-first-pod", "pull-secret"],
)
def test_so_is_what_a_job_calls(needed, fields, name):
    objects = [*needed, *job("migrate", annotations=PRE_SYNC, is_all_hooks=True, **fields), *deployment("web")]
    assert name in message(rewritten(objects), "hook-needs-sync-object")
    wave = rewritten(objects, into_sync("Job/migrate")).wave
    assert wave(name) <= wave("Job/migrate") < wave("Deployment/web")


def test_the_server_that_a_migration_needs_takes_no_other_client_ahead():
    calls = {"args": ["--search=search:7700"]}
    search = deployment("search")[-1] | {"kind": "StatefulSet"}
    migrate = job("migrate", annotations=PRE_SYNC, is_all_hooks=True, container=calls)
    objects = [search, service("search"), *migrate, *deployment("web", container=calls)]
    wave = rewritten(objects, into_sync("Job/migrate")).wave
    assert wave("StatefulSet/search") <= wave("Job/migrate") < wave("Deployment/web")


def test_a_migration_goes_after_its_database_and_ahead_of_the_parts_that_its_settings_name():
    settings = [config_map("db", DB_HOST="pg"), config_map("parts", CORE="http://core:80", JOBS="http://jobs:80")]
    reads = [{"configMapRef": {"name": name}} for name in ("db", "parts")]
    objects = [
        *(*settings, service("pg", ports=[{"port": 5432}]), service("core"), service("jobs")),
        *(*deployment("pg", container={"envFrom": reads[:1]}), *deployment("core", container={"envFrom": reads})),
        *deployment("jobs", container={"args": ["--core=http://core:80"]}),
        resource("monitoring.coreos.com/v1", "ServiceMonitor", "shop"),
        *job("migrate", annotations=PRE_SYNC, is_all_hooks=True, container={"envFrom": reads, "args": ["shop"]}),
    ]
    wave = rewritten(objects, into_sync("Job/migrate")).wave
    assert wave("Deployment/pg") <= wave("Job/migrate") < wave("Deployment/core")
    assert wave("Deployment/core") == wave("Deployment/jobs") == wave("ServiceMonitor/shop")

    objects[-1]["spec"]["template"]["spec"]["containers"][0]["args"] = ["--notify=http://jobs:80"]
    wave = rewritten(objects, into_sync("Job/migrate")).wave
    assert wave("Deployment/jobs") <= wave("Job/migrate")


@pytest.mark.parametrize(("mounted", "rules"), [("", ["hook-needs-sync-object"]), ("pg-tls", [])])
def test_a_job_that_writes_secrets_needs_its_database_unless_it_may_make_that_ones_certificate(mounted, rules):
    setup = job("setup", WRITES_SECRETS, annotations=PRE_SYNC, is_all_hooks=True, container={"args": ["--host=pg"]})
    assert rewritten([service("pg", ports=[{"port": 5432}]), *deployment("pg", secret=mounted), *setup]).rules == rules


@pytest.mark.parametrize(
    ("address", "is_own"),
    [
        ("postgres://shop@pg.operator-system/db", True),
        ("pg.operator-system.svc.cluster.local:5432", True),
        ("postgres://shop@pg.abc.eu-west-1.rds.example.com:5432/db", False),
        ("pg.databases.svc.cluster.local:5432", False),
        ("https://pg.io/hook", False),
        ("s3://pg/backups", False),
        ("pg:1234@tcp(elsewhere)", False),
    ],
)
def test_only_a_host_in_the_cluster_is_the_apps_own_service(address, is_own):
    hook = job("migrate", annotations=PRE_SYNC, is_all_hooks=True, container={"args": [address]})
    assert rewritten([*DATABASE, *hook]).rules == ["hook-needs-sync-object"] * is_own


@pytest.mark.parametrize(
    ("container", "hangs"),
    [
        ({"name": "wait-for-migrations"}, True),
        ({"name": "first", "args": ["until ./manage migrate --check; do sleep 1; done"]}, True),
        ({"name": "first", "image": "k8s-wait-for", "args": ["job", "migrate-schema"]}, True),
        ({"name": "first", "args": ["until pg_isready; do sleep 1; done; rake db:migrate"]}, False),
        ({"name": "wait-for-db", "args": ["rake db:abort_if_pending_migrations"]}, True),
        ({"name": "first", "args": ["while ! ./manage migrate; do sleep 1; done"]}, False),
        ({"name": "first", "image": "checkout", "args": ["cp", "migrate-schema", "/data"]}, False),
        ({"name": "wait-for-schema-registry"}, False),
    ],
)
def test_pods_that_wait_for_their_own_post_sync_job(container, hangs):
    hook = job("migrate-schema", annotations={HOOK: "PostSync"})
    result = rewritten([*hook, *deployment("web", initContainers=[container])])
    assert result.rules == ["wave-needs-later-object"] * hangs


def test_a_rollout_hangs_as_a_deployment_does():
    spec = deployment("web", **USES_SECRET)[-1]["spec"]
    rollout = resource("argoproj.io/v1alpha1", "Rollout", "web", spec=spec)
    assert "ExternalSecret/db" in message(rewritten([rollout, in_wave(1, EXTERNAL)], OWNED), "wave-needs-later-object")


def test_a_database_that_stops_being_a_hook_stays_ahead_of_its_migration():
    database = resource("postgresql.cnpg.io/v1", "Cluster", "pg", PRE_SYNC | {WAVE: "-5"})
    objects = [database, *job("migrate", annotations=PRE_SYNC, is_all_hooks=True), *deployment("web")]
    wave = rewritten(objects, into_sync("Cluster/pg")).wave
    assert wave("Cluster/pg") < wave("Job/migrate") < wave("Deployment/web")


def test_an_account_comes_forward_so_that_the_hook_stays_ahead_of_an_early_wave():
    objects = [*job("keys", WRITES_SECRETS, annotations=PRE_SYNC), *(in_wave(-1, each) for each in deployment("db"))]
    wave = rewritten([*objects, config_map("last")], into_sync("Job/keys")).wave
    assert max(wave("ServiceAccount/keys"), wave("ClusterRole/keys")) <= wave("Job/keys") < wave("Deployment/db")


def test_rights_that_come_later_are_reported():
    account, *rights, hook = job("migrate", rule("", "pods"), annotations=PRE_SYNC)
    result = rewritten([with_metadata(account, annotations=PRE_SYNC), *rights, hook])
    assert "ClusterRoleBinding/migrate" in message(result, "hook-needs-sync-object")


def test_a_subscription_ahead_of_its_operator_group_is_reported():
    kinds = ("Subscription", "OperatorGroup")
    subscription, group = (resource("operators.coreos.com/v1", kind, "toys", namespace="toys") for kind in kinds)
    assert "OperatorGroup/toys/toys" in message(
        rewritten([in_wave(-1, subscription), group]), "wave-needs-later-object"
    )


def test_later_presync_jobs_follow_in_their_order_and_earlier_ones_stay():
    def hook(name: str, weight: int) -> list[dict]:
        return job(name, annotations={"helm.sh/hook": "pre-upgrade", "helm.sh/hook-weight": str(weight)})

    check = [with_metadata(each, annotations=PRE_SYNC | {WAVE: "-5"}) for each in job("check")]
    result = rewritten([*check, *hook("migrate", 1), *hook("seed", 7), *deployment("web")], into_sync("Job/migrate"))
    assert result.wave("Job/migrate") < result.wave("Job/seed") < result.wave("Deployment/web")
    assert [result.annotations(f"Job/{name}")[HOOK] for name in ("check", "seed")] == ["PreSync", "Sync"]


def test_a_moved_hook_runs_as_early_as_the_written_waves_allow():
    reads = {"container": {"env": [{"name": "HOST", "value": "db"}]}}
    database = [in_wave(-2, each) for each in (service("db"), *deployment("db"))]
    hook = [in_wave(-3, each) for each in job("migrate", **reads)[:-1]] + job("migrate", annotations=PRE_SYNC, **reads)[
        -1:
    ]
    wave = rewritten(
        [*database, *hook, in_wave(-1, deployment("web")[-1]), config_map("last")], into_sync("Job/*")
    ).wave
    assert wave("Deployment/db") <= wave("Job/migrate") < wave("Deployment/web")


@pytest.mark.parametrize(
    ("item", "is_stateful"),
    [
        (resource("v1", "PersistentVolumeClaim", "it"), True),
        (resource("apps/v1", "StatefulSet", "it"), True),
        (service("it", type="LoadBalancer"), True),
        (resource("postgresql.cnpg.io/v1", "Cluster", "it"), True),
        (resource("toys.test/v1", "Widget", "it"), True),
        (service("it"), False),
        (config_map("it"), False),
        (resource("argoproj.io/v1alpha1", "Workflow", "it"), False),
        (resource("cilium.io/v2", "CiliumNetworkPolicy", "it"), False),
        (resource("external-secrets.io/v1", "ExternalSecret", "it"), False),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_a_stateful_hook_is_reported_and_the_cure_makes_it_ordinary(item, is_stateful):
    hook, name = with_metadata(item, annotations={"helm.sh/hook": "post-install"}), f"{item['kind']}/it"
    assert ("hook-deletes-state" in rewritten([hook]).rules) == is_stateful
    annotations = rewritten([hook], into_sync(name)).annotations(name)
    assert annotations.keys().isdisjoint({HOOK, "helm.sh/hook"}) == is_stateful


def test_an_early_object_in_a_namespace_that_an_operator_makes_later():
    suite = [crd("suite.test", "Suite"), resource("suite.test/v1", "Suite", "main")]
    suite += deployment("suite", rule("suite.test", "suites"), rule("", "namespaces"))
    early = in_wave(-1, resource("v1", "ConfigMap", "early", namespace="builds"))
    assert "builds" in message(rewritten([*suite, early]), "namespace-comes-later")
    assert rewritten([*suite, early, resource("v1", "Namespace", "builds")]).rules == []
    assert rewritten([*deployment("web"), early]).rules == []
