"""Reads from a render what bears on other apps: its webhooks, its pods and its namespaces."""

from collections.abc import Iterator
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef
from cmp.dependencies import admission as webhooks
from cmp.dependencies.finder import Finder
from cmp.kube import admission
from cmp.kube.crd import conversion_client, group_of
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import CRD, GroupKind
from cmp.kube.workloads import Workload
from cmp.policy.model import Policy
from cmp.repository.model import Marks, PodTemplate, ServedWebhook, Surroundings
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.other_apps import gate_namespace, needed_by_others, with_prerequisites

_SELECTING = ("name", "rules", "namespaceSelector", "objectSelector", "failurePolicy")


def read_surroundings(index: ResourceIndex, may_install_kinds: bool) -> Surroundings:
    """`index` holds the render before the rewrite, so that the waits worked out from it do not depend on themselves."""
    served = tuple(_served_webhooks(index))
    essential = [each for each in index.long_running if each.is_essential]
    return Surroundings(
        webhooks=served,
        objects=frozenset((*each.group_kind, each.namespace) for each in index.resources if not is_ours(each)),
        pods=tuple(map(_pod_template, index.workloads.values())),
        namespaces={each.name: Marks.of(each.labels, each.annotations) for each in index.of_kind("", "Namespace")},
        gate_namespace=gate_namespace(index),
        is_essential=bool(essential),
        early_kinds=_early_kinds(index, bool(served or essential or may_install_kinds)),
    )


def _pod_template(workload: Workload) -> PodTemplate:
    return PodTemplate(workload.namespace, Marks.of(workload.labels, workload.annotations))


def _served_webhooks(index: ResourceIndex) -> Iterator[ServedWebhook]:
    """The admission and conversion webhooks that the app's own workloads answer."""
    for configuration in webhooks.configurations(index):
        for webhook in mappings(configuration.data, "webhooks"):
            if index.servers(client := mapping(webhook, "clientConfig")):
                spec = {key: webhook[key] for key in _SELECTING if key in webhook}
                address = admission.service_address(client, index.default_namespace)
                yield ServedWebhook(address, spec, configuration.kind == webhooks.MUTATING)
    for crd in index.of_kind(*CRD) if index.workloads else ():
        if crd.may_contain(b"Webhook") and index.servers(client := conversion_client(crd)):
            address = admission.service_address(client, index.default_namespace)
            yield ServedWebhook(address, _covering([group_of(crd.name)], crd.name.partition(".")[0]))
    for operator, services in webhooks.self_registering(index).items():
        ports = (
            {"service": {"name": service.name, "namespace": service.namespace, "port": port.get("port")}}
            for service in services
            for port in mappings(service.data, "spec", "ports")
            if "webhook" in service.name + string(port, "name") or port.get("port") == 443
            if "metrics" not in service.name + string(port, "name")
        )
        if (client := next(ports, {})) and (groups := _controlled_groups(index.workloads[operator], index)):
            yield ServedWebhook(admission.service_address(client, index.default_namespace), _covering(groups, "*"))


def _covering(groups: list[str], plural: str) -> dict[str, Any]:
    return {"rules": [{"apiGroups": groups, "resources": [plural], "operations": ["*"]}]}


def _controlled_groups(workload: Workload, index: ResourceIndex) -> list[str]:
    named = {group for grant in index.rbac.grants(workload) for group in grant.groups}
    return sorted(it for it in named if it != "*" and not is_builtin(it) and index.rbac.writes_status(workload, it))


def _early_kinds(index: ResourceIndex, offers_more_than_crds: bool) -> frozenset[GroupKind]:
    """The custom kinds that the app cannot leave until after what other apps need from it."""
    if not index.custom_kinds:
        return frozenset()
    ahead = []
    if offers_more_than_crds:
        app = RenderedApp(index.resources, (), Policy(), AppRef(), index.default_namespace)
        prerequisites = Finder(app)
        ahead = with_prerequisites(needed_by_others(app, prerequisites), prerequisites)
    last = max(map(sync.step, [*ahead, *index.of_kind(*CRD)]), default=sync.Step(sync.SYNC, 0))
    earlier = (each for each in index.resources if sync.step(each) < last)
    return frozenset(each.group_kind for each in (*ahead, *earlier) if not is_builtin(each.group))
