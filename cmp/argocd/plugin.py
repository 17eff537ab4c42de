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
