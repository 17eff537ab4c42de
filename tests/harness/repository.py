"""A GitOps repository of native Applications, one folder of manifests each."""

import subprocess
from pathlib import Path

import yaml

from tests.harness import manifests

URL = "https://git.example.com/platform.git"


class Repository:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(exist_ok=True)
        for command in (["init", "--quiet"], ["remote", "add", "origin", URL]):
            subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)

    def add(self, name: str, objects: list[dict] | str | None, cluster="in-cluster", namespace="apps", **source):
        """With None for `objects` the folder is left out, so the app cannot be rendered."""
        if objects is not None:
            self.write(f"apps/{name}/all.yaml", objects if isinstance(objects, str) else manifests.dump(objects))
        spec = {
            "project": "default",
            "source": {"repoURL": URL, "targetRevision": "HEAD", "path": f"apps/{name}", **source},
            "destination": {"name": cluster, "namespace": namespace},
            "syncPolicy": {"retry": {"limit": 5}},
        }
        metadata = {"name": name, "namespace": "argocd"}
        application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
        self.write(f"argocd/{name}.yaml", yaml.safe_dump(application, sort_keys=False))
        return self

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name: str) -> str:
        return (self.root / name).read_text()

    def commit(self) -> None:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["add", "--all"], [*identity, "commit", "--quiet", "--message", "Change"]):
            subprocess.run(["git", *command], cwd=self.root, check=True, capture_output=True)


def write_files(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def snapshot(folder: Path) -> dict[str, bytes]:
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}
