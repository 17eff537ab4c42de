"""Private chart repositories, from the repositories.yaml that the user has or the administrator mounts.

Argo CD gives a plugin no credentials. The file is only read: each render adds what it needs to its own Helm home.
"""

import os
from typing import Any

from cmp.clients.urls import is_under
from cmp.errors import StewardError
from cmp.kube.fields import mappings, string
from cmp.source.helm.chart import read_mapping
from cmp.source.helm.home import configured_file

VALUE_FLAGS = {"username": "--username", "caFile": "--ca-file", "certFile": "--cert-file", "keyFile": "--key-file"}
SWITCHES = {"insecure_skip_tls_verify": "--insecure-skip-tls-verify", "pass_credentials_all": "--pass-credentials"}


def resolve_alias(repository: str) -> str:
    """The URL that `@name` or `alias:name` stands for."""
    if not repository.startswith(("@", "alias:")):
        return repository
    name = repository.removeprefix("@").removeprefix("alias:")
    for entry in _entries():
        if entry.get("name") == name:
            return string(entry, "url")
    raise StewardError(
        f"no chart repository is called {name!r}. Write its URL in Chart.yaml, "
        "or add it to the repositories.yaml that HELM_REPOSITORY_CONFIG names"
    )


def login(url: str) -> tuple[list[str], bytes]:
    """The flags of `helm repo add` and the password for its stdin, from the entry with the longest URL that fits."""
    fitting = [entry for entry in _entries() if is_under(url, string(entry, "url"))]
    entry = max(fitting, key=lambda entry: len(entry["url"].rstrip("/")), default={})
    flags = [f"{flag}={entry[field]}" for field, flag in VALUE_FLAGS.items() if entry.get(field)]
    flags += [flag for field, flag in SWITCHES.items() if entry.get(field)]
    if entry.get("username"):
        flags.append("--password-stdin")
    return flags, str(entry.get("password") or "").encode()


def _entries() -> list[dict[str, Any]]:
    path = configured_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
    return mappings(read_mapping(path), "repositories") if os.path.isfile(path) else []  # noqa: PTH113
