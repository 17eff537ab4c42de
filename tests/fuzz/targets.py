"""What must hold for any bytes at all. A full parse is the oracle, and StewardError the only allowed failure."""

import contextlib
import json
from unittest import mock

import jsonschema

from cmp.documents import document as documents
from cmp.documents import loader, patches
from cmp.documents.changes import Change, to_patch
from cmp.documents.reader import read_documents
from cmp.documents.splice import apply_patch
from cmp.documents.writer import write_documents
from cmp.errors import StewardError
from cmp.ownership.model import App
from cmp.policy.layers import load_policy
from cmp.policy.model import Policy
from cmp.policy.schema import load_schema
from cmp.rewrite.pipeline import rewrite

# Short inputs would otherwise never take the fast path.
fast_path_for_all = mock.patch.object(documents, "_SMALL", 0)


def same(left, right):
    assert json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def read(data):
    with contextlib.suppress(StewardError):
        return read_documents(data, "fuzz", strict=True)
    return []


@fast_path_for_all
def splitter(data):
    found = read(data)
    for document in found:
        whole = document.parse()
        same([document.kind, document.metadata], [whole["kind"], whole["metadata"] if document.metadata else {}])
        spec = whole.get("spec")
        same(document.get("spec", "names"), spec.get("names") if isinstance(spec, dict) else None)
    if found:
        again = read_documents(write_documents(found), "again")
        same([each.parse() for each in again], [each.parse() for each in found])


@fast_path_for_all
def splicer(data):
    for document in read(data):
        if not document.name:
            continue
        expected = document.parse()
        change = Change(document, "", {"a": None, "new/key": "-1"}, ("Prune=false",))
        patch = to_patch(change, document.metadata)
        if isinstance(expected.get("spec"), dict) and "scope" in expected["spec"]:
            patch.append({"op": "remove", "path": "/spec/scope"})
        for operation in patch:
            expected = patches.patched(expected, operation)
        for fast in (True, False):
            [edited] = read_documents(write_documents([apply_patch(document, patch, fast=fast)]), "edited")
            same(edited.parse(), expected)


def rewriter(data):
    with contextlib.suppress(StewardError):
        rewrite(read(data), Policy(), App("shop", "shop"))


def policy(data):
    text = data.decode(errors="replace")
    try:
        loaded = load_policy(None, None, inline=text)
        loaded.settings_for("shop")
        loaded.owner_of_crd("widgets.example.com")
    except StewardError:
        return
    if loaded.given:
        jsonschema.validate(loader.load_one(text.encode(), ""), load_schema())


TARGETS = {target.__name__: target for target in (splitter, splicer, rewriter, policy)}
