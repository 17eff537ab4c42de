"""A real etcd and kube-apiserver on loopback, with RBAC on, that can run beside any number of others."""

import base64
import contextlib
import errno
import json
import secrets
import socket
import tempfile
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.harness.api import Api, ApiError
from tests.harness.command import Result, run
from tests.harness.processes import Server, ServerExitedError, free_ports, wait_for
from tests.harness.tools import require

RBAC = "rbac.authorization.k8s.io"
START_ATTEMPTS = 3
CLAIM_PORT = 9096


class Cluster:
    """`with Cluster() as cluster:` gives an empty control plane. Extra flags go to kube-apiserver."""

    api: Api
    server: str
    token: str
    kubeconfig: Path

    def __init__(self, *flags: str):
        self._flags = flags
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Cluster":
        for program in ("etcd", "kube-apiserver"):
            require(program)
        # Another process can take a free port before the server binds it.
        for _ in range(START_ATTEMPTS - 1):
            with contextlib.suppress(ServerExitedError):
                return self._start()
        return self._start()

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def env(self) -> dict[str, str]:
        """Points kubectl, helm and cmp at this cluster, as its administrator."""
        return {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.folder / "kubectl-cache")}

    def kubectl(self, *args, kubeconfig: Path | None = None, **options) -> Result:
        env = {**self.env, "KUBECONFIG": kubeconfig or self.kubeconfig}
        return run(require("kubectl"), *args, env=env, **options)

    def kubeconfig_for(self, service_account: str, namespace: str = "default") -> Path:
        """A kubeconfig with the token of an existing ServiceAccount, and its namespace as the default."""
        return self._write_kubeconfig(self.token_for(service_account, namespace), namespace)

    def token_for(self, service_account: str, namespace: str) -> str:
        path = self.api.path("v1", "ServiceAccount", service_account, namespace) + "/token"
        return self.api.request("POST", path, {"spec": {}})["status"]["token"]

    def limited_user(self, name: str, rules: list[dict]) -> Path:
        """A kubeconfig for a new account that has these RBAC rules, in every namespace, and no others."""
        rbac = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
        self.api.apply(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}},
            {**rbac, "kind": "ClusterRole", "rules": rules},
            {
                **rbac,
                "kind": "ClusterRoleBinding",
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
            },
        )
        if rules:
            wait_for(lambda: self._allows(f"system:serviceaccount:default:{name}", rules[0]), f"{name}'s role")
        return self.kubeconfig_for(name)

    def run_controllers(self, *names: str) -> None:
        """Start some of Kubernetes' own controllers, until the cluster stops."""
        command = [
            require("kube-controller-manager"),
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        self._cleanup.enter_context(Server(command, self.folder / "kube-controller-manager.log"))

    @contextlib.contextmanager
    def api_server_stopped(self):
        """Afterwards it has forgotten its history, so every earlier watch has expired."""
        etcd, api_server = self._servers
        api_server.stop()
        yield
        self._servers = [etcd, self._cleanup.enter_context(Server(api_server.process.args, api_server.log))]
        wait_for(lambda: self._ready(self._servers), "kube-apiserver", timeout=240, interval=0.2)

    def _allows(self, user: str, rule: dict) -> bool:
        fields = {"group": "apiGroups", "resource": "resources", "verb": "verbs", "name": "resourceNames"}
        attributes = {field: rule[key][0] for field, key in fields.items() if key in rule}
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        answer = self.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return answer["status"]["allowed"]

    def _start(self) -> "Cluster":
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cluster-")))
            claim, self.service_range = _claim_service_range()
            cleanup.enter_context(claim)
            etcd_port, peer_port, port = free_ports(3)
            self.token = token = secrets.token_hex(16)
            self.server = f"https://127.0.0.1:{port}"
            self.ca_file = self.folder / "apiserver.crt"
            self._servers = servers = [
                cleanup.enter_context(self._etcd(etcd_port, peer_port)),
                cleanup.enter_context(self._api_server(etcd_port, port, token)),
            ]
            self.api = Api(self.server, token, self.ca_file)
            cleanup.callback(self.api.session.close)
            wait_for(lambda: self._ready(servers), "kube-apiserver", timeout=240, interval=0.2)
            self.kubeconfig = self._write_kubeconfig(token, "default")
            self._cleanup = cleanup.pop_all()
        return self

    def _etcd(self, port: int, peer_port: int) -> Server:
        command = [
            require("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls=http://127.0.0.1:{port}",
            f"--advertise-client-urls=http://127.0.0.1:{port}",
            f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
            f"--initial-advertise-peer-urls=http://127.0.0.1:{peer_port}",
            f"--initial-cluster=default=http://127.0.0.1:{peer_port}",
            "--unsafe-no-fsync",
        ]
        return Server(command, self.folder / "etcd.log")

    def _api_server(self, etcd_port: int, port: int, token: str) -> Server:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{token},admin,admin,system:masters\n")
        key = self.folder / "service-accounts.key"
        key.write_bytes(private_key_pem(ec.generate_private_key(ec.SECP256R1())))
        command = [
            require("kube-apiserver"),
            f"--etcd-servers=http://127.0.0.1:{etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-cluster-ip-range={self.service_range}",
            "--endpoint-reconciler-type=none",
            "--allow-privileged",
            # These wait for controllers that don't run here: deletions would hang and Pods be refused.
            "--enable-garbage-collector=false",
            "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
            *self._flags,
        ]
        return Server(command, self.folder / "kube-apiserver.log")

    def _ready(self, servers: list[Server]) -> bool:
        for server in servers:
            server.check_running()
        try:
            ready = self.api.session.get(f"{self.server}/readyz", timeout=10).ok
            return ready and all(self.api.get("v1", "Namespace", name) for name in ("default", "kube-system"))
        except (OSError, requests.RequestException, ApiError):
            return False

    def _write_kubeconfig(self, token: str, namespace: str) -> Path:
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": self.server, "certificate-authority-data": authority}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
            "current-context": "test",
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path


def private_key_pem(key) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def _claim_service_range() -> tuple[socket.socket, str]:
    """Take a /24 of 127.96.0.0/16 for ClusterIPs, so that the API server dials only this cluster's own webhooks.

    A listening socket is the lock: every process on the machine sees it, and it ends with its holder.
    """
    for subnet in range(1, 255):
        try:
            return socket.create_server((f"127.96.{subnet}.1", CLAIM_PORT)), f"127.96.{subnet}.0/24"
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise RuntimeError("every service range in 127.96.0.0/16 is taken")
