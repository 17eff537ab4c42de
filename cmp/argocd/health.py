"""What Argo CD waits for before it starts the next wave."""

from cmp.kube.resource import Resource

_WAITS_FOR_OTHERS = {
    ("networking.k8s.io", "Ingress"): "an Ingress",
    ("extensions", "Ingress"): "an Ingress",
    ("autoscaling", "HorizontalPodAutoscaler"): "an autoscaler",
}


def waits_for_others(resource: Resource) -> str:
    """What the object is, such as "an Ingress", if its health needs an address or a metric from elsewhere; or "".

    Such an object belongs in the last wave, which Argo CD does not wait for.
    """
    if resource.group_kind == ("", "Service"):
        is_balancer = resource.may_contain(b"LoadBalancer") and resource.get("spec", "type") == "LoadBalancer"
        return "a LoadBalancer Service" if is_balancer else ""
    return _WAITS_FOR_OTHERS.get(resource.group_kind, "")
