"""The gate's program as it is rendered, run under its own account against a real API server."""

import contextlib
import itertools
import json
import time
from pathlib import Path

import pytest

from cmp.rewrite.gate import program
from tests.harness import corpus, manifests
from tests.harness.api import Api, ApiError
from tests.harness.gate import start_container
from tests.harness.parts import (
    ADMISSION,
    HOOK,
    NAMESPACE,
    NUMBER,
    TEXT,
    WRITES_CRDS,
    crd,
    deployment,
    object_schema,
    resource,
    rule,
    service,
    webhook,
)
from tests.harness.processes import free_ports, wait_for
from tests.harness.rewriting import rewritten
from tests.harness.standin import status
from tests.harness.standin.authority import Authority
from tests.harness.standin.listener import Listener

SCHEMA = object_schema(size=NUMBER, note=TEXT)
_numbers = itertools.count()


class Release:
    """An operator and its kind, with names that no other test in the shared cluster uses."""

    def __init__(self, cluster, folder, cleanup):
        self.name = f"gated{next(_numbers)}"
        self.group = f"{self.name}.example.com"
        self.crd = crd(self.group, "Widget", scope="Namespaced", spec_schema=SCHEMA)
        self.api, self.reviewed = cluster.api, []
        self._cluster, self._folder, self._cleanup = cluster, folder, cleanup
        self._authority, [self._port] = Authority(), free_ports(1)
        self.api.namespace(NAMESPACE)

    def widget(self, name="first", **spec):
        return resource(f"{self.group}/v1", "Widget", name, spec=spec)

    def with_installer(self, *widgets, resources="widgets"):
        return [*deployment(self.name, WRITES_CRDS, rule(self.group, resources)), *widgets]

    def with_webhook(self, *widgets):
        self.api.apply(self.crd)
        return [self.crd, *deployment(self.name), *webhook(self.name, self.group, "widgets"), *widgets]

    def start(self, objects, timeout=300, hooks=True, rolled_out=True):
        """Applies the Deployment and the gate's account, and starts the gate."""
        result = rewritten(objects, f"apps: {{{self.name}: {{gate: {{timeout: {timeout}}}}}}}", self.name)
        [self.job] = result.gates
        for name, item in result.objects.items():
            if item["kind"] == "Deployment":
                self.deployment = self.api.apply(item | {"metadata": item["metadata"] | {"namespace": NAMESPACE}})
            elif "-gate" in name and item is not self.job and (hooks or HOOK not in result.annotations(name)):
                self.api.apply(item)
        if rolled_out:
            self.roll_out()
        [container] = self.job["spec"]["template"]["spec"]["containers"]
        self._gate = self._cleanup.enter_context(start_container(self._cluster, self.job, container, self._folder))

    def roll_out(self):
        self.api.patch(self.deployment, {"status": status.rolled_out(self.deployment)}, "status")

    def register_webhook(self, trusted=True):
        configuration = webhook(self.name, self.group, "widgets")[-1]
        trust = {"caBundle": self._authority.bundle} if trusted else {}
        configuration["webhooks"][0]["clientConfig"] = {"url": f"https://localhost:{self._port}", **trust}
        self.api.apply(configuration)

    def serve_webhook(self):
        listener = Listener(("127.0.0.1", self._port), self._authority.issue("localhost"), self.reviewed)
        self._cleanup.callback(listener.close)

    def assert_waits_for(self, text):
        wait_for(lambda: text in self._gate.log.read_text() or self._gate.check_running(), f"the gate to say {text}")
        time.sleep(3 * program.PAUSE)
        self._gate.check_running()

    def finish(self):
        """The log of a gate that has exited 0, long before its default timeout."""
        assert self._gate.process.wait(timeout=100) == 0
        log = self._gate.log.read_text()
        assert "Traceback" not in log
        return log

    def own_api(self):
        token = self._cluster.token_for(self.job["spec"]["template"]["spec"]["serviceAccountName"], NAMESPACE)
        return Api(self._cluster.server, token, self._cluster.ca_file)


