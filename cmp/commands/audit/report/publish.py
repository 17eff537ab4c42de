"""Posts the JSON report to an inventory or a dashboard."""

import json
import os
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from cmp.clients import http
from cmp.clients.urls import redact
from cmp.errors import StewardError

TOKEN_VARIABLE = "CMP_PUBLISH_TOKEN"
TIMEOUT = 30


def check_destination(url: str) -> None:
    """Refuse a URL that is invalid or would expose the token. Call it first, so that a typo costs no wait."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise StewardError(f"--publish needs an http or https URL, not {redact(url)}")
    if _token() and parts.scheme == "http" and not _is_local(parts.hostname or ""):
        raise StewardError(f"{TOKEN_VARIABLE} would travel to {parts.hostname} in clear text; use an https URL")


def publish(url: str, report: dict[str, Any]) -> None:
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {_token()}"} if _token() else {})}
    try:
        http.post(url, json.dumps(report).encode(), headers=headers, timeout=TIMEOUT)
    except http.HttpError as error:
        hint = f"; check {TOKEN_VARIABLE}" if error.status in (401, 403) else ""
        raise StewardError(f"the report was not published: {error}{hint}") from None


def _token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def _is_local(host: str) -> bool:
    """Whether the host is this machine, or a Service of the cluster that it runs in."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return "." not in host or host.endswith((".svc", ".svc.cluster.local"))
