"""The fast path, which reads and edits by indentation, against the slow one, which parses everything."""

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmp.kube.manifests import read_manifests, write_manifests
from cmp.rewrite.draft import Change, to_patch
from cmp.yamltext.splice import patch_text
from tests.harness import manifests
from tests.yamltext import styles

HEAD = "apiVersion: v1\nkind: ConfigMap\n"
PADDING = f"padding: {'x' * 700}\n"
WAVE = [{"op": "add", "path": "/metadata/annotations/wave", "value": "1"}]


@given(st.data())
def test_reading_a_part_gives_what_a_full_parse_does(draw):
    data = draw.draw(styles.objects())
    [document] = read_manifests(draw.draw(styles.written(data)), "input")
    assert (document.metadata, document.get("spec", "free"), document.get("extra")) == (
        data["metadata"],
        data["spec"]["free"],
        data["extra"],
    )
    assert document.load() == data


@given(
    st.data(), st.dictionaries(st.sampled_from(["a", "new/key", "example.com/b"]), styles.words | st.none(), min_size=1)
)
def test_both_paths_splice_what_the_patch_means(draw, annotations):
    data = draw.draw(styles.objects())
    [document] = read_manifests(draw.draw(styles.written(data)), "input")
    removal = [{"op": "remove", "path": "/spec/preserveUnknownFields"}]
    patch = to_patch(Change(document, "", annotations, patch=removal), document.metadata)
    for edited in (document.patched(patch), document.with_text(patch_text(document.text, patch, fast=False))):
        assert manifests.load(write_manifests([edited])) == [jsonpatch.apply_patch(data, patch)]
        assert edited.metadata == edited.load()["metadata"]


@pytest.mark.parametrize(
    "text",
    [
        'note: "open\nmetadata:\n  name: decoy"\nmetadata:\n  name: real\n  annotations: {a: b}\n',
        "metadata: {name: decoy}\nmetadata:\n  name: real\n  annotations:\n    a: b\n",
        "shared: &shared {a: b}\nmetadata:\n  name: real\n  annotations: *shared\n",
        "metadata:\n  name: real\n  annotations: &shared\n    a: b\nshared: *shared\n",
        "base: &base {name: real, annotations: {a: b}}\nmetadata:\n  <<: *base\n",
        "metadata:\n  name: real\n  annotations:\n    a: |-\n      b\n",
        "metadata:\n  name: real\n  annotations:\n    a: b",
    ],
    ids=["key-in-a-string", "duplicate-key", "alias", "anchor", "merge", "block-scalar", "no-last-newline"],
)
def test_text_that_misleads_an_outline(text):
    [document] = read_manifests((HEAD + PADDING + text).encode(), "input")
    [result] = manifests.load(document.patched(WAVE).text)
    assert result["metadata"] == {"name": "real", "annotations": {"a": "b", "wave": "1"}}
    assert result.get("shared", {"a": "b"}) == {"a": "b"}


def test_an_edit_adds_its_line_and_leaves_every_other_byte():
    text = (
        f"# note\r\n{HEAD}metadata:\n    name:   'real'  # why\n    annotations:\n        a: 0644\n\n# next\n{PADDING}"
    )
    text = text.replace("\r", "").replace("\n", "\r\n")
    [document] = read_manifests(text.encode(), "input")
    assert document.patched(WAVE).text.decode() == text.replace("0644\r\n", '0644\r\n        wave: "1"\r\n')


def test_a_list_is_unpacked_only_when_an_item_changes():
    entry = b"  - {apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {}}}  # kept\n"
    text = b"apiVersion: v1\nkind: List\nitems:\n" + entry
    [item] = read_manifests(text, "input")
    assert write_manifests([item]) == text
    assert [each["kind"] for each in manifests.load(write_manifests([item.patched(WAVE)]))] == ["Secret"]
