"""Which subjects of a binding reach a workload."""

import pytest

from cmp.kube.index import ResourceIndex
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from tests.harness import parts


@pytest.mark.parametrize(
    ("kind", "name", "is_reached"),
    [
        ("ServiceAccount", "operator", True),
        ("ServiceAccount", "another", False),
        ("User", f"system:serviceaccount:{parts.NAMESPACE}:operator", True),
        ("User", "system:serviceaccount:elsewhere:operator", False),
        ("User", "operator", False),
        ("Group", f"system:serviceaccounts:{parts.NAMESPACE}", True),
        ("Group", "system:serviceaccounts:elsewhere", False),
        ("Group", "system:serviceaccounts", True),
        ("Group", "system:authenticated", True),
        ("Group", "developers", False),
    ],
)
def test_a_subject(kind, name, is_reached):
    account, role, binding, deployment = parts.deployment("operator", parts.WRITES_CRDS)
    binding["subjects"] = [{"kind": kind, "name": name, "namespace": parts.NAMESPACE}]
    index = ResourceIndex(map(Resource.from_object, (account, role, binding, deployment)), parts.NAMESPACE)
    assert [each.resource.name for each, _ in index.rbac.who_can(CREATE, *CRDS)] == ["operator"] * is_reached
