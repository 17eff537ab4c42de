"""Makes the content of each file of a bundle.

Every object goes into `crds/`. Helm copies that folder as it is, so a `{{` in a description is safe, and never deletes
what it installed from there. The same folder is what `kubectl apply` takes, so there is one copy of each file.
`--check` compares bytes, so any new wording in these files would fail users' CI after an upgrade.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL, MANAGED_BY, OWNER
from cmp.argocd.tracking import INSTANCE_LABELS, TRACKING_ID
from cmp.commands.bundle import record
from cmp.commands.bundle.record import BundleOptions, BundleRecord, BundleSource
from cmp.digest import sha256
from cmp.kube.crd import conversion_client
from cmp.kube.fields import mapping, string
from cmp.kube.resource import CRD, Resource, ResourceKey
from cmp.output.escape import markdown_code, markdown_text
from cmp.output.markdown import markdown_table
from cmp.rewrite.ownership import PROTECTION, drift_fixes
from cmp.yamltext.emitter import block_scalar, dump
from cmp.yamltext.patches import Operation, pointer

CHART = "Chart.yaml"
POLICY = "policy.yaml"
README = "README.md"

LONGEST_STEM = 200

_GENERATED = "Written by `cmp bundle`. Change the sources and build it again; do not edit."
SOURCE_ANNOTATION = "crd-steward/source"

# What ties an object to the release that it came from, or would have a deployer delete or skip it.
_RELEASE_LABELS = (*INSTANCE_LABELS, MANAGED_BY)
_RELEASE_ANNOTATIONS = (
    sync.HELM_HOOK,
    sync.HELM_HOOK_DELETE_POLICY,
    sync.HELM_HOOK_WEIGHT,
    sync.HOOK,
    sync.HOOK_DELETE_POLICY,
    OWNER,
    sync.SYNC_WAVE,
    TRACKING_ID,
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
)


def file_for(key: ResourceKey) -> str:
    """The path of an object's file. A name that is too long or unsafe is cleaned up, and ends in a hash."""
    wanted = key.name if key[:2] == CRD else f"{key.kind.lower()}_{key.name}"
    stem = re.sub(r"[^a-z0-9._-]+", "-", wanted.lower()).lstrip("._-")[:LONGEST_STEM]
    if stem != wanted or not stem:
        stem = f"{stem}-{sha256(wanted.encode())[:8]}".lstrip("-")
    return f"{record.OBJECTS}/{stem}.yaml"


def apply_command(options: BundleOptions, directory: str) -> list[str]:
    flags = ["--server-side", "--force-conflicts", f"--field-manager={options.name}"]
    return ["kubectl", "apply", *flags, "-f", directory]


def conversion_target(crd: Resource) -> str:
    """Where the CRD's conversion webhook is served, such as "Service ns/name", or "" if it has none."""
    if not (client := conversion_client(crd)):
        return ""
    service = mapping(client, "service")
    return f"Service {string(service, 'namespace')}/{string(service, 'name')}" if service else "a URL"


def owner_rule(options: BundleOptions, crds: Sequence[str], indent: str) -> list[str]:
    """The policy rule that gives these CRDs to the bundle, as the lines of one list item."""
    lines = ["- crds:", *(f"    - {block_scalar(name)}" for name in crds)]
    if options.deployed_by:
        lines += ["  app:", *(f"    - {block_scalar(app)}" for app in options.deployed_by)]
    else:
        lines.append(f"  external: {block_scalar(options.name)}")
    return [indent + line for line in lines]


def supporting_files(bundle: BundleRecord, webhooks: Mapping[str, str]) -> dict[str, bytes]:
    """The files other than the objects. `webhooks` holds each CRD's `conversion_target`."""
    return {
        CHART: _chart(bundle),
        POLICY: _policy(bundle).encode(),
        README: _readme(bundle, webhooks).encode(),
        record.FILE: json.dumps(bundle.to_json(), indent=2).encode() + b"\n",
    }


def _chart(options: BundleOptions) -> bytes:
    chart = {
        "apiVersion": "v2",
        "name": options.name,
        "description": "The CRDs that are applied before everything else",
        "type": "application",
        "version": options.version,
    }
    return f"# {_GENERATED}\n".encode() + dump(chart)


def _policy(bundle: BundleRecord) -> str:
    lines = [
        f"# {_GENERATED}",
        "# This makes the bundle the only owner of its CRDs. `cmp bundle --update-policy` merges it into .cmp.yaml.",
        "version: 1",
        "strip: skip",
        "owners:",
        *owner_rule(bundle, bundle.crds, "  "),
    ]
    return "\n".join(lines) + "\n"


def _readme(bundle: BundleRecord, webhooks: Mapping[str, str]) -> str:
    rows = [
        (
            markdown_code(entry.file, in_table=True),
            markdown_text(str(entry.source)),
            markdown_text(webhooks.get(entry.name, "")),
        )
        for entry in bundle.entries
    ]
    parts = [
        f"# {bundle.name}",
        _GENERATED,
        "Apply it before everything else:",
        f"```sh\n{' '.join(apply_command(bundle, record.OBJECTS))}\n```",
        "Only ever move forward: applying an older bundle removes fields from the schemas, and then from the objects.",
        markdown_table(("File", "Source", "Conversion webhook"), rows).rstrip("\n"),
    ]
    return "\n\n".join(parts) + "\n"


def bundled_text(resource: Resource, options: BundleOptions, source: BundleSource) -> bytes:
    """An app's object as the bundle's file: with the bundle's metadata, and without causes of drift.

    It opens with a separator, because `helm show crds` joins files without one.
    """
    resource = resource.with_text(resource.text.replace(b"\r\n", b"\n"))
    annotations = {SOURCE_ANNOTATION: str(source)}
    if resource.is_crd:
        resource = resource.patched(drift_fixes(resource))
        own = string(resource.annotations, sync.SYNC_OPTIONS)
        server_side = () if "ServerSideApply=false" in sync.sync_options(resource) else (sync.SERVER_SIDE_APPLY,)
        sync_options = sync.merge_sync_options(own, *server_side, *PROTECTION)
        annotations |= {sync.SYNC_OPTIONS: sync_options, sync.HELM_RESOURCE_POLICY: "keep"}
        if not options.deployed_by:
            annotations[OWNER] = options.name
    patch = [
        *_metadata_patch(resource, "labels", {BUNDLE_LABEL: options.name}, _RELEASE_LABELS),
        *_metadata_patch(resource, "annotations", annotations, _RELEASE_ANNOTATIONS),
    ]
    if "namespace" in resource.metadata:
        patch.append({"op": "remove", "path": "/metadata/namespace"})
    text = resource.patched(patch).text
    return b"---\n" + text + (b"" if text.endswith(b"\n") else b"\n")


def _metadata_patch(
    resource: Resource, field: str, wanted: dict[str, str], unwanted: tuple[str, ...]
) -> Iterator[Operation]:
    present: Any = resource.metadata.get(field)
    if not present or not isinstance(present, dict):
        yield {"op": "add", "path": pointer("metadata", field), "value": wanted}
        return
    for name, value in wanted.items():
        if present.get(name) != value:
            yield {"op": "add", "path": pointer("metadata", field, name), "value": value}
    for name in unwanted:
        if name in present and name not in wanted:
            yield {"op": "remove", "path": pointer("metadata", field, name)}
