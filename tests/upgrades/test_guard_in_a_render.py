"""What a render says of its CRDs in a guard."""

import json
import random
import string

import pytest

from cmp.kube.resource import Resource
from cmp.review.definition import read_crd
from cmp.review.schema import pruned_fields
from cmp.rewrite.guard import read_entry
from tests.harness import corpus, manifests
from tests.harness.parts import (
    HOOK,
    TEXT,
    WAVE,
    config_map,
    crd,
    hook,
    ingress,
    job,
    object_schema,
    resource,
    text_fields,
    with_metadata,
)
from tests.harness.rewriting import rewritten

NAME = "toys.toys.test"
TOYS, SETTINGS = crd("toys.test", "Toy", spec_schema=text_fields("size")), config_map("settings")
ODD = object_schema(
    ["description"],
    description=TEXT | {"description": "Two lines.\nproperties:\n  ghost:\n    type: string"},
    enum={"type": "array", "items": text_fields("enum", "name"), "description": "it's long: " * 30},
    versions={"type": "object", "additionalProperties": text_fields("type"), "default": {"a": {"type": "b"}}},
    items={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
)


def test_it_comes_before_the_authors_first_hook_and_is_deleted_with_the_sync():
    result = rewritten([TOYS, *hook("migrate", "pre-install")])
    [guard] = result.guards
    annotations = guard["metadata"]["annotations"]
    assert (annotations[HOOK], annotations[WAVE], list(guard["data"])) == ("PreSync", "-1", ["app", NAME])
    assert "HookFailed" in annotations["argocd.argoproj.io/hook-delete-policy"]


@pytest.mark.parametrize(
    ("objects", "policy"),
    [
        ([with_metadata(TOYS, annotations={"crd-steward/allow-loss": "true"}), SETTINGS], ""),
        ([TOYS, SETTINGS], "owners: [{crds: ['*.toys.test'], app: other}]"),
        ([TOYS, SETTINGS], "apps: {shop: {gate: {enabled: false}}}"),
    ],
    ids=["override", "stripped", "no-gates"],
)
def test_no_guard_is_needed(objects, policy):
    result = rewritten(objects, policy)
    assert (result.guards, "no-guard" in result.rules) == ([], False)


@pytest.mark.parametrize(
    "others", [[], [ingress("web"), *job("check", annotations={HOOK: "Sync"})]], ids=["place", "hang"]
)
def test_where_a_guard_could_break_the_sync_a_finding_says_that_there_is_none(others):
    result = rewritten([TOYS, *others])
    assert (result.guards, result.rules) == ([], ["no-guard"])


def test_it_holds_no_value_of_an_object_or_a_schema():
    toy = resource("toys.test/v1", "Toy", "a", spec={"size": "hidden"})
    described = crd("toys.test", "Toy", spec_schema=object_schema(size=TEXT | {"default": "hidden"}))
    entry = read_entry(NAME, rewritten([described, toy, SETTINGS]).guards[0]["data"][NAME])
    assert (entry.in_use, "hidden" in str(entry.crd.data)) == (["spec.size"], False)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_style_of_the_yaml_changes_nothing(line_end):
    objects = [crd("toys.test", "Toy", spec_schema=ODD, versions=("v1", "v2")), SETTINGS]
    block = manifests.dump_block(objects).replace("        type: object\n", "        type: object\n# note\n\n")
    assert rewritten(block.replace("\n", line_end)).guards == rewritten(objects).guards != []


def test_a_flow_mapping_over_several_lines_keeps_its_fields():
    colour = {"description": "A colour", "type": "object", "properties": {"red": TEXT}, "required": ["red"]}
    objects = [crd("toys.test", "Toy", spec_schema=object_schema(colour=colour)), SETTINGS]
    block = manifests.dump_block([crd("toys.test", "Toy", spec_schema=object_schema(colour="HERE")), SETTINGS])
    lines = ("{description: A colour,", "type: object, properties: {red: {type: string}},", "required: [red]}")
    assert rewritten(block.replace("HERE", f"\n{' ' * 30}".join(lines))).guards == rewritten(objects).guards != []


def test_every_crd_of_the_corpus_keeps_exactly_its_fields(shared):
    checked = 0
    for release in corpus.releases():
        result = rewritten(release.text, "apps: {shop: {gate: {namespace: default}}}")
        entries = {name: text for guard in result.guards for name, text in guard["data"].items() if name != "app"}
        for name, text in entries.items():
            whole = read_crd(Resource.from_object(result.objects[f"CustomResourceDefinition/{name}"]))
            reduced = read_crd(read_entry(name, text).crd)
            assert (reduced.scope, reduced.converts, list(reduced.versions)) == (
                whole.scope,
                whole.converts,
                list(whole.versions),
            )
            for version in whole.versions.values():
                one, other = version.schema, reduced.versions[version.name].schema
                assert [*pruned_fields(one, other), *pruned_fields(other, one)] == [], name
            checked += 1
    assert checked > 250


def test_300_large_crds_take_several_guards_that_each_fit_in_an_annotation():
    chance = random.Random(1)

    def large(number: int) -> dict:
        names = ("".join(chance.choices(string.ascii_lowercase, k=12)) for _ in range(300))
        return crd("toys.test", f"Toy{number}", spec_schema=text_fields(*names))

    result = rewritten([*map(large, range(300)), SETTINGS])
    added = [item for item in (*result.objects.values(), *result.guards) if item["kind"] == "ConfigMap"]
    assert sum(len(guard["data"]) - 1 for guard in result.guards) == 300 and len(result.guards) > 3
    assert max(len(json.dumps(item)) for item in added) < 200_000
