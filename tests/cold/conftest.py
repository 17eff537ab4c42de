import pytest

from tests.harness.argocd import ArgoCD


@pytest.fixture
def argo_with(cluster, sidecar):
    """An Argo CD with the plugin, on an empty cluster, given its tracking method."""
    return lambda tracking: ArgoCD(cluster, sidecar, tracking)


@pytest.fixture
def argo(argo_with):
    return argo_with("annotation")
