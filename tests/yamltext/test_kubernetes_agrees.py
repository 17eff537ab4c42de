"""An edit changes nothing but what it names, as Kubernetes' own parser reads the text before and after."""

import json

import jsonpatch
from hypothesis import given, settings
from hypothesis import strategies as st

from cmp.kube.manifests import read_manifests, write_manifests
from tests.harness.command import run
from tests.harness.repository import write_files
from tests.harness.tools import require

PATCHES = [
    {"op": "add", "path": "/metadata/annotations/new", "value": "1"},
    {"op": "remove", "path": "/metadata/annotations/last"},
    {"op": "add", "path": "/metadata/labels", "value": {"new": "1"}},
    {"op": "remove", "path": "/spec/middle"},
    {"op": "remove", "path": "/spec/last"},
    {"op": "add", "path": "/spec/new", "value": "two\nlines\n"},
    {"op": "replace", "path": "/spec/middle", "value": 1},
    {"op": "move", "from": "/spec/first", "path": "/moved"},
]


@st.composite
def entries(draw, indent, *keys):
    """Entries whose values are mostly block scalars, followed by what such a scalar may or may not take in."""
    lines = []
    for key in keys:
        header = draw(st.sampled_from(["|", "|-", "|+", ">", ">+", "|2", "|2+", "| # why", "plain"]))
        body = draw(st.lists(st.sampled_from(["  text", "  # text", "    deeper", "", "  a: b "]), max_size=2))
        after = draw(st.sampled_from([[], [], [""], ["# note"], ["", "# note", ""], ["    # deep note"], ["   "]]))
        below = [] if header == "plain" else ["  text", *body]
        lines += [indent + line if line else "" for line in (f"{key}: {header}", *below, *after)]
    return "\n".join(lines)


@st.composite
def documents(draw):
    parts = [
        "apiVersion: example.com/v1\nkind: Sample",
        f"padding: {'x' * draw(st.sampled_from([1, 700]))}",  # a long text takes the fast path
        "metadata:\n  name: NAME\n  annotations:\n" + draw(entries("    ", "first", "last")),
        "spec:\n" + draw(entries("  ", "first", "middle", "last")),
    ]
    text = "\n".join(draw(st.permutations(parts))) + draw(st.sampled_from(["", "\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def as_kubernetes_reads(folder, texts):
    write_files(folder, {f"{number:03}.yaml": text for number, text in enumerate(texts)})
    output = run(require("kubectl"), "patch", "--local", "--type=json", "-p", "[]", "-o", "json", "-f", folder).ok()
    return json.loads("[" + output.stdout.replace("}\n{", "},{") + "]")


@settings(max_examples=25)
@given(st.lists(documents(), min_size=6, max_size=6))
def test_an_edit_beside_a_block_scalar(tmp_path_factory, texts):
    cases = [(text, patch) for text in texts for patch in PATCHES]
    edited = [
        write_manifests([read_manifests(text.encode(), "input")[0].patched([patch])]).decode() for text, patch in cases
    ]
    read = as_kubernetes_reads(tmp_path_factory.mktemp("texts"), [*(text for text, _ in cases), *edited])
    for (text, patch), before, after in zip(cases, read, read[len(cases) :], strict=False):
        assert after == jsonpatch.apply_patch(before, [patch]), (text, patch)
    assert len(read) == 2 * len(cases)
