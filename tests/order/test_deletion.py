"""Argo CD deletes the highest wave first, so an operator that holds finalizers comes in an earlier one."""

import pytest

from tests.harness.parts import OPTIONS, crd, deployment, in_wave, resource, rule, with_metadata
from tests.harness.rewriting import rewritten

REALM = resource("sso.test/v1", "Realm", "staff")
HOLDS = rule("sso.test", "realms realms/finalizers")


def release(rights=HOLDS, realm=REALM, **fields) -> list[dict]:
    return [crd("sso.test", "Realm"), *deployment("operator", rights, **fields), realm, *deployment("web")]


@pytest.mark.parametrize(
    ("objects", "lead"),
    [
        (release(), 1),
        (release(rule("sso.test", "*")), 1),
        (release(rule("*", "*", "*")), 1),
        (release(rule("sso.test", "realms"), with_metadata(REALM, finalizers=["sso.test/clean-up"])), 1),
        (release(rule("sso.test", "realms realms/status")), 0),
        (release(rule("sso.test", "realms realms/finalizers", "get list")), 0),
        (release(realm=with_metadata(REALM, annotations={OPTIONS: "Delete=false"})), 0),
        (release(container={"args": ["--realm=staff"]}), 0),
    ],
    ids=["named", "any-resource", "anything", "rendered", "no-sign", "reads", "never-deleted", "its-configuration"],
)
def test_the_operator_outlives_its_resources_at_the_cost_of_no_gate(objects, lead):
    result = rewritten(objects)
    assert (result.lead("Deployment/operator"), result.lead("ClusterRoleBinding/operator")) == (lead, lead)
    assert (result.lead("Realm/staff"), result.lead("Deployment/web"), result.gates, result.rules) == (0, 0, [], [])


def test_a_written_order_that_deletes_the_operator_first_is_kept_and_reported():
    result = rewritten(release(realm=in_wave(-1, REALM)))
    assert (result.lead("Deployment/operator"), result.rules) == (0, ["operator-deleted-first"])


@pytest.mark.parametrize(
    ("container", "maker"),
    [
        (
            {"envFrom": [{"secretRef": {"name": "mq-default-user"}}]},
            resource("rabbitmq.com/v1", "RabbitmqCluster", "mq"),
        ),
        (
            {"envFrom": [{"configMapRef": {"name": "any"}}]},
            resource("objectbucket.io/v1", "ObjectBucketClaim", "bucket"),
        ),
        ({"env": [{"name": "DB_HOST", "value": "pg-rw"}]}, resource("postgresql.cnpg.io/v1", "Cluster", "pg")),
    ],
    ids=["named-after", "unexplained", "calls"],
)
def test_nothing_moves_if_the_operator_may_need_what_a_resource_makes(container, maker):
    result = rewritten([*release(container=container), maker], "apps: {shop: {gate: {enabled: false}}}")
    assert (result.lead("Deployment/operator"), "operator-deleted-first" in result.rules) == (0, True)


def test_a_topic_is_deleted_before_the_broker_that_its_label_names():
    def kafka(kind, name, **labels):
        return resource("kafka.strimzi.io/v1beta2", kind, name, labels=labels)

    topic = in_wave(1, kafka("KafkaTopic", "orders", **{"strimzi.io/cluster": "late"}))
    result = rewritten([kafka("Kafka", "early"), in_wave(5, kafka("Kafka", "late")), topic])
    assert [each["subject"] for each in result.report["findings"] if each["rule"] == "operator-deleted-first"] == [
        "Kafka/late"
    ]
