"""Parses a document without most of its values. A CRD is mostly descriptions, so its keys take a tenth of the time."""

import contextlib
import functools
import re
from typing import Any

from cmp.limits import MAX_DEPTH
from cmp.yamltext import loader
from cmp.yamltext.outline import Unclear, key_name, require_plain_breaks

# A key with a scalar, or with a list in block style, and every line that continues it. Blank lines and comments do.
_ENTRY = rb"""
    \n([ ]++)(?!(?:%s):)[a-z][\w-]*+:
    (?: [ ](?![&*!{\[\#])\S[^\n]*+ | \r?(?=\n\1[ ]*+-[ ]) )
    (?: \n(?:\1[ -][^\n]*+ | [ ]*+(?:\#[^\n]*+|\r)?(?=\n)) )*+
"""
# A key, perhaps after a list's dash, and any value with the lines that continue it. Other content matches with no key.
_KEY = r"""
    \n([ ]*+)
    (?: (-[ ])?([A-Za-z_$][\w./$-]*+|"[\w./$-]++"):
        (?: \r?(?=\n) | ([ ][^\n]*+ (?: \n(?:\1(?(2)[ ]{2})[ ][^\n]*+ | [ ]*+\r?(?=\n)) )*+) )
      | [^\r\n\#] )
"""


def parse_skeleton(text: bytes, kept: tuple[str, ...]) -> Any:
    """Parse one document. Any scalar or list may be left out, unless its key is `kept`. A mapping may then be None.

    >>> parse_skeleton(b"spec:\\n  about: long\\n    text\\n  size:\\n    type: string\\n  name: a\\n", ("name",))
    {'spec': {'size': None, 'name': 'a'}}
    """
    keys = _entries_but(kept).sub(b"", text)
    with contextlib.suppress(loader.Malformed):  # as where an alias has lost its anchor
        # A line that continues a flow mapping can look like one entry and hold several. So each must end on its line.
        for line in _lines_with(b"{", keys) | _lines_with(b"[", keys):
            loader.check_syntax(line, "")
        with contextlib.suppress(Unclear):
            return parse_by_indentation(keys)
        return loader.parse(keys, "")[0]
    return loader.parse(text, "")[0]


def parse_by_indentation(text: bytes) -> Any:
    """Nest plain keys by their columns, and give libyaml only the values. Raise `Unclear` at any other style."""
    require_plain_breaks(text)
    document: dict[str, Any] = {"": None}
    # The entries that the last line is in, each as the column of its key, its mapping and its key.
    entries = [(-1, document, "")]
    source = "\n" + text.decode().removesuffix("\n") + "\n"
    for indent, dash, written, value in re.findall(_KEY, source, re.VERBOSE | re.ASCII):
        column = len(indent)
        while entries[-1][0] > column:
            entries.pop()
        above, mapping, key = entries[-1]
        if not written or "&" in value or len(entries) > MAX_DEPTH // 4:  # the loader counts aliases and levels
            raise Unclear
        if dash or column > above:
            mapping = _nested(mapping, key, is_item=bool(dash))
        else:
            entries.pop()
        column, key = column + len(dash), key_name(written)
        entries.append((column, mapping, key))
        mapping[key] = loader.parse(f"{' ' * column}_:{value}\n".encode(), "")[0]["_"] if value else None
    return document[""]


def _lines_with(mark: bytes, text: bytes) -> set[bytes]:
    ends = re.finditer(re.escape(mark) + b".*", text)
    return {text[text.rfind(b"\n", 0, end.start()) + 1 : end.end()].strip() for end in ends}


def _nested(parent: dict[str, Any], key: str, *, is_item: bool) -> dict[str, Any]:
    """Start a mapping as the value of a key, or as the next item of its list."""
    mapping: dict[str, Any] = {}
    if parent[key] is None:
        parent[key] = [mapping] if is_item else mapping
    elif is_item and isinstance(parent[key], list):
        parent[key].append(mapping)
    else:
        raise Unclear
    return mapping


@functools.cache
def _entries_but(kept: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(_ENTRY % "|".join(map(re.escape, kept)).encode(), re.VERBOSE)
