"""A CRD with the API server's defaults filled in, so that a copy from Git compares equal to the one it became."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from cmp.errors import StewardError
from cmp.kube.crd import conversion_client
from cmp.kube.fields import mapping, strings
from cmp.kube.resource import Resource
from cmp.review.schema import PRESERVE_UNKNOWN, Schema, sequence

_VERSION_NAME = re.compile(r"v([0-9]{1,9})(?:(alpha|beta)([0-9]{1,9}))?")
_STABILITY = {"alpha": 1, "beta": 2, None: 3}


class Version(NamedTuple):
    name: str
    served: bool
    storage: bool
    deprecated: bool
    schema: Schema
    subresources: dict[str, Any]
    selectable_fields: tuple[str, ...]


class Crd(NamedTuple):
    name: str
    group: str
    scope: str
    names: dict[str, Any]
    versions: dict[str, Version]
    conversion: dict[str, Any]
    prunes: bool
    stored_versions: tuple[str, ...] | None
    """What the cluster reports, or None for a CRD that comes from a file."""
    resource: Resource

    @property
    def kind(self) -> str:
        return str(self.names["kind"])

    @property
    def storage(self) -> Version | None:
        return next((version for version in self.versions.values() if version.storage), None)

    @property
    def converts(self) -> bool:
        return bool(self.conversion["strategy"] == "Webhook")

    def serves(self, version: str) -> bool:
        return version in self.versions and self.versions[version].served

    def version_to_read(self, new: "Crd | None" = None) -> str:
        """Choose a served version, or "": one that outlives an upgrade if there is one, and preferably the stored."""
        served = (version for version in self.versions.values() if version.served)
        best = max(served, key=lambda version: (bool(new and new.serves(version.name)), version.storage), default=None)
        return best.name if best else ""


def crds_by_name(resources: Iterable[Resource]) -> dict[str, Resource]:
    """The CRDs among `resources`. Of two copies the later one counts, as when they are applied in turn."""
    return {resource.name: resource for resource in resources if resource.is_crd}


def read_crd(resource: Resource) -> Crd:
    spec = mapping(resource.data.get("spec"))
    # Before apiextensions.k8s.io/v1, the versions could share one schema, and nothing was pruned unless asked.
    legacy = resource.version == "v1beta1"
    entries = spec.get("versions")
    if legacy and not entries and spec.get("version"):
        entries = [{"name": spec["version"], "served": True, "storage": True}]
    if not sequence(entries) or not all(isinstance(mapping(entry).get("name"), str) for entry in sequence(entries)):
        raise StewardError(
            f"{resource.place}: CRD {resource.name} cannot be reviewed: "
            "spec.versions must be a list of versions that each have a name"
        )
    return Crd(
        name=resource.name,
        group=str(spec.get("group") or ""),
        scope=str(spec.get("scope") or "Namespaced"),
        names=_names(mapping(spec, "names")),
        versions={entry["name"]: _version(entry, spec if legacy else {}) for entry in sequence(entries)},
        conversion=_conversion(resource),
        prunes=not spec.get("preserveUnknownFields", legacy),
        stored_versions=tuple(strings(mapping(resource.data.get("status")).get("storedVersions"))) or None,
        resource=resource,
    )


def age(version: str) -> tuple[int, int, int]:
    """A key that sorts versions as a project publishes them: v1alpha1, v1beta1, v1, v2beta1, v2."""
    match = _VERSION_NAME.fullmatch(version)
    return (int(match[1]), _STABILITY[match[2]], int(match[3] or 0)) if match else (0, 0, 0)


def _names(given: dict[str, Any]) -> dict[str, Any]:
    kind = str(given.get("kind") or "")
    return {
        "kind": kind,
        "plural": given.get("plural") or "",
        "singular": given.get("singular") or kind.lower(),
        "listKind": given.get("listKind") or f"{kind}List",
        "shortNames": sorted(strings(given, "shortNames")),
        "categories": sorted(strings(given, "categories")),
    }


def _version(entry: dict[str, Any], shared: dict[str, Any]) -> Version:
    schema = mapping(mapping(entry.get("schema") or shared.get("validation")).get("openAPIV3Schema"))
    subresources = mapping(entry.get("subresources") or shared.get("subresources"))
    return Version(
        name=entry["name"],
        served=entry.get("served") is True,
        storage=entry.get("storage") is True,
        deprecated=entry.get("deprecated") is True,
        schema=schema or {"type": "object", PRESERVE_UNKNOWN: True},
        subresources={name: value for name, value in subresources.items() if value is not None},
        selectable_fields=tuple(str(mapping(item).get("jsonPath")) for item in sequence(entry.get("selectableFields"))),
    )


def _conversion(crd: Resource) -> dict[str, Any]:
    """The conversion settings, without the CA bundle, which a controller fills in and rotates."""
    given = mapping(crd.data, "spec", "conversion")
    if given.get("strategy") != "Webhook":
        return {"strategy": "None"}
    webhook = mapping(given, "webhook") or given
    client = conversion_client(crd)
    service = mapping(client, "service")
    address = (
        f"{service.get('namespace')}/{service.get('name')}:{service.get('port') or 443}{service.get('path') or ''}"
    )
    return {
        "strategy": "Webhook",
        "webhook": client.get("url") or address,
        "conversionReviewVersions": strings(webhook, "conversionReviewVersions"),
    }
