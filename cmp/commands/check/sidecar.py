"""Checks that renders reach the proxy or the plugin: the sidecar, `repo.server`, NO_PROXY and TLS."""

import base64
from collections.abc import Iterator
from itertools import pairwise

from cryptography import x509

from cmp.argocd.status import seconds
from cmp.clients.cluster import SECRETS, SERVICES
from cmp.commands.check.install import PROXY, Install, containers
from cmp.commands.check.outcome import Outcome
from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.resource import Resource
from cmp.output.wording import listing

ADDRESS = f"{PROXY}:8091"
PARAMETERS = "argocd-cmd-params-cm"
_ATTACH = "Add our values file to Argo CD's own release, or apply our patch: see docs/install.md."
_NO_PROXY_HERE = Outcome("ok", "Only the plugin is installed, so this does not matter.")


def sidecar(install: Install) -> Iterator[Outcome]:
    if not install.sidecars:
        yield Outcome("failed", f"{install.repo_server.name} has neither the proxy nor the plugin.", _ATTACH)
    for name in install.sidecars:
        statuses = (
            status
            for pod in install.pods_of(install.repo_server)
            for status in mappings(pod.data, "status", "containerStatuses")
        )
        own = [status for status in statuses if status["name"] == name]
        if not any(status.get("ready") for status in own):
            why = next(filter(None, (string(status, "state", "waiting", "reason") for status in own)), "not ready")
            cure = f"See `kubectl -n {install.namespace} logs deployment/{install.repo_server.name} -c {name}`."
            yield Outcome("failed", f"No pod of the repo server runs {name}: it is {why}.", cure)
    yield Outcome("ok", f"The repo server runs {listing(install.sidecars)}.")


def repo_server_address(install: Install) -> Iterator[Outcome]:
    called = {client.name: _setting(install, client, "_REPO_SERVER", "--repo-server") for client in install.clients}
    bypassing = [name for name, address in called.items() if address.partition(":")[0].partition(".")[0] != PROXY]
    if PROXY not in install.sidecars:
        if len(bypassing) < len(called):
            yield Outcome(
                "failed",
                f"It is {ADDRESS}, and there is no proxy, so no app renders.",
                f"Remove repo.server from {PARAMETERS}, or attach the proxy.",
            )
        yield Outcome("ok", "Argo CD calls its repo server itself.")
    if bypassing:
        yield Outcome(
            "failed",
            f"{listing(bypassing)} calls the repo server and not the proxy.",
            f"Set repo.server to {ADDRESS} in {PARAMETERS}, and restart that.",
        )
    if install.cluster.get(SERVICES, PROXY, install.namespace) is None:
        yield Outcome(
            "failed", f"There is no Service {PROXY}, so no app renders.", "Install our chart with `sidecars: [proxy]`."
        )
    if stale := [client.name for client in install.clients if _started_before_the_setting(install, client)]:
        cure = "Restart that with `kubectl rollout restart`."
        yield Outcome(
            "warning",
            f"{listing(stale)} started before {PARAMETERS} last changed, and reads it only as it starts.",
            cure,
        )
    yield Outcome("ok", f"Argo CD calls the proxy at {ADDRESS}.")


def no_proxy(install: Install, is_before_install: bool = False) -> Iterator[Outcome]:
    if PROXY not in install.sidecars and not is_before_install:
        yield _NO_PROXY_HERE
    for client in install.clients:
        variables = {name.upper(): value for name, value in install.environment(client).items()}
        exempt = {host.strip() for host in variables.get("NO_PROXY", "").split(",")}
        if variables.get("HTTPS_PROXY") and exempt.isdisjoint(("*", PROXY, ADDRESS)):
            yield Outcome(
                "failed",
                f"{client.name} would send its renders to HTTPS_PROXY.",
                f"Add {PROXY} to its NO_PROXY, beside the repo server's name.",
            )
    yield Outcome("ok", "No HTTP proxy stands between Argo CD and ours.")


def tls(install: Install, is_before_install: bool = False) -> Iterator[Outcome]:
    if PROXY not in install.sidecars and not is_before_install:
        yield _NO_PROXY_HERE
    is_off = install.settings(PARAMETERS).get("reposerver.disable.tls") == "true"
    for client in install.clients:
        if (_setting(install, client, "_REPO_SERVER_PLAINTEXT", "--repo-server-plaintext") == "true") != is_off:
            theirs, ours = ("with", "without") if is_off else ("without", "with")
            cause = f"{client.name} calls {theirs} TLS, and the proxy serves {ours} it."
            yield Outcome(
                "failed", cause, f"In {PARAMETERS}, set reposerver.disable.tls as each `*.repo.server.plaintext` is."
            )
    strict = [
        found.name
        for found in install.clients
        if _setting(install, found, "_REPO_SERVER_STRICT_TLS", "--repo-server-strict-tls") == "true"
    ]
    if strict and not is_off and PROXY not in _names_in_the_certificate(install):
        cure = f"Add the name {PROXY} to the certificate in the Secret argocd-repo-server-tls."
        yield Outcome("failed", f"{listing(strict)} checks the certificate, which is not for the proxy's name.", cure)
    yield Outcome("ok", "Neither side uses TLS." if is_off else "Argo CD will accept the proxy's certificate.")


def _setting(install: Install, client: Resource, ending: str, flag: str) -> str:
    """Read one of a component's settings. A flag beats a variable."""
    container = containers(client)[0]
    words = [*strings(container, "command"), *strings(container, "args"), "--"]
    for word, following in pairwise(words):
        if word.partition("=")[0] == flag:
            return word.partition("=")[2] or ("true" if following.startswith("--") else following)
    return next((value for name, value in install.environment(client).items() if name.endswith(ending)), "")


def _started_before_the_setting(install: Install, client: Resource) -> bool:
    parameters = install.config_map(PARAMETERS)
    writers = FieldOwners.of(parameters).field("data").field("repo.server").managers if parameters else []
    written = min((seconds(string(writer.entry, "time")) for writer in writers), default=0)
    return any(seconds(string(pod.metadata, "creationTimestamp")) < written - 1 for pod in install.pods_of(client))


def _names_in_the_certificate(install: Install) -> list[str]:
    secret = install.cluster.get(SECRETS, "argocd-repo-server-tls", install.namespace)
    try:
        certificate = x509.load_pem_x509_certificate(
            base64.b64decode(mapping(secret and secret.data, "data")["tls.crt"])
        )
        return certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value.get_values_for_type(
            x509.DNSName
        )
    except (KeyError, ValueError, x509.ExtensionNotFound):
        return []
