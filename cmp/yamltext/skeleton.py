"""Parses a document without most of its values. A CRD is mostly descriptions, so its keys take a third of the time."""

import contextlib
import functools
import re
from typing import Any

from cmp.yamltext import loader

# A key with a scalar, or with a list in block style, and every line that continues it. Blank lines and comments do.
_ENTRY = rb"""
    \n([ ]++)(?!(?:%s):)[a-z][\w-]*+:
    (?: [ ](?![&*!{\[\#])\S[^\n]*+ | \r?(?=\n\1[ ]*+-[ ]) )
    (?: \n(?:\1[ -][^\n]*+ | [ ]*+(?:\#[^\n]*+|\r)?(?=\n)) )*+
"""


def parse_skeleton(text: bytes, kept: tuple[str, ...]) -> Any:
    """Parse one document. Any scalar or list may be left out, unless its key is `kept`. A mapping may then be None.

    >>> parse_skeleton(b"spec:\\n  about: long\\n    text\\n  size:\\n    type: string\\n  name: a\\n", ("name",))
    {'spec': {'size': None, 'name': 'a'}}
    """
    with contextlib.suppress(loader.Malformed):  # as where an alias has lost its anchor
        return loader.parse(_entries_but(kept).sub(b"", text), "")[0]
    return loader.parse(text, "")[0]


@functools.cache
def _entries_but(kept: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(_ENTRY % "|".join(map(re.escape, kept)).encode(), re.VERBOSE)
