import pytest

from cmp.commands.plan.prerequisites import why_not_ready
from cmp.kube.resource import Resource

GROUPS = {"CustomResourceDefinition": "apiextensions.k8s.io", "APIService": "apiregistration.k8s.io", "Job": "batch"}


def problem_of(kind, live):
    return why_not_ready(Resource.from_object({"apiVersion": f"{GROUPS.get(kind, 'apps')}/v1", "kind": kind, **live}))


def conditions(**states):
    return {
        "conditions": [
            {"type": name, "status": str(state), "message": f"{name} says so"} for name, state in states.items()
        ]
    }


@pytest.mark.parametrize(
    ("kind", "replicas", "status", "problem"),
    [
        ("CustomResourceDefinition", None, conditions(Established=True), ""),
        ("CustomResourceDefinition", None, {}, "is not Established"),
        (
            "CustomResourceDefinition",
            None,
            conditions(Established=False, NamesAccepted=False),
            "is not Established: NamesAccepted says so",
        ),
        ("Deployment", 1, conditions(Available=True), ""),
        ("Deployment", 1, conditions(Available=False, Progressing=True), "is not Available: Available says so"),
        ("Deployment", 0, conditions(Available=True), "is scaled to zero"),
        (
            "Deployment",
            1,
            {**conditions(Available=True), "observedGeneration": 1},
            "has a change that its controller has not seen yet",
        ),
        ("StatefulSet", 3, {"readyReplicas": 3}, ""),
        ("StatefulSet", 3, {"readyReplicas": 2}, "has 2 of 3 pods ready"),
        ("DaemonSet", None, {"desiredNumberScheduled": 2, "numberAvailable": 2}, ""),
        ("DaemonSet", None, {"desiredNumberScheduled": 2}, "has 0 of 2 pods ready"),
        ("DaemonSet", None, {"desiredNumberScheduled": 0}, "runs on no node"),
        ("Job", None, conditions(Complete=True), ""),
        ("Job", None, conditions(Failed=True), "has failed: Failed says so"),
        ("APIService", None, conditions(Available=False), "is not Available: Available says so"),
    ],
)
def test_readiness_is_read_from_the_status(kind, replicas, status, problem):
    live = {"metadata": {"generation": 2}, "spec": {"replicas": replicas}, "status": status}
    assert problem_of(kind, live) == problem


def test_an_object_on_its_way_out_is_not_ready():
    live = {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}, "status": conditions(Established=True)}
    assert problem_of("CustomResourceDefinition", live) == "is being deleted"
