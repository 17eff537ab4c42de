"""The shipped table of kinds, and a policy's entries on top of it."""

import pytest

from cmp.kube.resource import Resource
from cmp.policy.kinds import TABLE_FILE, KindTable
from cmp.policy.reader import read_policy
from tests.harness.health import checked_kinds
from tests.harness.parts import deployment, resource
from tests.harness.rewriting import rewritten


def test_the_table_is_a_valid_policy():
    assert list(read_policy(TABLE_FILE.read_bytes(), "kinds.yaml").kinds) == KindTable.shipped()


def test_the_kinds_with_a_health_check_are_those_in_argo_cds_source():
    added, *entries = (entry for entry in KindTable.shipped() if entry.get("health"))
    listed = {entry["group"]: entry["kinds"] for entry in entries}
    assert added["kinds"] == ["Application"]
    assert listed == checked_kinds()
    assert "Deployment" in listed["apps"] and "Certificate" in listed["cert-manager.io"]


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "names"),
    [
        ("cert-manager.io/v1", "Certificate", {"secretName": "tls"}, ["tls"]),
        ("cert-manager.io/v1", "Certificate", {}, []),
        ("external-secrets.io/v1", "ExternalSecret", {}, ["it"]),
        ("external-secrets.io/v1", "ExternalSecret", {"target": {"name": "token"}}, ["token"]),
        ("bitnami.com/v1alpha1", "SealedSecret", {}, ["it"]),
        ("secrets.hashicorp.com/v1beta1", "VaultStaticSecret", {"destination": {"name": "token"}}, ["token"]),
        ("onepassword.com/v1", "OnePasswordItem", {}, ["it"]),
        ("postgresql.cnpg.io/v1", "Cluster", {}, ["it-app", "it-superuser"]),
        ("kafka.strimzi.io/v1", "KafkaUser", {}, ["it"]),
    ],
)
def test_the_secrets_that_a_resource_makes(api_version, kind, spec, names):
    assert KindTable().secrets(Resource.from_object(resource(api_version, kind, "it", spec=spec))) == names


def test_a_definition_may_leave_out_its_plural():
    graph = resource("kro.run/v1alpha1", "ResourceGraphDefinition", "it", spec={"schema": {"kind": "Site"}})
    result = rewritten([graph, resource("kro.run/v1alpha1", "Site", "first"), *deployment("web")])
    assert (result.lead("ResourceGraphDefinition/it"), result.installed) == (1, ["Site"])


def test_lists_add_up_an_empty_one_clears_and_another_value_is_replaced():
    entry = {"group": "*.coreos.com", "kinds": ["Sub*"]}
    table = KindTable([entry | {"needs": ["toys.test/Licence"], "installs": [], "health": False, "waitsFor": ""}])
    facts = table.of(("operators.coreos.com", "Subscription"))
    assert (len(facts.needs), facts.needs[-1], facts.installs, facts.health) == (3, "toys.test/Licence", (), False)
    assert (facts.waits_for, facts.when) == ("", {})


def test_one_entry_teaches_a_new_operator():
    objects = [
        resource(f"{group}.test/v1", kind, "a") for group, kind in (("packs", "Pack"), ("keys", "Key"), ("toys", "Toy"))
    ]
    policy = """
owners: [{crds: ['*.keys.test'], external: platform}]
kinds: [{group: packs.test, kinds: [Pack], installs: [toys.test], needs: [keys.test/Key]}]"""
    result = rewritten([*objects, *deployment("web")], policy)
    assert [result.lead(f"{kind}/a") for kind in ("Key", "Pack", "Toy")] == [1, 1, 0]
