"""Writes the inputs: apps of a given size, a chart from a render, and a repository of many apps."""

import re
import subprocess
from pathlib import Path

import yaml

from tests.harness.parts import WRITES_CRDS, crd, deployment, resource, rule, service
from tests.harness.repository import Repository, write_files


def app(objects: int) -> str:
    """An operator that installs a CRD, so that there is ordering to do, and services that each use its kind."""
    items = deployment("operator", WRITES_CRDS, rule("example.com", "widgets"))
    for number in range(objects // 5 + 1):
        name = f"web{number}"
        settings = resource("v1", "ConfigMap", name, data={"mode": "fast"})
        items += [resource("example.com/v1", "Widget", name, spec={}), *deployment(name), service(name), settings]
    return _dump(items[:objects])


def renamed_copies(text: str, copies: int) -> str:
    return "\n".join(re.sub(r"(?m)^  name: \"?", rf"\g<0>c{number}", text) for number in range(copies))


def chart(folder: Path, render: str) -> Path:
    """It has no logic, so Helm is as quick as it can be, and the ratio at its worst."""
    files = {"Chart.yaml": "apiVersion: v2\nname: large\nversion: 1.0.0\n"}
    for number, text in enumerate(re.split(r"(?m)^---\n", render)):
        if "\nkind: CustomResourceDefinition" in text:
            files[f"crds/{number}.yaml"] = text
        else:
            files[f"templates/{number}.yaml"] = text.replace("{{", '{{ "{{" }}')
    return write_files(folder, files)


def repository(folder: Path, apps: int) -> tuple[Path, Path]:
    """Half charts and half kustomizations, every tenth with a CRD. Returns it and the list of its bare commands."""
    repo, commands = Repository(folder), []
    for number in range(apps):
        name, path = f"app{number}", folder / "apps" / f"app{number}"
        objects = [*deployment(name, rule("", "pods")), service(name), resource("v1", "ConfigMap", name)]
        text = _dump(objects + [crd(f"{name}.example.com", "Widget")] * (number % 10 < 1))
        if number % 2:
            write_files(path, {"kustomization.yaml": "resources: [all.yaml]\nnamespace: apps\n", "all.yaml": text})
            commands.append(f"kustomize build {path}")
        else:
            write_files(
                path, {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n", "templates/all.yaml": text}
            )
            commands.append(f"helm template {name} {path} --namespace apps --include-crds")
        repo.add(name, None)
    repo.commit()
    subprocess.run(["git", "gc", "--quiet"], cwd=folder, check=True)
    return folder, write_files(folder.parent, {"commands": "\n".join(commands)}) / "commands"


def _dump(objects: list[dict]) -> str:
    return yaml.dump_all(objects, Dumper=yaml.CSafeDumper, sort_keys=False)
