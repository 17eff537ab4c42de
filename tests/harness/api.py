"""A small Kubernetes client over plain dictionaries: a test's view of the cluster, apart from the product's client."""

import json
from pathlib import Path

import requests

from tests.harness.manifests import dig
from tests.harness.processes import wait_for

CRD = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")


class ApiError(RuntimeError):
    def __init__(self, status: int, message: str):
        super().__init__(f"{status}: {message}")
        self.status = status


def has_condition(item: dict | None, name: str) -> bool:
    conditions = dig(item, "status", "conditions", default=[])
    return any(entry["type"] == name and entry["status"] == "True" for entry in conditions)


class Api:
    def __init__(self, server: str, token: str, ca_file: Path):
        self.server = server
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.verify = str(ca_file)
        self.session.headers["Authorization"] = f"Bearer {token}"
        self._resources: dict[tuple[str, str], dict] = {}

    def request(self, method: str, path: str, body=None, content_type="application/json", **params) -> dict:
        data = None if body is None else json.dumps(body)
        response = self.session.request(
            method, self.server + path, data=data, params=params, headers={"Content-Type": content_type}, timeout=120
        )
        if not response.ok:
            raise ApiError(response.status_code, response.text)
        return response.json()

    def path(self, api_version: str, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        """Raises a 404 ApiError for a kind that is not served. A named object's namespace defaults to `default`."""
        base = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        if (api_version, kind) not in self._resources:
            for resource in self.request("GET", base)["resources"]:
                if "/" not in resource["name"]:
                    self._resources[api_version, resource["kind"]] = resource
        resource = self._resources.get((api_version, kind))
        if resource is None:
            raise ApiError(404, f"{api_version} has no kind {kind}")
        if resource["namespaced"] and (namespace or name):
            base += f"/namespaces/{namespace or 'default'}"
        return f"{base}/{resource['name']}" + (f"/{name}" if name else "")

    def path_of(self, item: dict) -> str:
        metadata = item["metadata"]
        return self.path(item["apiVersion"], item["kind"], metadata["name"], metadata.get("namespace"))

    def get(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> dict | None:
        """The object, or None when it or its kind does not exist."""
        return self._read(api_version, kind, name, namespace)

    def list(self, api_version: str, kind: str, namespace: str | None = None, **params) -> list[dict]:
        items = dig(self._read(api_version, kind, None, namespace, **params), "items", default=[])
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def apply(self, *items: dict, manager: str = "test") -> dict:
        """Apply on the server side, in order, waiting for each CRD to be served. Returns the last object."""
        for item in items:
            live = self.request(
                "PATCH", self.path_of(item), item, "application/apply-patch+yaml", fieldManager=manager, force="true"
            )
            if (item["apiVersion"], item["kind"]) == CRD:
                self.wait_for_crd(item["metadata"]["name"])
        return live

    def patch(self, item: dict, patch: dict, subresource: str = "", manager: str = "test") -> dict:
        path = self.path_of(item) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, "application/merge-patch+json", fieldManager=manager)

    def delete(self, item: dict) -> None:
        self.request("DELETE", self.path_of(item))

    def crd(self, name: str) -> dict | None:
        return self.get(*CRD, name)

    def wait_for_crd(self, name: str) -> None:
        """Wait until the CRD is Established and in discovery, which follows a moment later."""

        def established():
            crd = self.crd(name)
            return has_condition(crd, "Established") and crd["spec"]

        spec = wait_for(established, f"CRD {name} to be Established", interval=0.05)
        for version in spec["versions"]:
            if version["served"]:
                kind = (f"{spec['group']}/{version['name']}", spec["names"]["kind"])
                wait_for(lambda kind=kind: self.serves(*kind), f"{name} to be in discovery", interval=0.05)

    def namespace(self, name: str) -> dict:
        return self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def serves(self, api_version: str, kind: str) -> bool:
        self._resources.pop((api_version, kind), None)
        try:
            return bool(self.path(api_version, kind))
        except ApiError:
            return False

    def _read(self, api_version, kind, name, namespace, **params) -> dict | None:
        try:
            return self.request("GET", self.path(api_version, kind, name, namespace), **params)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
