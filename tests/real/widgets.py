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
        settings = {"crd": gadgets, "webhook": f"validatingwebhookconfigurations/{self.name}", **delays}
        rules = (
            WRITES_CRDS | {"resourceNames": [gadgets["metadata"]["name"]]},
            rule(parts.ADMISSION, "validatingwebhookconfigurations", "get patch"),
            rule(self.group, "widgets"),
            rule(self.run_time_group, "gadgets"),
        )
        return [
            self.widget_crd(),
            certificate(self.name),
            *running(self.name, settings, *rules),
            *parts.webhook(self.name, self.group, "widgets"),
        ]


def python(*arguments: str) -> dict:
    """The fields of a container that runs Python."""
    return {"image": PYTHON_IMAGE, "command": ["python3", *arguments], "securityContext": RESTRICTED}


IDLE = python("-c", "import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit()); signal.pause()")


def running(name: str, settings: dict, *rules: dict, program="widget_operator.py", **container) -> list[dict]:
    """A Deployment, last, that runs a program of this folder with the certificate in the Secret of its own name."""
    container |= python("/program/main.py", json.dumps(settings))
    own_address = {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    container["env"] = [own_address, *container.get("env", [])]
    container["volumeMounts"] = [{"name": "program", "mountPath": "/program"}, {"name": "tls", "mountPath": "/tls"}]
    volumes = [{"name": "program", "configMap": {"name": name}}]
    return [
        resource("v1", "ConfigMap", name, data={"main.py": Path(__file__).with_name(program).read_text()}),
        *parts.deployment(name, *rules, secret=name, container=container, volumes=volumes),
    ]


@functools.cache
def certificate(service: str, domain: str = "") -> dict:
    """A Secret with a certificate for the Service of the same name, and with its CA."""
    authority = Authority()
    pem = base64.b64encode(authority.issue(f"{service}.{NAMESPACE}.svc{domain}")).decode()
    return resource("v1", "Secret", service, data={"ca.crt": authority.bundle, "tls.crt": pem, "tls.key": pem})
