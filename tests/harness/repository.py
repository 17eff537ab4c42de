"""A GitOps repository of native Applications, one folder of manifests each."""

import subprocess
from pathlib import Path

from tests.harness import manifests
from tests.harness.parts import REPO_URL, application

# For examples/platform.
EXAMPLE_POLICY = 'version: 1\nowners:\n  - crds: ["*.monitoring.example.com"]\n    app: monitoring-crds\n'


class Repository:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(exist_ok=True)
        for command in (["init", "--quiet"], ["remote", "add", "origin", REPO_URL]):
            subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)

    def add(self, name: str, objects: list[dict] | str | None, cluster="in-cluster", namespace="apps", **source):
        """With None for `objects` the folder is left out, so the app cannot be rendered."""
        if objects is not None:
            self.write(f"apps/{name}/all.yaml", objects)
        options = {"cluster": cluster, "sync_options": (), "retries": 5, "path": f"apps/{name}", **source}
        return self.write(f"argocd/{name}.yaml", manifests.dump_block([application(name, namespace, **options)]))

    def write(self, name: str, content: list[dict] | str):
        write_files(self.root, {name: manifests.text_of(content)})
        return self

    def write_policy(self, text: str):
        return self.write(".cmp.yaml", f"version: 1\n{text}")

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
