# Publishes the image and the chart to ghcr.io, and the wheel as a GitHub release. Sigstore signs them all,
# with this workflow as the identity.
# actionlint accepts this workflow, but it has never run.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: azure/setup-helm@v4
      - id: names
        name: Check that the tag, the package and the chart have one version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "__version__ = \"$version\"" cmp/__init__.py
          grep -Fx "version: $version" charts/crd-steward/Chart.yaml
          grep -Fx "appVersion: $version" charts/crd-steward/Chart.yaml
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"
      - name: Build the wheel, and run it
        run: |
          pipx run build
          pip install dist/*.whl
          crd-steward --version
      - name: Package the chart and deploy/, with the published image
        env:
          REGISTRY: ${{ steps.names.outputs.registry }}
        run: |
          grep -rl registry.example.com/crd-steward charts deploy |
            xargs sed -i "s|registry.example.com/crd-steward|$REGISTRY/crd-steward|"
          helm lint --strict charts/crd-steward
          helm package charts/crd-steward --destination dist
          tar -czf dist/deploy.tar.gz deploy
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  image:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: sigstore/cosign-installer@v3
      # It is the proxy and the controller for any Argo CD. As the plugin, it renders as this release does.
      - id: push
        uses: docker/build-push-action@v6
        with:
          context: .
          build-args: ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.6.7
          platforms: linux/amd64,linux/arm64
          tags: ${{ needs.build.outputs.registry }}/crd-steward:${{ needs.build.outputs.version }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          provenance: true
          sbom: true
          push: true
      - name: Sign the image
        env:
          IMAGE: ${{ needs.build.outputs.registry }}/crd-steward@${{ steps.push.outputs.digest }}
        run: cosign sign --yes "$IMAGE"

  # Last, so that nothing names an image that is not there.
  publish:
    needs: [build, image]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ needs.build.outputs.registry }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: azure/setup-helm@v4
      - uses: sigstore/cosign-installer@v3
      - name: Push the chart, and sign it
        shell: bash
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          cosign login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          digest=$(helm push dist/crd-steward-*.tgz "oci://$REGISTRY/charts" 2>&1 | sed -n 's/^Digest: //p')
          cosign sign --yes "$REGISTRY/charts/crd-steward@$digest"
      - name: Sign the files
        run: |
          for file in dist/*; do
            cosign sign-blob --yes --bundle "$file.sigstore.json" "$file"
          done
      - name: Create the release
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
