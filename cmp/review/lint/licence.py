"""Checks that a CRD's file opens with the required licence header."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from cmp.clients.files import read_bytes
from cmp.findings import Problem, rule
from cmp.kube.resource import Resource
from cmp.yamltext.encoding import to_utf8

# A year or a range of years. It goes on changing, so in the required text any one stands for any other.
_YEARS = re.compile(r"\b(?:(?:19|20)\d\d|YEAR)(?: ?[-,] ?(?:19|20)\d\d)*\b")


@rule(
    "licence-header",
    "error",
    "A file does not open with the licence header that the policy requires.",
    "Add the header as a comment at the top of the file.",
)
def licence_header(crds: list[Resource], base: list[Resource], required: str) -> Iterator[Problem]:
    """Rendered CRDs and JSON files are exempt, as are CRDs whose copy in `base` had no header either."""
    headed = {crd.origin for crd in base if _has_header(crd, required)}
    exempt = {crd.name for crd in base if crd.origin not in headed}
    files: dict[str, list[Resource]] = {}
    for crd in crds:
        if crd.line and not crd.origin.lower().endswith(".json"):
            files.setdefault(crd.origin, []).append(crd)
    for file, held in files.items():
        if not _has_header(held[0], required) and not all(crd.name in exempt for crd in held):
            message = f"The file does not open with the licence header. {licence_header.advice}"
            yield Problem(file, message, file=file, line=1)


def _has_header(crd: Resource, required: str) -> bool:
    """Whether the comments before the first content hold the required words, however they are wrapped."""
    lines = _opening(crd).splitlines()
    comments = takewhile(lambda line: line.strip() in ("", "---") or line.lstrip().startswith("#"), lines)
    return _words(required.splitlines()) in _words(list(comments))


def _opening(crd: Resource) -> str:
    """The start of the CRD's file, or where that is gone (a pipe, a Git revision), the comments above the CRD."""
    path = Path(crd.origin)
    is_plain_file = path.is_file() and path.suffix != ".gz"
    text = to_utf8(read_bytes(path), crd.origin) if is_plain_file else crd.before + crd.text
    return text[:65536].decode(errors="replace")


def _words(lines: list[str]) -> str:
    return _YEARS.sub("YEAR", " ".join(word for line in lines for word in line.lstrip("# \t").split()))
