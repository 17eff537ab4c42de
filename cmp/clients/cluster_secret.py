"""Connects to a cluster as Argo CD does, with the `config` of its cluster Secret."""

import base64
import json
import math
import os
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple

import requests.utils
import urllib3

from cmp.argocd.status import seconds
from cmp.clients import process
from cmp.clients.cluster import CONNECTIONS, Cluster, UnreachableError
from cmp.clients.cluster_requests import ApiClient, Timeout
from cmp.clients.files import scratch_directory
from cmp.kube.fields import mapping, string, strings

_PLUGIN_SECONDS = 20
_ADVICE = "Check its cluster Secret"


class Connection(NamedTuple):
    """A cluster, and the time after which its credentials are of no use."""

    cluster: Cluster
    expires_at: float = math.inf


class _Credentials(NamedTuple):
    authorization: str = ""
    certificate_and_key: bytes = b""
    expires_at: float = math.inf


def connect_to(server: str, config_text: str, timeout: Timeout) -> Connection:
    """Get credentials, by running a plugin if the Secret names one. No error quotes the Secret."""
    try:
        config = json.loads(config_text or "{}")
        tls = mapping(config, "tlsClientConfig")
        credentials = _from_plugin(server, config) or _from_secret(config)
        pool = _pool(server, config, _tls_context(tls, credentials.certificate_and_key or _own_certificate(tls)))
    except (ValueError, OSError, urllib3.exceptions.HTTPError) as error:
        raise UnreachableError(f"the cluster Secret of {server} cannot be used ({type(error).__name__})") from None
    headers = [("Authorization", credentials.authorization)] if credentials.authorization else []
    client = ApiClient(server.rstrip("/"), pool, lambda: headers, timeout, _ADVICE)
    return Connection(Cluster(client), credentials.expires_at)


def _from_secret(config: Mapping[str, Any]) -> _Credentials:
    if token := string(config, "bearerToken"):
        return _Credentials(f"Bearer {token.strip()}")
    if user := string(config, "username"):
        return _Credentials("Basic " + base64.b64encode(f"{user}:{string(config, 'password')}".encode()).decode())
    return _Credentials()


def _from_plugin(server: str, config: Mapping[str, Any]) -> _Credentials | None:
    plugin = _aws_plugin(mapping(config, "awsAuthConfig")) or mapping(config, "execProviderConfig")
    if not plugin:
        return None
    spec: dict[str, Any] = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        authority = string(config, "tlsClientConfig", "caData")
        spec["cluster"] = {"server": server, "certificate-authority-data": authority, "config": plugin.get("config")}
    request = {"apiVersion": string(plugin, "apiVersion"), "kind": "ExecCredential", "spec": spec}
    variables = {name: str(value) for name, value in mapping(plugin, "env").items()}
    environment = {**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)}
    command = string(plugin, "command")
    try:
        done = process.run([command, *strings(plugin, "args")], env=environment, timeout=_PLUGIN_SECONDS, check=False)
    except process.ProcessError as error:
        raise UnreachableError(f"cannot get credentials for {server}: {error}") from None
    if done.status:
        raise UnreachableError(f"cannot get credentials for {server}: {command} exited with status {done.status}")
    status = mapping(json.loads(done.stdout), "status")
    token, pair = string(status, "token"), [string(status, key) for key in ("clientCertificateData", "clientKeyData")]
    expires_at = seconds(string(status, "expirationTimestamp")) or math.inf
    return _Credentials(token and f"Bearer {token}", "\n".join(pair).strip().encode(), expires_at)


def _aws_plugin(aws: Mapping[str, Any]) -> dict[str, Any]:
    if not aws:
        return {}
    flags = {"--cluster-name": "clusterName", "--role-arn": "roleARN", "--profile": "profile"}
    arguments = [word for flag, key in flags.items() if string(aws, key) for word in (flag, aws[key])]
    api_version = "client.authentication.k8s.io/v1beta1"
    return {"command": "argocd-k8s-auth", "args": ["aws", *arguments], "apiVersion": api_version}


def _own_certificate(tls: Mapping[str, Any]) -> bytes:
    return b"\n".join(base64.b64decode(string(tls, key)) for key in ("certData", "keyData")).strip()


def _tls_context(tls: Mapping[str, Any], certificate_and_key: bytes) -> ssl.SSLContext:
    # Not the default context: from Python 3.13 that rejects the CAs of older clusters, which Argo CD accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if tls.get("insecure"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)  # they would break the JSON log
    elif authority := base64.b64decode(string(tls, "caData")):
        context.load_verify_locations(cadata=authority.decode())
    else:
        context.load_default_certs()
    if certificate_and_key:
        with scratch_directory() as folder:  # the ssl module reads a key only from a file
            (folder / "client.pem").write_bytes(certificate_and_key)
            context.load_cert_chain(folder / "client.pem")
    return context


def _pool(server: str, config: Mapping[str, Any], context: ssl.SSLContext) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": CONNECTIONS}
    if server.startswith("https:"):
        options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
        if name := string(config, "tlsClientConfig", "serverName"):
            options["server_hostname"] = name
    proxy = string(config, "proxyUrl") or requests.utils.select_proxy(
        server, requests.utils.get_environ_proxies(server)
    )
    if not proxy:
        return urllib3.PoolManager(**options)
    login = requests.utils.get_auth_from_url(proxy)
    headers = urllib3.make_headers(proxy_basic_auth=":".join(login) if login[0] else None)
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
