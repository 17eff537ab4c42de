"""The release of widget_operator.py. It ships the CRD of Widget, which has a webhook, and creates that of Gadget."""

import base64
import functools
import json
from dataclasses import dataclass
from pathlib import Path

from tests.harness import parts
from tests.harness.parts import NAMESPACE, NUMBER, WRITES_CRDS, crd, object_schema, resource, rule, text_fields
from tests.harness.standin.authority import Authority
from tests.real.install import PYTHON_IMAGE

NEVER = 86400
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


@dataclass(frozen=True)
class Widgets:
    """Releases of different names can share a cluster. The delays count from the pod's start; it is Ready at once."""

    name: str = "shop"
    crd_delay: float = 4
    webhook_delay: float = 10
    gadget_fields: tuple[str, ...] = ("colour",)

    @property
    def group(self) -> str:
        return f"{self.name}.example.com"

    @property
    def run_time_group(self) -> str:
        return f"runtime.{self.group}"

    def widget(self, size: object = 1) -> dict:
        return resource(f"{self.group}/v1", "Widget", "first", spec={"size": size})

    def gadget(self, **spec: str) -> dict:
        return resource(f"{self.run_time_group}/v1", "Gadget", "first", spec=spec or {"colour": "red"})

    def widget_crd(self) -> dict:
        return crd(self.group, "Widget", scope="Namespaced", spec_schema=object_schema(size=NUMBER))

    def with_resources(self) -> list[dict]:
        return [*self.operator(), self.widget(), self.gadget()]

    def operator(self) -> list[dict]:
        gadgets = crd(self.run_time_group, "Gadget", spec_schema=text_fields(*self.gadget_fields))
        delays = {"crdDelay": self.crd_delay, "webhookDelay": self.webhook_delay}
        settings = json.dumps({"crd": gadgets, "webhook": self.name, **delays})
        program = Path(__file__).with_name("widget_operator.py").read_text()
        rules = (
            WRITES_CRDS | {"resourceNames": [gadgets["metadata"]["name"]]},
            rule(parts.ADMISSION, "validatingwebhookconfigurations", "get patch"),
            rule(self.group, "widgets"),
            rule(self.run_time_group, "gadgets"),
        )
        return [
            self.widget_crd(),
            *parts.account(self.name, rules),
            resource("v1", "ConfigMap", self.name, data={"main.py": program}),
            resource("v1", "Secret", self.name, data=_certificate(self.name)),
            self._deployment(settings),
            *parts.webhook(self.name, self.group, "widgets"),
        ]

    def _deployment(self, settings: str) -> dict:
        container = {
            "name": "operator",
            "image": PYTHON_IMAGE,
            "command": ["python3", "/program/main.py", settings],
            "env": [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
            "securityContext": RESTRICTED,
            "volumeMounts": [{"name": "program", "mountPath": "/program"}, {"name": "tls", "mountPath": "/tls"}],
        }
        volumes = [
            {"name": "program", "configMap": {"name": self.name}},
            {"name": "tls", "secret": {"secretName": self.name}},
        ]
        pod = {"serviceAccountName": self.name, "containers": [container], "volumes": volumes}
        labels = {"app": self.name}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        return resource("apps/v1", "Deployment", self.name, spec=spec)


@functools.cache
def _certificate(service: str) -> dict[str, str]:
    authority = Authority()
    certificate = authority.issue(f"{service}.{NAMESPACE}.svc")
    return {"ca.crt": authority.bundle, "tls.pem": base64.b64encode(certificate).decode()}
