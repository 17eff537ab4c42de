- id: crd-steward-audit
  name: Every CRD has one owner
  description: Renders every Argo CD app and fails on a conflict, or when OWNERSHIP.md is out of date.
  entry: crd-steward audit
  args: [--check]
  language: python
  files: \.(ya?ml|json|tpl|lock|jsonnet|libsonnet)$|^OWNERSHIP\.md$
  pass_filenames: false
- id: crd-steward-update
  name: The policy and the ownership files are up to date
  description: Updates .cmp.yaml, OWNERSHIP.md and ownership.json, and fails on an error that is left.
  entry: crd-steward update
  language: python
  files: \.(ya?ml|json|tpl|lock|jsonnet|libsonnet)$|^OWNERSHIP\.md$
  pass_filenames: false
- id: crd-steward-lint
  name: CRDs follow the API conventions
  description: Set `files` to the folder of your CRDs.
  entry: crd-steward lint
  language: python
  files: (^|/)crds?/.*\.ya?ml$
