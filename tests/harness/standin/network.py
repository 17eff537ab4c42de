"""Makes a Service answer while it selects a ready pod. Load balancers and Ingresses never get an address."""

import base64
import contextlib
import socket

from tests.harness.api import Api
from tests.harness.manifests import dig
from tests.harness.standin.listener import Listener
from tests.harness.standin.pod import Pod
from tests.harness.tools import unavailable

# Reserved for documentation and never dialled: the API server checks that an endpoint exists, then uses the ClusterIP.
POD_ADDRESS = "192.0.2.1"


def require_low_ports() -> None:
    """For tests of real releases, whose webhooks are on port 443."""
    try:
        socket.create_server(("127.96.0.1", 443), reuse_port=True).close()
    except PermissionError:
        unavailable("this user cannot listen on port 443 (see docs/testing.md)")


class Network:
    def __init__(self, api: Api):
        self.reviewed: list[str] = []
        self._api = api
        self._listeners: dict[tuple[str, int], Listener] = {}

    def route(self, ready: list[Pod]) -> None:
        wanted = set()
        for service in self._api.list("v1", "Service"):
            pod = next((pod for pod in ready if pod.selected_by(service)), None)
            address = service["spec"].get("clusterIP", "")
            if pod is None or not address.startswith("127."):
                continue
            for port in {(address, entry["port"]) for entry in service["spec"]["ports"]}:
                wanted.add(port)
                if port not in self._listeners:
                    # As any user but root, or with a local server on that port, the Service stays silent.
                    with contextlib.suppress(OSError):
                        self._listeners[port] = Listener(port, self._certificate(pod, service), self.reviewed)
                        self._publish_endpoints(service)
        for port in self._listeners.keys() - wanted:
            self._listeners.pop(port).close()

    def answers(self, service: dict) -> bool:
        """`service` is as a webhook names it."""
        live = self._api.get("v1", "Service", service["name"], service["namespace"])
        return (dig(live, "spec", "clusterIP"), service["port"]) in self._listeners

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()

    def _certificate(self, pod: Pod, service: dict) -> bytes:
        """The one that the chart supplies in a Secret, or else one from the stand-in's authority."""
        for name in pod.needs("Secret"):
            data = dig(self._api.get("v1", "Secret", name, pod.namespace), "data", default={})
            if data.get("tls.crt") and data.get("tls.key"):
                return b"\n".join(base64.b64decode(data[key]) for key in ("tls.crt", "tls.key"))
        return pod.authority.issue(f"{service['metadata']['name']}.{pod.namespace}.svc")

    def _publish_endpoints(self, service: dict) -> None:
        name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
        self._api.apply(
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": name, "namespace": namespace, "labels": {"kubernetes.io/service-name": name}},
                "addressType": "IPv4",
                "endpoints": [{"addresses": [POD_ADDRESS], "conditions": {"ready": True}}],
                "ports": [{"name": port.get("name", ""), "port": port["port"]} for port in service["spec"]["ports"]],
            }
        )
