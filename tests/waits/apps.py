"""The apps that the tests of waits are made of."""

from tests.harness.parts import crd, deployment, resource, webhook

GROUP = "toys.test"
TOYS, TOY = crd(GROUP, "Toy", scope="Namespaced"), resource(f"{GROUP}/v1", "Toy", "first", spec={"size": 1})
TOOLS, TOOL = crd("tools.test", "Tool", scope="Namespaced"), resource("tools.test/v1", "Tool", "first")
WEB = deployment("web")
GUARDED_TOYS = [TOYS, *deployment("guard"), *webhook("guard", GROUP, "toys")]
GUARD, INJECTOR = "guard.operator-system.svc:9443", "mesh.operator-system.svc:9443"
AGENT = deployment("agent", hostNetwork=True, volumes=[{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}])
INJECT_JAVA = "instrumentation.opentelemetry.io/inject-java"


def instrumented() -> list[dict]:
    objects = deployment("web")
    objects[-1]["spec"]["template"]["metadata"]["annotations"] = {INJECT_JAVA: "true"}
    return objects


def injector(**selectors) -> list[dict]:
    service, configuration = webhook("mesh", "", "pods", kind="Mutating")
    configuration["webhooks"][0] |= {"name": "inject.mesh.io", "failurePolicy": "Ignore", **selectors}
    return [*deployment("mesh"), service, configuration]
