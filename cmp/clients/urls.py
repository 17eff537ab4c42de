"""Which URLs the sidecar may fetch, and how a URL is shown without its credentials."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from cmp.errors import StewardError

DEFAULT_PORTS = {"http": 80, "https": 443, "ssh": 22}


def redact(text: str) -> str:
    """`text` without the user, password and query of any URL in it: all three can hold tokens."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?\"']*)\?[^\s\"']+", r"\1?...", text)


def is_allowed(url: str) -> bool:
    return any(is_under(url, prefix) for prefix in os.environ.get("CMP_ALLOWED_URLS", "").replace(",", " ").split())


def require_allowed(url: str) -> None:
    if not is_allowed(url):
        raise StewardError(
            f"{redact(url)} is not on the sidecar's allow-list. "
            "Commit the file to the repository, or ask the administrator to add the URL to CMP_ALLOWED_URLS"
        )


def is_under(url: str, prefix: str) -> bool:
    """Whether `url` has the scheme, host and port of `prefix`, and its path by whole segments.

    A host may start with `*.`. Whatever two parsers could read differently is under nothing.
    """
    try:
        given, wanted = urlsplit(url), urlsplit(prefix)
        ports = [parts.port or DEFAULT_PORTS.get(parts.scheme) for parts in (given, wanted)]
    except ValueError:
        return False
    host, wanted_host = given.hostname or "", wanted.hostname or ""
    path = unquote(given.path)
    if not host or re.search(r"[\\\x00-\x20\x7f]", url) or re.search(r"(^|/)\.\.([/;]|$)|\\|%2[eEfF]", path):
        return False
    return (
        given.scheme == wanted.scheme
        and ports[0] == ports[1]
        and (host.endswith(wanted_host[1:]) if wanted_host.startswith("*.") else host == wanted_host)
        and f"{path}/".startswith(unquote(wanted.path).rstrip("/") + "/")
    )


class Address(NamedTuple):
    """Where a server listens. An empty host means every interface."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host or '::'}]:{self.port}" if ":" in self.host or not self.host else f"{self.host}:{self.port}"
