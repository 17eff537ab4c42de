# The proxy and the plugin, as sidecars of Argo CD's repo server, and the controller.
# docs/install.md shows how to build it.

# Any Debian image with Python 3.11 or later and its venv module.
ARG PYTHON_IMAGE=python:3.13-slim
# The plugin and the audit need the Helm and Kustomize of the image that your repo server runs, as another release's
# can render differently. The proxy needs neither, and by default this image has neither.
ARG ARGOCD_IMAGE=${PYTHON_IMAGE}

FROM ${ARGOCD_IMAGE} AS argocd

# COPY cannot take a file that may be absent.
FROM ${PYTHON_IMAGE} AS renderers
ARG PYTHON_IMAGE
ARG ARGOCD_IMAGE
COPY --from=argocd /usr/local/bin/ /argocd/
RUN mkdir /renderers \
    && if [ "$ARGOCD_IMAGE" != "$PYTHON_IMAGE" ]; then cp /argocd/helm /argocd/kustomize /renderers/; fi

FROM ${PYTHON_IMAGE} AS build
WORKDIR /src
COPY requirements.lock ./
# Each render starts a new interpreter that cannot write bytecode. Hash-based bytecode survives changed file times.
RUN python3 -m venv /opt/crd-steward \
    && /opt/crd-steward/bin/pip install --no-cache-dir --no-compile --only-binary :all: --require-hashes \
        -r requirements.lock \
    && python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash /opt/crd-steward/lib
COPY pyproject.toml README.md LICENSE ./
COPY cmp cmp
RUN /opt/crd-steward/bin/pip install --no-cache-dir --no-compile --no-deps . \
    && /opt/crd-steward/bin/pip check \
    && /opt/crd-steward/bin/pip uninstall --yes pip setuptools \
    && python3 -m compileall -q -f --invalidation-mode unchecked-hash /opt/crd-steward/lib/*/site-packages/cmp

FROM ${PYTHON_IMAGE}
LABEL org.opencontainers.image.title="crd-steward" \
      org.opencontainers.image.description="Argo CD sidecar that orders operators and gives every CRD one owner" \
      org.opencontainers.image.licenses="Apache-2.0"

# Debian drops superseded package versions, so pinning git would break the build at its next security fix.
# The official Python images come without bytecode for the standard library.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -x '/(tests?|site-packages)/' \
        "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && useradd --system --uid 999 --gid 0 --no-create-home --home-dir /home/argocd argocd \
    && ln -s /opt/crd-steward/bin/crd-steward /opt/crd-steward/bin/cmp /usr/local/bin/

COPY --from=renderers /renderers/ /usr/local/bin/
COPY --from=build /opt/crd-steward /opt/crd-steward
COPY plugin.yaml /home/argocd/cmp-server/config/plugin.yaml

# /tmp is the only path that either sidecar writes to.
ENV HOME=/tmp
WORKDIR /home/argocd
USER 999
# The plugin's sidecar replaces this with /var/run/argocd/argocd-cmp-server, which Argo CD's init container provides.
ENTRYPOINT ["crd-steward"]
CMD ["--help"]
