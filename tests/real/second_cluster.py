"""A second API server, in a pod, and the cluster Secrets by which Argo CD reaches it."""

import base64
import json
import secrets

from cryptography.hazmat.primitives.asymmetric import ec

from tests.harness import images
from tests.harness.cluster import private_key_pem
from tests.harness.parts import resource, with_metadata
from tests.harness.standin.authority import Authority
from tests.real import install

NAMESPACE = "second"
IMAGES = {"etcd": "registry.k8s.io/etcd:3.6.4-0", "kube-apiserver": "registry.k8s.io/kube-apiserver:v1.34.3"}
PORT = 6443


class SecondCluster:
    """It has no controllers and no node. Each name that `register` gives it is a cluster of its own to Argo CD."""

    def __init__(self, cluster):
        self._cluster, self._authority, self.token = cluster, Authority(), secrets.token_hex()
        for program, name in IMAGES.items():
            cluster.provide(name, lambda program=program: images.program(program))
        files = {
            "ca.crt": base64.b64decode(self._authority.bundle).decode(),
            "server.pem": self._authority.issue(f"*.{NAMESPACE}.svc").decode(),
            "accounts.key": private_key_pem(ec.generate_private_key(ec.SECP256R1())).decode(),
            "tokens.csv": f"{self.token},admin,admin,system:masters\n",
        }
        cluster.api.namespace(NAMESPACE)
        self._apply(resource("v1", "Secret", "files", stringData=files), _pod())
        cluster.kubectl("wait", "-n", NAMESPACE, "pod/api", "--for=condition=Ready", install.READY)

    def certificate(self) -> dict:
        """An administrator's, as `tlsClientConfig` holds it."""
        pem = base64.b64encode(self._authority.issue("admin", subject="CN=admin,O=system:masters")).decode()
        return {"certData": pem, "keyData": pem}

    def register(self, name: str, tls: dict | None = None, **config) -> None:
        self._apply(resource("v1", "Service", name, spec={"selector": {"app": "api"}, "ports": [{"port": PORT}]}))
        config["tlsClientConfig"] = {"caData": self._authority.bundle, **(tls or {})}
        data = {"name": name, "server": f"https://{name}.{NAMESPACE}.svc:{PORT}", "config": json.dumps(config)}
        labels = {"argocd.argoproj.io/secret-type": "cluster"}
        self._cluster.api.apply(resource("v1", "Secret", name, None, labels, install.NAMESPACE, stringData=data))

    def _apply(self, *items: dict) -> None:
        self._cluster.api.apply(*(with_metadata(item, namespace=NAMESPACE) for item in items))


def _pod() -> dict:
    flags = {
        "etcd": ["--data-dir=/data/etcd", "--unsafe-no-fsync"],
        "kube-apiserver": [
            "--etcd-servers=http://127.0.0.1:2379",
            "--tls-cert-file=/files/server.pem",
            "--tls-private-key-file=/files/server.pem",
            "--client-ca-file=/files/ca.crt",
            "--token-auth-file=/files/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=/files/accounts.key",
            "--service-account-signing-key-file=/files/accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=127.96.0.0/24",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--enable-garbage-collector=false",
        ],
    }
    flags["etcd"] += [f"--{flag}-client-urls=http://127.0.0.1:2379" for flag in ("listen", "advertise")]
    flags["etcd"] += ["--listen-peer-urls=http://127.0.0.1:2380", "--initial-cluster=default=http://127.0.0.1:2380"]
    flags["etcd"] += ["--initial-advertise-peer-urls=http://127.0.0.1:2380"]
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("files", "data")]
    containers = [
        {"name": name, "image": IMAGES[name], "command": [name, *flags[name]], "volumeMounts": mounts}
        for name in IMAGES
    ]
    containers[1]["readinessProbe"] = {"httpGet": {"path": "/readyz", "port": PORT, "scheme": "HTTPS"}}
    volumes = [{"name": "files", "secret": {"secretName": "files"}}, {"name": "data", "emptyDir": {}}]
    spec = {"containers": containers, "volumes": volumes, "automountServiceAccountToken": False}
    return resource("v1", "Pod", "api", labels={"app": "api"}, spec=spec)