@pytest.fixture
def release(shared_cluster, tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Release(shared_cluster, tmp_path, cleanup)


def test_it_waits_until_the_webhook_is_rolled_out_registered_listening_and_trusted(release):
    release.start(release.with_webhook(release.widget(size=1)), rolled_out=False)
    release.assert_waits_for(f'"{release.name}" not found')
    release.register_webhook(trusted=False)
    release.assert_waits_for("not rolled out")
    release.roll_out()
    release.assert_waits_for("connection refused")
    release.serve_webhook()
    release.assert_waits_for("x509")
    release.register_webhook()

    assert release.finish().endswith("all is ready\n")
    assert release.reviewed[-2:] == ["Widget/first"] * 2
    assert release.api.list(f"{release.group}/v1", "Widget") == []


def test_a_stray_field_does_not_keep_the_webhook_from_being_asked(release):
    release.register_webhook()
    release.start(release.with_webhook(release.widget(size=1, colour="red", note=None)))
    release.assert_waits_for("connection refused")
    release.serve_webhook()
    assert release.finish().endswith("all is ready\n")


def test_it_waits_for_a_kind_whose_plural_nobody_wrote_down(release):
    release.start(release.with_installer(release.widget(size=1), resources="*"))
    release.assert_waits_for("the kind is not served")
    release.api.apply(crd(release.group, "Widget", "widgetry"))
    assert "only discovery counts" in release.finish()


def test_it_waits_for_an_older_crd_to_gain_the_fields_in_use(release):
    def with_parts(**fields):
        return crd(release.group, "Widget", spec_schema=object_schema(parts={"type": "array", "items": fields}))

    release.api.apply(with_parts(**object_schema(size=NUMBER)))
    release.start(release.with_installer(release.widget(parts=[{"size": 1}, {"note": "new"}])))
    release.assert_waits_for("its schema lacks .spec.parts[].note")
    release.api.apply(with_parts(**SCHEMA))
    assert release.finish().endswith("all is ready\n")


def test_it_tells_calicos_older_crds_from_its_newer(cluster, tmp_path):
    old, new = (manifests.load(corpus.shared_text(f"upgrades/calico/{side}.yaml.gz")) for side in ("old", "new"))
    old, new = ([item for item in side if item["spec"]["names"]["kind"] == "Installation"] for side in (old, new))
    installation = resource(
        "operator.tigera.io/v1", "Installation", "default", spec={"azure": {"policyMode": "Manual"}}
    )
    with contextlib.ExitStack() as cleanup:
        release = Release(cluster, tmp_path, cleanup)
        cluster.api.apply(*old)
        release.start([*deployment("tigera", WRITES_CRDS, rule("operator.tigera.io", "installations")), installation])
        release.assert_waits_for("its schema lacks .spec.azure")
        cluster.api.apply(*new)
        assert release.finish().endswith("all is ready\n")


def test_it_waits_for_the_kind_of_an_api_service(release):
    spec = {"group": release.group, "version": "v1", "service": {"name": release.name, "namespace": NAMESPACE}}
    registration = resource("apiregistration.k8s.io/v1", "APIService", f"v1.{release.group}", spec=spec)
    release.start([*deployment(release.name), service(release.name), registration, release.widget()])
    release.assert_waits_for("the kind is not served")
    release.api.apply(release.crd)  # discovery does not say what serves a kind
    assert "only discovery counts" in release.finish()


def test_an_invalid_object_and_a_policys_denial_are_named_and_let_through(release):
    match = {"apiGroups": [release.group], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*"]}
    limit = {"expression": "object.spec.size < 10", "message": "too large for this cluster"}
    policy = {"matchConstraints": {"resourceRules": [match]}, "validations": [limit]}
    binding = {"policyName": release.name, "validationActions": ["Deny"]}
    release.api.apply(
        release.crd,
        resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicy", release.name, spec=policy),
        resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicyBinding", release.name, spec=binding),
    )
    widgets = [release.widget("a-word", size="ten"), release.widget("large", size=10), release.widget("small", size=1)]
    release.start(release.with_installer(*widgets))

    verdicts = [line for line in release.finish().splitlines() if "gave up" in line or "admitted" in line]
    small, word, large = verdicts
    assert "small of Widget" in small and "would be admitted" in small
    assert "gave up on a-word" in word and "expected numeric" in word
    assert "gave up on large" in large and "too large for this cluster" in large


def test_at_the_timeout_it_names_all_that_is_missing_and_who_should_provide_it(release):
    gadget = resource(f"{release.group}/v1", "Gadget", "first")
    release.start(release.with_installer(release.widget(), gadget, resources="widgets gadgets"), timeout=2)
    log = release.finish()
    for kind in ("Widget", "Gadget"):
        assert f"gave up on {kind} ({release.group}/v1, from Deployment/{release.name}): the kind is not served" in log


def test_without_its_hooks_it_checks_discovery_alone_and_says_so(release):
    release.register_webhook()
    release.start(release.with_webhook(release.widget()), hooks=False)
    assert "only discovery was checked" in release.finish()


def test_it_may_write_only_the_objects_that_it_dry_runs(release):
    release.api.apply(release.crd)
    release.start(release.with_installer(release.widget()))
    release.finish()
    own = release.own_api()
    review = {"spec": {"namespace": NAMESPACE}}
    rules = own.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", review)["status"]
    granted = [each for each in rules["resourceRules"] if not each["resources"][0].startswith("selfsubject")]
    assert sorted((each["resources"], each["resourceNames"], each["verbs"]) for each in granted) == [
        (["deployments"], [release.name], ["get"]),
        (["widgets"], ["first"], ["create", "patch"]),
    ]
    with pytest.raises(ApiError, match="403"):
        own.apply(release.widget("second"))


def test_an_objects_text_reaches_the_api_server_as_it_was_written(release):
    text = "$(KUBERNETES_SERVICE_HOST) $$ '\"\\ <&> ü \x9d \N{GRINNING FACE}\n"
    exact = {**TEXT, "minLength": len(text), "maxLength": len(text)}
    release.api.apply(crd(release.group, "Widget", spec_schema=object_schema(note=exact)))
    release.start(manifests.dump(release.with_installer(release.widget(note=text))).replace("\x9d", "\\u009d"))
    assert release.finish().endswith("all is ready\n")


def test_the_api_server_takes_its_job_again_from_an_app_with_replace(release):
    release.start(release.with_installer(release.widget()), timeout=1)
    created = release.api.apply(release.job)
    replaced = release.api.request("PUT", release.api.path_of(release.job), release.job)
    assert (replaced["metadata"]["uid"], replaced["spec"]) == (created["metadata"]["uid"], created["spec"])


def test_it_soon_gives_up_on_an_api_server_that_it_cannot_reach(shared_cluster, tmp_path, monkeypatch, capsys):
    [job] = rewritten(
        [*deployment("operator", WRITES_CRDS, rule("example.com", "*")), resource("example.com/v1", "Widget", "first")]
    ).gates
    (tmp_path / "token").write_text("unused")
    (tmp_path / "ca.crt").write_bytes(shared_cluster.ca_file.read_bytes())
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(free_ports(1)[0]))
    monkeypatch.setitem(program.PATIENCE, "no connection", 0.3)
    program.main(job["spec"]["template"]["spec"]["containers"][0]["command"][-1], str(tmp_path))
    log = capsys.readouterr().out
    assert "gave up on Widget" in log and "gate.networkPolicy" in log


def test_a_fault_of_its_own_does_not_fail_the_job(tmp_path: Path, capsys):
    program.main(json.dumps({}), str(tmp_path))
    assert "the sync goes on" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("schema", "unknown"),
    [
        ({"type": "object"}, [".a"]),
        ({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, []),
        ({"type": "object", "additionalProperties": True}, []),
        ({"type": "object", "additionalProperties": object_schema(c=TEXT)}, [".a.b"]),
        ({**object_schema(a=object_schema()), "x-kubernetes-preserve-unknown-fields": True}, [".a.b"]),
        (object_schema(a={"x-kubernetes-preserve-unknown-fields": True}), []),
        (object_schema(a={"allOf": [{"$ref": "#/components/schemas/ObjectMeta"}]}), []),
    ],
)
def test_a_field_is_unknown_only_where_the_api_server_would_drop_it(schema, unknown):
    found = []
    program.prune({"a": {"b": 1}}, schema, "", found)
    assert found == unknown


def test_a_new_operator_need_not_be_ready_but_a_changed_one_must(release):
    release.api.apply(release.crd)
    objects = release.with_installer(release.widget(size=1))
    release.start(objects, rolled_out=False)
    assert "all is ready" in release.finish()

    objects[-2]["spec"]["replicas"] = 2
    release.start(objects, rolled_out=False)
    release.assert_waits_for("not rolled out")
    release.roll_out()
    assert "all is ready" in release.finish()


def test_an_injector_that_fails_open_is_awaited_until_it_has_its_ca(release):
    front, configuration = webhook(release.name, "", "pods", kind="Mutating")
    configuration["webhooks"][0] |= {"failurePolicy": "Ignore", "objectSelector": {"matchLabels": {"app": "web"}}}
    release.api.apply(configuration)
    release.start([*deployment("web"), *deployment(release.name), front, configuration])
    release.assert_waits_for("its CA is not injected")
    configuration["webhooks"][0]["clientConfig"]["caBundle"] = Authority().bundle
    release.api.apply(configuration)
    assert "all is ready" in release.finish()
