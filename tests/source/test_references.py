"""What a kustomization refers to. The render, the audit and the review all read it this way."""

from cmp.source.kustomize.references import read_references

KUSTOMIZATION = b"""\
Resources: [../base]
components: [../tls]
transformers: [labels.yaml]
patches: [{path: size.yaml}, {patch: "- op: remove\\n  path: /spec"}]
patchesStrategicMerge: [old.yaml]
configMapGenerator: [{name: apps, files: [key=app.yaml], options: {labels: {path: no-file}}}]
helmCharts: [{name: web, valuesFile: a.yaml, additionalValuesFiles: [b.yaml], valuesInline: {path: no-file}}]
"""


def test_each_reference_has_its_role_and_data_is_none():
    assert read_references(KUSTOMIZATION) == [
        *[("base", "../base"), ("base", "../tls"), ("plugin", "labels.yaml")],
        *[("patch", "size.yaml"), ("patch", "old.yaml")],
        *[("file", "app.yaml"), ("file", "a.yaml"), ("file", "b.yaml")],
    ]


def test_a_file_that_is_no_kustomization_has_none():
    assert [read_references(text) for text in (b"", b"- a", b"resources: [")] == [[], [], []]
