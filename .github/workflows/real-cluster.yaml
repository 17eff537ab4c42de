# The short set of tests/real, on kind. actionlint accepts this workflow, but it has never run.
name: Real cluster
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Only to fetch Argo CD's manifests, which are in its Go module. kind pulls its image.
      - uses: actions/setup-go@v5
        with:
          go-version-file: tests/driver/go.mod
          cache: false
      # scripts/setup takes Helm and kubectl from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - uses: helm/kind-action@v1
        with:
          cluster_name: crd-steward
      - run: scripts/test --all tests/real --numprocesses=0
        env:
          CMP_REAL_CLUSTER: kind:crd-steward
          CMP_REQUIRE_TOOLS: "1"
