"""Scalars that YAML libraries disagree on reach the API server as they do without the plugin."""

from tests.harness.api import CRD
from tests.harness.argocd import App, ArgoCD
from tests.harness.cluster import Cluster
from tests.harness.parts import crd
from tests.harness.standin import StandIn

# U+0085 is left out: Argo CD itself turns it into a space in the output of any plugin.
SCALARS = r"""
= y n Y yes No on OFF true ~ null "yes" 'no' "null" "" 0755 0o755 089 0x1F 0b101 1_000 +12 1e3 1.0 1.10 .5 1. 1e-7
12e03 1:30 190:20:30.15 2001-12-14 2001-12-14t21:59:43.10-05:00 9007199254740993 "1e3" "0755" "0o7" "1_000" "=" "y"
"<<" "\u00e9" é 😀 "\t" "a\nb" "\u2028" 'it''s' "#" a#b "*" "-" "@x"
""".split()  # noqa: SIM905
FLOW = "{" + ", ".join(f"k{index}: {scalar}" for index, scalar in enumerate(SCALARS)) + ", on: key, 1: key}"
BLOCK = (
    "".join(f"\n  k{index}: {scalar}" for index, scalar in enumerate(SCALARS)) + "\n  kept: |+\n    text\n\n  k0: again"
)

POLICY = "version: 1\nowners: [{crds: [samples.example.com], external: the test}]\n"
# The plugin edits every one of these. All but the first make it write the document anew.
RENDER = f"""\
apiVersion: example.com/v1
kind: Sample
metadata:
  name: block
spec:{BLOCK}
---
{{apiVersion: example.com/v1, kind: Sample, metadata: {{name: flow}}, spec: {FLOW}}}
---
apiVersion: example.com/v1
kind: Sample
metadata:
  name: anchors
  annotations: &shared {{mode: "0755", answer: "y"}}
spec:
  <<: *shared
  values: &values {FLOW}
  again: *values
---
apiVersion: v1
kind: List
items:
- {{apiVersion: example.com/v1, kind: Sample, metadata: {{name: listed}}, spec: {FLOW}}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {{name: matchers.example.com}}
  spec:
    group: example.com
    scope: Cluster
    names: {{kind: Matcher, plural: matchers}}
    versions:
    - name: v1
      served: yes
      storage: on
      schema:
        openAPIV3Schema:
          type: object
          properties:
            operator: {{type: string, enum: [=, "!=", =~], default: =}}
            mode: {{type: integer, default: 0644}}
"""


def synced(cluster, sidecar, app):
    cluster.api.apply(crd("example.com", "Sample"))
    with StandIn(cluster):
        ArgoCD(cluster, sidecar).sync(app).ok()
    items = [*cluster.api.list("example.com/v1", "Sample"), cluster.api.get(*CRD, "matchers.example.com")]
    return {item["metadata"]["name"]: item for item in items}


def test_values_are_the_same_with_and_without_the_plugin(cluster, sidecar, tmp_path):
    (tmp_path / ".cmp.yaml").write_text(POLICY)
    without = synced(cluster, sidecar, App.of(tmp_path, "samples", RENDER))
    with Cluster() as second:
        rewritten = synced(second, sidecar, App.of(tmp_path, "samples", RENDER, plugin=True))

    assert list(rewritten) == ["anchors", "block", "flow", "listed", "matchers.example.com"]
    for name, item in rewritten.items():
        assert "argocd.argoproj.io/sync-options" in item["metadata"]["annotations"], f"{name} was not edited"
        # As text, because 1 == 1.0 == True in Python.
        assert repr(item["spec"]) == repr(without[name]["spec"])
