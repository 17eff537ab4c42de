"""The functions that a CRD's rule can call, up to Kubernetes 1.37, and what the API server charges for each."""

from collections.abc import Sequence
from typing import NamedTuple

from cmp.review.lint.validations.syntax import CompileError, Node
from cmp.review.lint.validations.values import Value
from cmp.review.schema import pattern_error


class Signature(NamedTuple):
    """The type of a function's result, and those that its receiver or first argument may have."""

    gives: str
    takes: tuple[str, ...] = ()


_BY_SIGNATURE = {
    Signature("bool", ("string",)): "contains startsWith endsWith matches isURL isIP isCIDR isQuantity isSemver",
    Signature("string", ("string",)): "charAt lowerAscii upperAscii replace substring trim find format",
    Signature("list", ("string",)): "split findAll",
    Signature("int", ("string", "bytes", "list", "map")): "size",
    Signature("int", ("string", "list")): "indexOf lastIndexOf",
    Signature("string", ("list",)): "join",
    Signature("bool", ("list",)): "isSorted includes",
    Signature("dyn", ("list",)): "sum min max sort distinct flatten slice first last",
    **{Signature(name): name for name in ("int", "uint", "double", "bytes", "timestamp", "duration")},
    Signature("string"): "string quote",
    Signature("bool"): "bool equivalent intersects",
    Signature("dyn"): """
        dyn type reverse range optional of ofNonZeroValue none hasValue value or orValue unwrap unwrapOpt
        getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear
        getHours getMinutes getSeconds getMilliseconds
        url getScheme getHost getHostname getPort getEscapedPath getQuery
        ip cidr isCanonical family isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast
        containsIP containsCIDR masked prefixLength
        quantity sign isInteger asInteger asApproximateFloat add sub isGreaterThan isLessThan compareTo
        semver major minor patch
        named validate dns1123Label dns1123Subdomain dns1035Label qualifiedName labelValue
        dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix uri uuid byte date datetime
    """,
}
FUNCTIONS = {name: signature for signature, names in _BY_SIGNATURE.items() for name in names.split()}

# The names that are there without being variables: types, and the prefixes of functions.
NAMESPACES = frozenset(
    ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "type", "null_type", "dyn", "optional_type")
) | {"google", "kubernetes", "net", "format", "ip", "lists", "optional", "sets", "strings"}

_KEEP_SIZE = ("lowerAscii", "upperAscii", "substring", "trim")
_READ_ONCE = ("url", "ip", "cidr", "isIP", "isCIDR", "quantity", "isQuantity", "semver", "isSemver", "format")
_READ_ITEMS = ("isSorted", "sum", "min", "max", "indexOf", "lastIndexOf")
_COMPARE_SETS = {"contains": 1, "intersects": 1, "equivalent": 2}


def tenth(size: int) -> int:
    """What it costs to read a string of this size."""
    return -(-size // 10)


def call_cost(call: Node, values: Sequence[Value]) -> tuple[int, int]:
    """The size of a call's result, and its cost without that of its arguments."""
    name = call.name
    first, second, third, *_ = (*values, Value(), Value(), Value())
    if name in _COMPARE_SETS and call.args[:1] == (Node("variable", "sets"),):
        return 1, 1 + _COMPARE_SETS[name] * second.size * third.size
    if name in ("matches", "find", "findAll"):
        for pattern in (each.text for each in call.args[1:2] if each.form == "literal"):
            if error := pattern_error(pattern):
                raise CompileError(f"its regular expression is invalid: {error}")
        cost = tenth(first.size + 1) * -(-second.size // 4) if call.form == "method" else 1
        return 1 if name == "matches" else first.size, cost
    if name in _READ_ITEMS:
        is_text = first.element.type in ("string", "bytes")
        return 0, first.size * (1 + tenth(first.element.size) * is_text) if first.type == "list" else tenth(first.size)
    if name == "join":
        return (size := first.size * first.element.size), tenth(size)
    costs = {
        "contains": (1, tenth(first.size) * tenth(second.size)),
        **dict.fromkeys(("startsWith", "endsWith"), (1, tenth(second.size))),
        "replace": (0, tenth(2 * first.size)),
        "split": (first.size if len(values) == 2 else 0, tenth(2 * first.size)),
        **dict.fromkeys(_KEEP_SIZE, (first.size, tenth(first.size))),
        **dict.fromkeys(_READ_ONCE, (0, tenth(first.size))),
    }
    return costs.get(name, (int(FUNCTIONS[name].gives in ("int", "bool")), 1))
