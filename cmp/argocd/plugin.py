"""The plugin's own name, labels and annotations, and the names of the objects that it adds."""

import re

from cmp.kube.resource import Resource

PLUGIN_NAME = "crd-steward"
OWNER = "crd-steward/owner"
WAITS_FOR = "crd-steward/waits-for"
BUNDLE_LABEL = "crd-steward/bundle"
MANAGED_BY = "app.kubernetes.io/managed-by"

# The limit of a label's value, which a Job's name becomes, and of a container's name.
LONGEST_LABEL = 63
# Our install has the ConfigMap `crd-steward-NAME` for each of these.
_INSTALLED = ("plugin", "policy", "settings", "sidecar")


def is_ours(resource: Resource) -> bool:
    """Whether the plugin added the object."""
    return "labels" in resource.metadata and resource.labels.get(MANAGED_BY) == PLUGIN_NAME and not resource.is_crd


def object_name(*parts: str) -> str:
    """Join `parts` into a DNS label. One that is cut short ends in a digest, so that different names stay different."""
    whole = "-".join(filter(None, parts))
    name = re.sub(r"[^a-z0-9]+", "-", whole.lower()).strip("-")
    if len(name) <= LONGEST_LABEL:
        return name
    import zlib

    return f"{name[: LONGEST_LABEL - 9].rstrip('-')}-{zlib.crc32(whole.encode(errors='replace')):08x}"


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
