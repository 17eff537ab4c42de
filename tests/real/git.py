"""A Git server in the cluster, and the commits that tests push to it."""

import shutil
import uuid
from pathlib import Path

from tests.harness.command import run
from tests.harness.repository import write_files

PORT = 9418
BARE = "/git/apps.git"
URL = "git://git.argocd.svc.cluster.local/apps.git"


def server(image: str) -> list[dict]:
    """`image` is Argo CD's, which has git."""
    labels = {"app": "git"}
    container = {
        "name": "git",
        "image": image,
        "args": ["sh", "-c", f"git init --bare {BARE} && exec git daemon --export-all --base-path=/git"],
        "volumeMounts": [{"name": "git", "mountPath": "/git"}],
        "readinessProbe": {"tcpSocket": {"port": PORT}, "timeoutSeconds": 10},
    }
    pod = {"containers": [container], "volumes": [{"name": "git", "emptyDir": {}}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    service = {"selector": labels, "ports": [{"port": PORT}]}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "git"}, "spec": spec},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "git"}, "spec": service},
    ]


def push(cluster, folder: Path, files: dict[str, str], branch: str = "") -> str:
    """Push a commit of exactly `files`, on `branch` or else one of its own, and return its id. No two are the same."""
    shutil.rmtree(folder, ignore_errors=True)
    write_files(folder, files)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "--all"], [*identity, "commit", "--message", uuid.uuid4()]):
        run("git", *command, cwd=folder).ok()
    commit = run("git", "rev-parse", "HEAD", cwd=folder).ok().stdout.strip()
    remote = f"ext::kubectl exec -i -n argocd deployment/git -- git %s {BARE}"
    targets = [f"+HEAD:refs/heads/{name}" for name in (f"at-{commit}", branch) if name]
    cluster.run("git", "-c", "protocol.ext.allow=user", "push", remote, *targets, cwd=folder).ok()
    return commit
