"""The plugin's own name, labels and annotations, and the names of the objects that it adds."""

import re

from cmp.kube.resource import Resource

PLUGIN_NAME = "crd-steward"
OWNER = "crd-steward/owner"
BUNDLE_LABEL = "crd-steward/bundle"
MANAGED_BY = "app.kubernetes.io/managed-by"
COMPONENT = "app.kubernetes.io/component"
GATE_HEALTH_KEY = "resource.customizations.health.ConfigMap"
GATE, GUARD = "gate", "guard"
# On a rendered CRD: the guard lets it through, whatever is lost.
ALLOW_LOSS = "crd-steward/allow-loss"
# On a live child Application or AppProject: the sync wave that the controller gave it, so that it is deleted later.
DELETION_WAVE = "crd-steward/deletion-wave"

# On an object that Argo CD waits for because of the rewrite: its author's wave, and the seconds with no progress after
# which the controller ends that wait. If the author waits for it too, the wave with which that wait begins.
WRITTEN_WAVE = "crd-steward/written-wave"
WAIT_TIMEOUT = "crd-steward/wait-timeout"
AWAITED_WITH_WAVE = "crd-steward/awaited-with-wave"
# On a gate in one source of several: how many of that source's objects the rewrite has put in later waves.
OBJECTS_AFTER = "crd-steward/objects-after"

# The limit of a label's value.
LONGEST_LABEL = 63
# Our install has the ConfigMap `crd-steward-NAME` for each of these.
_INSTALLED = ("extension", "plugin", "policy", "settings", "sidecar")


def is_ours(resource: Resource) -> bool:
    """Whether the plugin added the object."""
    return "labels" in resource.metadata and resource.labels.get(MANAGED_BY) == PLUGIN_NAME and not resource.is_crd


def is_gate(resource: Resource) -> bool:
    """Whether it is a ConfigMap that holds a sync until the controller opens it. The guard is one such."""
    return is_ours(resource) and resource.kind == "ConfigMap" and resource.labels.get(COMPONENT) in (GATE, GUARD)


def is_guard(resource: Resource) -> bool:
    return is_gate(resource) and resource.labels.get(COMPONENT) == GUARD


def report_name(instance: str, suffix: str = "") -> str:
    """Name the report of an app, or of the source of it that has `suffix`.

    That is `crd-steward-APP` unless another app, or our own install, could have that name too. A digest then follows a
    dot, which no plain name has.

    >>> report_name("shop"), report_name("team_shop"), report_name("policy")
    ('crd-steward-shop', 'crd-steward-team-shop.e5a34b47', 'crd-steward-policy.01bd72f6')
    """
    words = re.sub(r"[^a-z0-9]+", "-", f"{PLUGIN_NAME}-{instance}-{suffix}".lower())
    name = words[:LONGEST_LABEL].rstrip("-")
    if name == f"{PLUGIN_NAME}-{instance}" and not suffix and instance not in _INSTALLED:
        return name
    import zlib

    return f"{name}.{zlib.crc32(ascii((instance, suffix)).encode()):08x}"
