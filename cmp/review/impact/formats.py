"""The formats that are checked here, as the API server reads them. A value passes any other format."""

import ipaddress
import re
from collections.abc import Callable
from datetime import date
from typing import Any

from cmp.review.schema import is_number

_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(z|[+-]\d\d:\d\d)", re.IGNORECASE)
_LABEL = r"[^\W_](?:[\w-]{0,61}[^\W_])?"


def fits_format(value: Any, name: str) -> bool:
    if name in ("int32", "int64"):
        limit = 2 ** (int(name[3:]) - 1)
        return not is_number(value) or bool(-limit <= value < limit)
    check = _STRING_FORMATS.get(name.replace("-", ""))
    try:
        return check is None or not isinstance(value, str) or bool(check(value))
    except ValueError:
        return False


def _date(text: str) -> object:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text)


def _date_time(text: str) -> object:
    day, _, time = text.upper().partition("T")
    return _date(day) and _TIME.fullmatch(time)


def _unpadded(address: str) -> str:
    """Strip leading zeros, as Kubernetes still reads 010.0.0.1 as 10.0.0.1."""
    return re.sub(r"(?<![^./])0+(?=\d+(?:[./]|$))", "", address)


_STRING_FORMATS: dict[str, Callable[[str], object]] = {
    "byte": re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})").fullmatch,
    "cidr": lambda text: re.search(r"/\d+$", text) and ipaddress.ip_network(_unpadded(text), strict=False),
    "date": _date,
    "datetime": _date_time,
    "duration": re.compile(r"^[+-]?0$|\d\.?\s*([nuµμ]s|[smhdw]|nano|micro)", re.IGNORECASE).search,
    "email": re.compile(r"[^@]+@[^@\s]+").fullmatch,
    "hostname": lambda text: len(text) <= 255 and "_" not in text and re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", text),
    "ipv4": lambda text: "." in text and ipaddress.ip_address(_unpadded(text)),
    "ipv6": ipaddress.IPv6Address,
    "mac": re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5,19}|[0-9a-f]{4}(\.[0-9a-f]{4}){2,9}", re.IGNORECASE).fullmatch,
    "uri": re.compile(r"/|[a-z][a-z0-9+.-]*:|\*$", re.IGNORECASE).match,
    "uuid": re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE).fullmatch,
}
