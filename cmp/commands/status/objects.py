"""Says why a live object is not healthy, or is not going away. Each answer completes a sentence about it."""

from collections.abc import Iterator

from cmp.clients.cluster import EVENTS, PODS, Cluster
from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.resource import Resource, ResourceKey
from cmp.kube.selectors import labels_match
from cmp.kube.workloads import WORKLOADS

_STARTING = ("ContainerCreating", "PodInitializing")


def read(cluster: Cluster, key: ResourceKey) -> Resource | None:
    """Read an object, or of a Secret only the metadata."""
    served = cluster.discover(key.group, "" if key.group else "v1")
    api = next((found for found in served if found.kind == key.kind), None)
    return api and cluster.get(api, key.name, key.namespace, metadata_only=key.kind == "Secret")


def fault(cluster: Cluster, live: Resource) -> str:
    """Return what is known to be wrong, or "" for an object that is healthy or merely starting."""
    if "deletionTimestamp" in live.metadata and (finalizers := strings(live.metadata, "finalizers")):
        return f"is held by the finalizer {finalizers[0]}"
    if live.group_kind in WORKLOADS:
        return next(_of_pods(cluster, live), "")
    if live.kind == "PersistentVolumeClaim" and live.get("status", "phase") == "Pending":
        return ": ".join(filter(None, ("is Pending", _last_event(cluster, live))))
    is_exposed = live.kind == "Ingress" or (live.kind == "Service" and live.get("spec", "type") == "LoadBalancer")
    if is_exposed and not live.get("status", "loadBalancer", "ingress"):
        return "has no address"
    conditions = (entry for entry in mappings(live.data, "status", "conditions") if entry.get("status") == "False")
    unready = next((entry for entry in conditions if entry.get("type") in ("Ready", "Available", "Healthy")), None)
    return f"is not {unready['type']}: {_why(unready)}" if unready else ""


def _of_pods(cluster: Cluster, workload: Resource) -> Iterator[str]:
    selector = workload.get("spec", "selector")
    pods = [workload]
    if workload.kind != "Pod":
        labels = ",".join(f"{key}={value}" for key, value in mapping(selector, "matchLabels").items())
        pods = [
            pod for pod in cluster.items(PODS, workload.namespace, labels=labels) if labels_match(selector, pod.labels)
        ]
    for pod in pods:
        yield from _of_pod(cluster, pod)
    for condition in mappings(workload.data, "status", "conditions"):
        if (condition.get("type"), condition.get("status")) in (("ReplicaFailure", "True"), ("Failed", "True")):
            yield f"{'has failed' if condition['type'] == 'Failed' else 'cannot make a pod'}: {_why(condition)}"
    if not pods and (event := _last_event(cluster, workload, "Warning")):
        yield f"cannot make a pod: {event}"


def _of_pod(cluster: Cluster, pod: Resource) -> Iterator[str]:
    for condition in mappings(pod.data, "status", "conditions"):
        if (condition.get("type"), condition.get("status")) == ("PodScheduled", "False"):
            yield f"has a pod that no node takes: {_why(condition)}"
    statuses = (
        *mappings(pod.data, "status", "initContainerStatuses"),
        *mappings(pod.data, "status", "containerStatuses"),
    )
    for status in (status for status in statuses if not status.get("ready")):
        waiting = mapping(status, "state", "waiting")
        ended = mapping(status, "state", "terminated") or mapping(status, "lastState", "terminated")
        if ended.get("exitCode"):
            yield f"has a container that exits with {ended['exitCode']}: {status['name']} ({ended.get('reason')})"
        elif waiting and waiting.get("reason") not in _STARTING:
            yield f"has a pod that cannot start: {_why(waiting)}"
        elif not ended and (event := _last_event(cluster, pod, "Warning")):
            yield f"has a pod that {'cannot start' if waiting else 'is not ready'}: {event}"


def _last_event(cluster: Cluster, live: Resource, event_type: str = "") -> str:
    fields = f"involvedObject.uid={live.metadata['uid']}" + (f",type={event_type}" if event_type else "")
    events = cluster.items(EVENTS, live.namespace, fields=fields)
    last = max(events, key=lambda event: string(event.data, "lastTimestamp"), default=None)
    return string(last.data, "message") if last else ""


def _why(entry: dict[str, object]) -> str:
    return string(entry, "message") or string(entry, "reason")
