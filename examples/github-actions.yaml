# Copy to .github/workflows/. Set the repository variable CRD_STEWARD_GIT to crd-steward's Git URL, with @COMMIT.
name: CRD ownership
on: pull_request
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest  # has helm and kustomize; install Argo CD's versions if your charts depend on them
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # --base needs the history
      - uses: actions/cache@v4
        with:
          path: ~/.cache/crd-steward
          key: crd-steward-${{ github.sha }}
          restore-keys: crd-steward-
      - run: pipx install "git+$SOURCE"
        env:
          SOURCE: ${{ vars.CRD_STEWARD_GIT }}
      - run: crd-steward audit --base "origin/$GITHUB_BASE_REF" --check --format markdown >> "$GITHUB_STEP_SUMMARY"
