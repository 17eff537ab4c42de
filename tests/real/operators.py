"""Real operators, each with resources of its own that fail a native first sync.

They are other people's work, so they stay in the folder that CMP_REAL_OPERATORS names. There, NAME/manifests.yaml is
the rendered release, and NAME/*.tar are its images, for a cluster that cannot pull them.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.harness import manifests
from tests.harness.parts import object_schema, resource, text_fields

SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"


@dataclass(frozen=True)
class Operator:
    """Without `native_options`, native Argo CD would fail however often it retried."""

    name: str
    namespace: str
    resources: tuple[dict, ...] = ()
    native_options: tuple[str, ...] = ()

    def load(self, cluster) -> str:
        """Load its images, and return its manifests with `resources`."""
        return manifests.join(self.release(cluster), manifests.dump(list(self.resources)))

    def release(self, cluster) -> str:
        """Load its images, and return its manifests."""
        folder = Path(os.environ.get("CMP_REAL_OPERATORS", os.devnull), self.name)
        if not (folder / "manifests.yaml").exists():
            pytest.skip(f"{self.name}/manifests.yaml is not in the folder that CMP_REAL_OPERATORS names")
        for archive in folder.glob("*.tar"):
            cluster.load(archive)
        return (folder / "manifests.yaml").read_text()


_ISSUER = resource("cert-manager.io/v1", "ClusterIssuer", "self-signed", spec={"selfSigned": {}})
_POOL = resource("metallb.io/v1beta1", "IPAddressPool", "public", spec={"addresses": ["192.0.2.0/28"]})
_NIGHTLY = {"schedule": "0 0 0 * * *", "suspend": True, "cluster": {"name": "orders"}}
_BACKUP = resource("postgresql.cnpg.io/v1", "ScheduledBackup", "nightly", spec=_NIGHTLY)
_REGO = 'package owned\nviolation[{"msg": "no owner"}] { not input.review.object.metadata.labels.owner }'
_OWNED = {
    "crd": {"spec": {"names": {"kind": "Owned"}}},
    "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": _REGO}],
}
_TEMPLATE = resource("templates.gatekeeper.sh/v1", "ConstraintTemplate", "owned", spec=_OWNED)
_CLAIMS = {"match": {"kinds": [{"apiGroups": [""], "kinds": ["PersistentVolumeClaim"]}]}}
_CONSTRAINT = resource("constraints.gatekeeper.sh/v1beta1", "Owned", "claims", spec=_CLAIMS)
_SCHEMA = {"openAPIV3Schema": object_schema(spec=text_fields("size"))}
_DATABASES = {
    "group": "example.org",
    "scope": "Namespaced",
    "names": {"kind": "Database", "plural": "databases"},
    "versions": [{"name": "v1", "served": True, "referenceable": True, "schema": _SCHEMA}],
}
_DEFINITION = resource(
    "apiextensions.crossplane.io/v2", "CompositeResourceDefinition", "databases.example.org", spec=_DATABASES
)
_COMPOSITE = resource("example.org/v1", "Database", "orders", spec={"size": "small"})

CERT_MANAGER = Operator("cert-manager", "cert-manager", (_ISSUER,))
METALLB = Operator("metallb", "metallb-system", (_POOL,))
CLOUDNATIVE_PG = Operator("cloudnative-pg", "cnpg-system", (_BACKUP,), ("ServerSideApply=true",))
EXTERNAL_SECRETS = Operator("external-secrets", "external-secrets")
CROSSPLANE = Operator("crossplane", "crossplane-system", native_options=(SKIP_DRY_RUN,))
OPERATORS = (
    CERT_MANAGER,
    METALLB,
    Operator("calico", "tigera-operator", native_options=(SKIP_DRY_RUN,)),
    CLOUDNATIVE_PG,
    Operator("gatekeeper", "gatekeeper-system", (_TEMPLATE, _CONSTRAINT), (SKIP_DRY_RUN,)),
    replace(CROSSPLANE, resources=(_DEFINITION, _COMPOSITE)),
)
