"""Decides which differences between a rendered object and its live copy are drift.

Every rendered value must be live. A live value that was not rendered is judged by its field manager, which tells a
server's default from a hand edit. That takes no dry run, so `cmp verify` works with read-only rights.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cmp.argocd.plugin import MANAGED_BY
from cmp.argocd.tracking import INSTALLATION_ID, INSTANCE_LABELS, TRACKING_ID
from cmp.kube.compare import (
    SET_BY_SERVER,
    TEMPLATE_GENERATION,
    Comparison,
    in_crd_schema,
    in_text_map,
    last_applied,
    with_secret_data,
)
from cmp.kube.fields import mapping
from cmp.kube.managed_fields import FieldManager, FieldOwner, FieldOwners, field_managers
from cmp.kube.paths import FieldPath, by_position, path_text, value_at
from cmp.kube.resource import Resource
from cmp.kube.secrets import LAST_APPLIED, SECRET

_LONGEST_VALUE = 60

# The labels and annotations that Argo CD, Helm, kubectl and Kubernetes add to what they manage.
_ADDED_METADATA = frozenset(
    {
        *INSTANCE_LABELS,
        INSTALLATION_ID,
        LAST_APPLIED,
        MANAGED_BY,
        TEMPLATE_GENERATION,
        TRACKING_ID,
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
        "controller-uid",
        "job-name",
        "kubectl.kubernetes.io/restartedAt",
        "kubernetes.io/metadata.name",
        "meta.helm.sh/release-name",
        "meta.helm.sh/release-namespace",
    }
)
# Argo CD's label tracking, and Helm, overwrite these on what they deploy.
_OVERWRITTEN = {("metadata", "labels", name) for name in (INSTANCE_LABELS[0], MANAGED_BY)}
# Charts leave these blank to ask for the server's default.
_DEFAULTED = frozenset(
    """
    allocateLoadBalancerNodePorts backoffLimit clusterIP clusterIPs concurrencyPolicy defaultMode dnsPolicy
    externalTrafficPolicy failurePolicy failureThreshold healthCheckNodePort imagePullPolicy internalTrafficPolicy
    ipFamilies ipFamilyPolicy matchPolicy maxSurge maxUnavailable minReplicas nodePort periodSeconds podManagementPolicy
    progressDeadlineSeconds protocol reclaimPolicy reinvocationPolicy replicas restartPolicy revisionHistoryLimit
    schedulerName scheme sessionAffinity storageClassName successThreshold targetPort terminationGracePeriodSeconds
    terminationMessagePath terminationMessagePolicy timeoutSeconds type volumeBindingMode volumeMode
    """.split()  # noqa: SIM905
)


class Drift(NamedTuple):
    """A place where the live object departs from the render."""

    path: FieldPath
    text: str
    # The operator that added the value, if one did. That may be by design.
    added_by: str = ""
    # The rendered value, which may be a Secret's. Only `text` is ever printed.
    rendered: Any = None

    @property
    def place(self) -> str:
        return path_text(by_position(self.path))

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


def find_drift(rendered: Resource, live: Resource) -> list[Drift]:
    owners = FieldOwners.of(live).with_string_data() if live.group_kind == SECRET else FieldOwners.of(live)
    data = rendered.load()
    finder = _DriftFinder(Comparison(live.group_kind), _deployers(live, data), last_applied(live))
    return list(finder.compare((), _comparable(data), _comparable(live.data), owners))


def _comparable(data: dict[str, Any]) -> dict[str, Any]:
    """An object as the server stores it, without its status and whatever identifies it."""
    result = {name: value for name, value in with_secret_data(data).items() if name not in ("apiVersion", "kind")}
    result.pop("status", None)
    ignored = (*SET_BY_SERVER, "name", "namespace")
    metadata = {name: value for name, value in mapping(data, "metadata").items() if name not in ignored}
    if (data.get("apiVersion"), data.get("kind")) == ("batch/v1", "Job"):
        # A Job with no labels is given those of its pods, which are compared where they are written.
        copied = mapping(data, "spec", "template", "metadata", "labels").items()
        metadata["labels"] = dict(pair for pair in mapping(metadata, "labels").items() if pair not in copied)
    return {**result, "metadata": metadata}


def _deployers(live: Resource, rendered: dict[str, Any]) -> list[FieldManager]:
    """The managers that deployed the object. If none is a known tool, it is the one that owns most of the render."""
    managers = [manager for manager in field_managers(live) if not manager.subresource]
    if known := [manager for manager in managers if manager.installs]:
        return known
    others = [manager for manager in managers if manager.tool not in ("kubectl", "kubernetes")]
    counts = [manager.count_owned(rendered) for manager in others]
    return [others[counts.index(max(counts))]] if any(counts) else []


class _DriftFinder(NamedTuple):
    comparison: Comparison
    deployers: list[FieldManager]
    last_applied: dict[str, Any]

    def compare(self, path: FieldPath, rendered: Any, live: Any, owners: FieldOwners) -> Iterator[Drift]:
        for at, found, wanted, below, is_written in self.comparison.differences(live, rendered, owners, path):
            if found is None:
                yield from self._missing(at, wanted)
            elif not is_written:
                yield from self._added(at, found, below)
            elif self.comparison.is_unset(at, wanted):
                yield from self._left_blank(at, found, below)
            elif isinstance(wanted, list) and isinstance(found, list):
                yield from self._compare_lists(at, wanted, found, below)
            elif at not in _OVERWRITTEN:
                yield Drift(at, f"rendered {self._text(at, wanted)}, live {self._text(at, found)}", rendered=wanted)

    def _compare_lists(
        self, path: FieldPath, rendered: list[Any], live: list[Any], owners: FieldOwners
    ) -> Iterator[Drift]:
        """Compare lists whose items have no key. The live one may have more items, which are judged one by one."""
        positions = _positions_in(rendered, live)
        if positions is None:
            yield Drift(path, f"{len(rendered)} items rendered, {len(live)} live")
            return
        for position, item in enumerate(live):
            if position in positions:
                index = positions.index(position)
                yield from self.compare((*path, index), rendered[index], item, owners.item(item))
            else:
                yield from self._unless_default((*path, position), item, owners.item(item), can_be_default=False)

    def _missing(self, path: FieldPath, rendered: Any) -> Iterator[Drift]:
        if isinstance(rendered, dict) and isinstance(path[-1], str) and not in_crd_schema(path):
            for name, value in rendered.items():
                yield from self._missing((*path, name), value)
        elif not self.comparison.is_omitted(path, rendered):
            yield Drift(path, f"rendered {self._text(path, rendered)}, absent live", rendered=rendered)

    def _added(self, path: FieldPath, live: Any, owners: FieldOwners) -> Iterator[Drift]:
        if not isinstance(path[-1], str):  # The server never adds an item to a list as a default.
            yield from self._unless_default(path, live, owners, can_be_default=False)
        elif isinstance(live, dict) and not in_crd_schema(path):
            for name, value in live.items():
                yield from self._added((*path, name), value, owners.field(name))
        elif not self.comparison.is_unset(path, live) and path[-1] not in _ADDED_METADATA:
            yield from self._unless_default(path, live, owners, can_be_default=not self._has_no_defaults(path))

    def _left_blank(self, path: FieldPath, live: Any, owners: FieldOwners) -> Iterator[Drift]:
        if isinstance(live, dict):
            yield from self._added(path, live, owners)
        elif not self.comparison.is_unset(path, live):
            # The deployer owns the blank field that it sent, and so whatever the server put there.
            whole = FieldOwners(tuple(FieldOwner(manager, None) for manager in owners.managers))
            yield from self._unless_default(path, live, whole, path[-1] in _DEFAULTED or not self.comparison.is_builtin)

    def _unless_default(self, path: FieldPath, live: Any, owners: FieldOwners, can_be_default: bool) -> Iterator[Drift]:
        """Report a value that was not rendered, unless Kubernetes set it. One with no manager came from admission."""
        for manager, below in owners.owners:
            is_deployer = manager in self.deployers
            if is_deployer:
                was_applied = (manager.applies and below is not None) or bool(value_at(self.last_applied, path))
                is_drift = was_applied or not can_be_default
            else:
                is_drift = manager.tool != "kubernetes" and not manager.subresource  # An autoscaler writes /scale.
            if is_drift:
                operator = "" if is_deployer or manager.tool == "kubectl" else manager.name
                yield Drift(path, f"not rendered, live {self._text(path, live)}, set by {manager.name}", operator)
                return

    def _has_no_defaults(self, path: FieldPath) -> bool:
        if not self.comparison.is_builtin:
            return path[0] == "metadata" and in_text_map(path)
        return in_text_map(path) or in_crd_schema(path) or path[0] == "rules" or path[:-1] == ("spec", "selector")

    def _text(self, path: FieldPath, value: Any) -> str:
        return self.comparison.value_text(path, value, _LONGEST_VALUE)


def _positions_in(rendered: list[Any], live: list[Any]) -> list[int] | None:
    """The live position of each rendered item. If the live list is longer, items are found by name or by value."""
    if len(rendered) == len(live):
        return list(range(len(live)))

    def identity(item: Any) -> Any:
        return item.get("name", item) if isinstance(item, dict) else item

    identities = list(map(identity, live))
    positions: list[int] = []
    for wanted in map(identity, rendered):
        start = positions[-1] + 1 if positions else 0
        if wanted not in identities[start:]:
            return None
        positions.append(identities.index(wanted, start))
    return positions
