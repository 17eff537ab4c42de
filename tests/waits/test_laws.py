"""The render, the plan and the audit give one answer to "what needs what?", for seeded apps and repositories."""

import random
from collections import Counter

import pytest

from cmp.argocd.tracking import AppRef
from cmp.commands.audit.run import audit_repository
from cmp.commands.plan.build import build_plan
from cmp.dependencies.model import parse_requirement
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.repository.load import RepositoryOptions, load_repository
from cmp.rewrite.pipeline import rewrite
from tests.harness.parts import NAMESPACE, PLUGIN, config_map, deployment, is_gate, resource
from tests.harness.repository import Repository
from tests.order.generated import GeneratedApp
from tests.waits.cold_cluster import made_up_apps, outcomes

STORE = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "vault"}}
FROM_OTHER_APPS = [
    [resource("external-secrets.io/v1", "ExternalSecret", "token", spec=STORE)],
    [
        resource(
            "cert-manager.io/v1", "Certificate", "site", spec={"issuerRef": {"kind": "ClusterIssuer", "name": "ca"}}
        )
    ],
    deployment("urgent", runtimeClassName="sandbox"),
    [resource("v1", "ConfigMap", "elsewhere", namespace="theirs")],
]


def generated(seed: int) -> list[dict]:
    extras = random.Random(seed).sample(FROM_OTHER_APPS, 2)
    return [*GeneratedApp(seed).objects, *(item for objects in extras for item in objects)]


def rewritten(objects: list[dict], app: str = "shop"):
    return rewrite(list(map(Resource.from_object, objects)), Policy(), AppRef.parse(app), NAMESPACE)


def gate_lines(result) -> set:
    gates = (item.data for item in result.resources if is_gate(item.data))
    return {parse_requirement(line) for gate in gates for line in gate["data"]["needs"].splitlines()}


def test_splitting_an_app_in_two_keeps_its_requirements():
    seen = Counter()
    for seed in range(200):
        objects, chance = generated(seed), random.Random(seed)
        is_custom = [".k8s.io/" not in item["apiVersion"] and "." in item["apiVersion"] for item in objects]
        moved = [item for item, custom in zip(objects, is_custom, strict=True) if custom and chance.random() < 0.5]
        halves = [item for item in objects if item not in moved], [*moved, config_map("extras")]

        whole = {needed.essence for needed in rewritten(objects).requirements if needed.type in ("kind", "object")}
        results = list(map(rewritten, halves))
        parts = {needed.essence for result in results for needed in result.requirements}
        if any(finding.rule == "cannot-move" for result in results for finding in result.findings):
            continue  # no gate may go ahead of an installer that stays in the last wave

        # An app that is left with only built-in kinds waits for no namespace.
        # Nor does one wait for an issuer once no later wave waits for its Certificate.
        lost = [needed for needed in whole - parts if not needed.is_namespace]
        assert [needed for needed in lost if needed.kind != "ClusterIssuer" or "sync-wave" not in str(objects)] == [], (
            seed
        )
        assert {item["kind"] for item in moved} <= {needed.kind for needed in parts if needed.type == "kind"}, seed
        seen.update(needed.type for needed in whole)
    assert min(seen["kind"], seen["object"]) > 100


def test_the_plan_lists_what_the_gate_waits_for():
    seen = set()
    for seed in range(200):
        objects = generated(seed)
        result = rewritten(objects)
        items = [
            item
            for _, item in build_plan(list(map(Resource.from_object, objects)), result, NAMESPACE).base.requirements
        ]
        listed = {item.waits_for for item in items} | {(item.serves.group, item.serves.kind) for item in items}
        listed |= {item.name for item in items if item.kind == "Namespace"}
        for needed in gate_lines(result):
            entry = (needed.group, needed.kind) if needed.type in ("kind", "field") else needed.subject
            assert (needed.name if needed.is_namespace else entry) in listed, (seed, str(needed))
            seen.add(needed.type)
    assert seen >= {"kind", "webhooks", "webhook", "object"}


@pytest.mark.parametrize("seeds", [range(120), pytest.param(range(120, 2000), marks=pytest.mark.sweep)], ids=str)
def test_the_audits_verdict_agrees_with_the_model_of_a_sync(seeds, tmp_path):
    seen, faults = Counter(), {}
    for seed in seeds:
        repo, applied = Repository(tmp_path / str(seed)), {}
        for name, objects in made_up_apps(seed).items():
            is_rewritten = random.Random(f"{seed} {name}").random() < 0.6
            repo.add(name, objects, namespace=NAMESPACE, **({"plugin": PLUGIN} if is_rewritten else {}))
            applied[name] = [item.data for item in rewritten(objects, name).resources] if is_rewritten else objects
        [cluster] = audit_repository(load_repository(repo.root, RepositoryOptions(jobs=1))).clusters

        verdicts = {name: verdict.outcome for name, verdict in cluster.start.verdicts.items()}
        seen.update(verdicts.values())
        if verdicts != outcomes(applied):
            faults[seed] = (verdicts, outcomes(applied))
    assert faults == {}
    assert min(seen[outcome] for outcome in ("syncs", "retries", "never")) > len(seeds) / 5
