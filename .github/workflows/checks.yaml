# The linters and the quick tests. actionlint accepts this workflow, but it has never run.
name: Checks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # scripts/setup takes Helm, Kustomize and actionlint from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/lint
      - run: scripts/test
