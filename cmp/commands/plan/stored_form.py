"""How the API server rewrites what it is sent, without changing its meaning."""

import base64
import re
from decimal import ROUND_UP, Decimal, DecimalException
from typing import Any

from cmp.kube.fields import mapping

Path = tuple[str | int, ...]

_IDENTITY = frozenset(
    {
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "name",
        "namespace",
        "resourceVersion",
        "selfLink",
        "uid",
    }
)
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)([KMGTPE]i|[numkMGTPE])?")
_MULTIPLIERS = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(["n", "u", "m", None, *"kMGTPE"], start=-3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}
_QUANTITY_MAPS = frozenset(
    {"capacity", "default", "defaultRequest", "hard", "limits", "max", "maxLimitRequestRatio", "min", "requests"}
)
_QUANTITY_FIELDS = frozenset({"averageValue", "divisor", "sizeLimit"})


# Charts leave these blank to ask for the server's default.
DEFAULTED = frozenset(
    """
    allocateLoadBalancerNodePorts backoffLimit clusterIP clusterIPs concurrencyPolicy defaultMode dnsPolicy
    externalTrafficPolicy failurePolicy failureThreshold healthCheckNodePort imagePullPolicy internalTrafficPolicy
    ipFamilies ipFamilyPolicy matchPolicy maxSurge maxUnavailable minReplicas nodePort periodSeconds podManagementPolicy
    progressDeadlineSeconds protocol reclaimPolicy reinvocationPolicy replicas restartPolicy revisionHistoryLimit
    schedulerName scheme sessionAffinity storageClassName successThreshold targetPort terminationGracePeriodSeconds
    terminationMessagePath terminationMessagePolicy timeoutSeconds type volumeBindingMode volumeMode
    """.split()  # noqa: SIM905
)
# Go leaves false and 0 out of most fields of built-in kinds. In these they are kept, and absence means something else.
_KEEPS_ZERO = frozenset(
    """
    allowPrivilegeEscalation automountServiceAccountToken fsGroup hostUsers maxUnavailable minAvailable runAsGroup
    runAsNonRoot runAsUser tolerationSeconds ttlSecondsAfterFinished
    """.split()  # noqa: SIM905
)


def comparable(item: dict[str, Any]) -> dict[str, Any]:
    """An object without its status and identity, and with a Secret's `stringData` where the server puts it."""
    result = {name: value for name, value in item.items() if name not in ("apiVersion", "kind", "status")}
    result["metadata"] = {name: value for name, value in (item.get("metadata") or {}).items() if name not in _IDENTITY}
    if (item.get("apiVersion"), item.get("kind")) == ("v1", "Secret"):
        data, text = result.get("data") or {}, result.pop("stringData", None) or {}
        if isinstance(data, dict) and isinstance(text, dict):
            result["data"] = {
                **{name: "".join(str(value or "").split()) for name, value in data.items()},
                **{name: base64.b64encode(str(value or "").encode()).decode() for name, value in text.items()},
            }
    if (item.get("apiVersion"), item.get("kind")) == ("batch/v1", "Job"):
        # A Job with no labels is given those of its pods, which are compared where they are written.
        copied = mapping(item, "spec", "template", "metadata", "labels").items()
        result["metadata"]["labels"] = dict(
            pair for pair in mapping(item, "metadata", "labels").items() if pair not in copied
        )
    return result


def is_same_quantity(path: Path, one: Any, other: Any) -> bool:
    """Whether these are one amount, such as `1000m` and `1`, in a field that holds amounts."""
    parent, name = ("", "", *path)[-2:]
    if parent not in _QUANTITY_MAPS and name not in _QUANTITY_FIELDS and (parent, name) != ("target", "value"):
        return False
    amount = _amount(one)
    return amount is not None and amount == _amount(other)


def in_crd_schema(path: Path) -> bool:
    return path[:2] == ("spec", "versions") and path[3:5] == ("schema", "openAPIV3Schema")


def keeps_zero(path: Path) -> bool:
    return path[-1] in _KEEPS_ZERO or (in_crd_schema(path) and str(path[-1]).startswith(("default", "min", "max")))


def _amount(value: Any) -> Decimal | None:
    match = _QUANTITY.fullmatch(str(value))
    if match is None:
        return None
    try:
        return (Decimal(match[1]) * _MULTIPLIERS[match[2]] * 1000).to_integral_value(ROUND_UP)
    except DecimalException:
        return None
