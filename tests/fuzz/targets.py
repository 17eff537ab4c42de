"""What must hold for any bytes at all. A full parse is the oracle, and StewardError the only allowed failure."""

import contextlib
import json
from unittest import mock

import jsonschema

from cmp.argocd.tracking import AppRef
from cmp.errors import StewardError
from cmp.kube import resource
from cmp.kube.manifests import read_manifests, write_manifests
from cmp.policy.layers import load_policy
from cmp.policy.model import Policy
from cmp.policy.schema import load_schema
from cmp.rewrite.draft import Change, to_patch
from cmp.rewrite.pipeline import rewrite
from cmp.yamltext import loader, patches
from cmp.yamltext.splice import patch_text

# Short inputs would otherwise never take the fast path.
fast_path_for_all = mock.patch.object(resource, "_SMALL", 0)


def same(left, right):
    assert json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def read(data):
    with contextlib.suppress(StewardError):
        return read_manifests(data, "fuzz", strict=True)
    return []


@fast_path_for_all
def splitter(data):
    found = read(data)
    for document in found:
        whole = document.load()
        same([document.kind, document.metadata], [whole["kind"], whole["metadata"] if document.metadata else {}])
        spec = whole.get("spec")
        same(document.get("spec", "names"), spec.get("names") if isinstance(spec, dict) else None)
    if found:
        again = read_manifests(write_manifests(found), "again")
        same([each.load() for each in again], [each.load() for each in found])


@fast_path_for_all
def splicer(data):
    for document in read(data):
        if not document.name:
            continue
        expected = document.load()
        change = Change(document, "", {"a": None, "new/key": "-1"}, ("Prune=false",))
        patch = to_patch(change, document.metadata)
        if isinstance(expected.get("spec"), dict) and "scope" in expected["spec"]:
            patch.append({"op": "remove", "path": "/spec/scope"})
        for operation in patch:
            expected = patches.patched(expected, operation)
        for patched in (document.patched(patch), document.with_text(patch_text(document.text, patch, fast=False))):
            [edited] = read_manifests(write_manifests([patched]), "edited")
            same(edited.load(), expected)


def rewriter(data):
    with contextlib.suppress(StewardError):
        rewrite(read(data), Policy(), AppRef("shop"), "shop")


def policy(data):
    text = data.decode(errors="replace")
    try:
        loaded = load_policy(None, None, inline=text)
        loaded.settings_for(AppRef("shop"))
        loaded.owner_of_crd("widgets.example.com")
    except StewardError:
        return
    if loaded.given:
        jsonschema.validate(loader.load_one(text.encode(), ""), load_schema())


TARGETS = {target.__name__: target for target in (splitter, splicer, rewriter, policy)}
