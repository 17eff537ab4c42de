- id: crd-steward-audit
  name: Every CRD has one owner
  description: Renders every Argo CD app and fails on a conflict, or when OWNERSHIP.md is out of date.
  entry: crd-steward audit
  args: [--check]
  language: python
  files: \.(ya?ml|json|tpl|lock|jsonnet|libsonnet)$|^OWNERSHIP\.md$
  pass_filenames: false
- id: crd-steward-lint
  name: CRDs follow the API conventions
  description: Set `files` to the folder of your CRDs.
  entry: crd-steward lint
  language: python
  files: (^|/)crds?/.*\.ya?ml$
