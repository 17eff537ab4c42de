"""Fields of a CRD that the API server or a controller undoes, which leaves an app out of sync for ever."""

from cmp.documents.crds import conversion_client, is_certificate
from cmp.documents.document import Document
from cmp.documents.patches import Operation


def drift_fixes(crd: Document) -> list[Operation]:
    paths = [f"/metadata/{name}" for name in ("labels", "annotations") if crd.metadata.get(name, True) in ({}, None)]
    # In v1beta1 the default was true, so there false means something.
    if crd.version == "v1" and crd.get("spec", "preserveUnknownFields") is False:
        paths.append("/spec/preserveUnknownFields")
    client = conversion_client(crd)
    if "caBundle" in client and not is_certificate(client["caBundle"]):
        paths.append("/spec/conversion/webhook/clientConfig/caBundle")
    return [{"op": "remove", "path": path} for path in paths]
