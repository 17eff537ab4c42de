"""Where the fuzzer starts."""

import yaml

from tests.cold import made_up
from tests.harness import manifests

MANIFESTS = [
    b"apiVersion: v1\nkind: A\nmetadata:\n  name: a\n  annotations:\n    a: 'b'\nspec:\n  scope: x\n  names:\n  - k\n",
    b'---\n# c\nkind: "A"\nspec:\n  names: |\n    t\n  scope: [1]\napiVersion: v1\nmetadata: {name: a}\n...\n---\n',
    b"apiVersion: v1\r\nkind: A\r\nb: &b {a: b}\r\nmetadata:\r\n  name: a\r\n  annotations: *b\r\n  <<: *b\r\n",
    b'{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}]}',
]
POLICY = b"""\
version: 1
owners: [{crds: ["*.example.com"], app: [a, b]}, {namespaces: [n], external: x}]
strip: skip
rules: {no-gate: off}
waivers: [{rule: no-gate, reason: r}]
releases: [{name: a, chart: ./a}]
apps:
  shop:
    order: {main: [A/b], installs: [{by: A/b, crds: [a.b.c]}]}
    gate: {timeout: 5}
    crdSources: [{path: a}]
    patches: [{target: {kind: A}, patch: [{op: add, path: /a, value: 1}]}]
"""
RELEASES = [
    yaml.safe_dump_all(manifests.load(release().text)).encode()
    for release in (
        made_up.network_operator,
        made_up.certificate_chain,
        made_up.conversion_and_claim,
        made_up.policy_operator,
    )
]

SEEDS = {"splitter": MANIFESTS, "splicer": MANIFESTS, "rewriter": RELEASES, "policy": [POLICY]}
