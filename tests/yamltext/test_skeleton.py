"""Reading keys by their columns, against libyaml."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmp.kube.manifests import read_manifests
from cmp.yamltext import loader
from cmp.yamltext.outline import Unclear
from cmp.yamltext.skeleton import parse_by_indentation, parse_skeleton
from tests.harness import corpus

LINES = st.tuples(
    st.sampled_from(["", "", " ", "  ", "  ", "    ", "      "]),
    st.sampled_from(["a:", "b:", "on:", '"on":', "- a:", "- b:", "- ", "text", "# note", "", "? a", "<<:"]),
    st.sampled_from(["", "", "", " ", " 1", " x", " # c", " |", " |+", " >-", ' "', " {", " }", " []", " &a", " *a"]),
).map("".join)


def agrees(text: bytes) -> bool:
    """Whether the text was read by its columns. It fails if libyaml reads something else."""
    with contextlib.suppress(Unclear, loader.Malformed):
        assert [parse_by_indentation(text)] == (loader.parse(text, "") or [None])
        return True
    return False


@given(st.lists(st.lists(LINES, min_size=1, max_size=6), min_size=20, max_size=20), st.sampled_from(["\n", "\r\n"]))
def test_any_text_is_read_as_libyaml_does_or_is_left_to_it(documents, line_end):
    for lines in documents:
        agrees(line_end.join(lines).encode())


@pytest.mark.parametrize(
    "text",
    [
        "a:\n- b:\n  c:\n  - d: 1\n- b: |+\n    x:\n\ne:\n",
        "a:\r\n    - on: two\r\n        lines\r\n      # note\r\n      'no':\r\n".replace("'", '"'),
        "a: # note\n  b: {c:\n    d}\ne:",
    ],
)
def test_block_style_is_read_by_its_columns(text):
    assert agrees(text.encode())


def test_the_corpus_is_read_as_libyaml_does(shared):
    resources = (one for release in corpus.releases() for one in read_manifests(release.text.encode(), "corpus"))
    assert sum(agrees(one.text) for one in resources if len(one.text) < 50_000) > 200


def test_the_limit_of_nesting_holds():
    with pytest.raises(loader.Malformed, match="nested deeper"):
        parse_skeleton(b"".join(b" " * depth + b"a:\n" for depth in range(300)), ("name",))
