"""One object, written in each of the ways that people and tools write YAML."""

import json

import yaml
from hypothesis import strategies as st

TRICKY = [
    "y",
    "on",
    "null",
    "~",
    "=",
    "0644",
    "1e3",
    "0x1F",
    "1_000",
    "2001-02-03",
    "a: b",
    "# c",
    "---",
    "é",
    "\U0001f600",
]
TRICKY += [
    "",
    " ",
    "two\nlines\n",
    "kind: Other\nmetadata:\n  name: x",
    "it's",
    'say "hi"',
    "[",
    "{",
    "&a",
    "*a",
    "a\n---\nb",
]

words = st.sampled_from(TRICKY) | st.text("abc-/. ", max_size=6)
values = st.recursive(
    words | st.integers(-5, 5) | st.booleans() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "metadata", "kind", "b c"]), inner, max_size=3)
    ),
    max_leaves=8,
)
maps = st.dictionaries(st.sampled_from(["a", "example.com/b", "argocd.argoproj.io/sync-wave"]), words, max_size=3)


class _Dumper(yaml.SafeDumper):
    """Quotes what Kubernetes would take for another type, which PyYAML does not all know."""


def _string(dumper, text):
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if text in ("y", "1e3", "=") else None)


_Dumper.add_representer(str, _string)


@st.composite
def objects(draw):
    metadata = {
        "name": "sample",
        **draw(st.fixed_dictionaries({}, optional={"labels": maps, "annotations": maps | st.none()})),
    }
    # The padding makes the text long enough for the fast path.
    spec = {"padding": "x" * 700, "preserveUnknownFields": False, "free": draw(values)}
    parts = {
        "apiVersion": "example.com/v1",
        "kind": "Sample",
        "metadata": metadata,
        "spec": spec,
        "extra": draw(values),
    }
    return dict(draw(st.permutations(list(parts.items()))))


@st.composite
def written(draw, data):
    style = draw(st.sampled_from(["block", "mixed", "flow", "quoted", "json"]))
    if style == "json":
        text = json.dumps(data, indent=draw(st.sampled_from([None, 2])), ensure_ascii=draw(st.booleans())) + "\n"
    else:
        text = yaml.dump(
            data,
            Dumper=_Dumper,
            sort_keys=False,
            allow_unicode=True,
            indent=draw(st.sampled_from([2, 4])),
            width=draw(st.sampled_from([20, 1000])),
            default_flow_style={"mixed": None, "flow": True}.get(style, False),
            default_style="'" if style == "quoted" else None,
        )
        text = (
            draw(st.sampled_from(["", "# head\n", "---\n", "---\n# empty\n---\n"]))
            + text
            + draw(st.sampled_from(["", "# tail\n"]))
        )
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode()
