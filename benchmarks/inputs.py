"""Writes the inputs: apps of a given size, a chart from a render, and a repository of many apps."""

import re
import subprocess
from pathlib import Path

import yaml

from cmp.argocd.plugin import ALLOW_LOSS
from tests.harness.parts import (
    PLUGIN,
    WRITES_CRDS,
    WRITES_SECRETS,
    config_map,
    crd,
    deployment,
    resource,
    rule,
    service,
    webhook,
)
from tests.harness.repository import Repository, write_files


def app(objects: int) -> str:
    """An operator that installs a CRD, so that there is ordering to do, and services that each use its kind."""
    items = deployment("operator", WRITES_CRDS, rule("example.com", "widgets"))
    for number in range(objects // 5 + 1):
        name = f"web{number}"
        settings = resource("v1", "ConfigMap", name, data={"mode": "fast"})
        items += [resource("example.com/v1", "Widget", name, spec={}), *deployment(name), service(name), settings]
    return _dump(items[:objects])


def owned_crds(count: int) -> tuple[list[dict], dict]:
    """CRDs, and a policy with a rule for each."""
    owners = [{"crds": [f"*.g{number}.example.com"], "app": "bench"} for number in range(count)]
    return [crd(f"g{number}.example.com", "Widget") for number in range(count)], {"owners": owners}


def patched_objects(count: int) -> tuple[list[dict], dict]:
    """Objects, and a policy with a patch for each."""
    objects, edit = (
        [config_map(f"m{number}", mode="fast") for number in range(count)],
        {"op": "remove", "path": "/data"},
    )
    patches = [{"target": {"kind": "ConfigMap", "name": f"m{number}"}, "patch": [edit]} for number in range(count)]
    return objects, {"apps": {"bench": {"patches": patches}}}


def webhook_servers(count: int) -> tuple[list[dict], dict]:
    """Workloads that each serve a webhook for a kind of their own, with one object of it."""
    objects = []
    for name, group in ((f"hook{number}", f"g{number}.example.com") for number in range(count)):
        objects += [*deployment(name), *webhook(name, group, "widgets"), crd(group, "Widget")]
        objects.append(resource(f"{group}/v1", "Widget", name))
    return objects, {}


def secret_writers(count: int) -> tuple[list[dict], dict]:
    """Workloads that may each write any Secret and mount one that is not rendered, beside a webhook that needs one."""
    objects = [*webhook("web0", "example.com", "widgets"), crd("example.com", "Widget")]
    objects += (each for n in range(count) for each in deployment(f"web{n}", WRITES_SECRETS, secret=f"tls{n}"))
    return [*objects, resource("example.com/v1", "Widget", "first")], {}


def with_policy(folder: Path, objects: list[dict], policy: dict) -> Path:
    """A file of the objects, with the policy beside it."""
    return (
        write_files(folder, {"all.yaml": _dump(objects), ".cmp.yaml": _dump([{"version": 1, **policy}])}) / "all.yaml"
    )


def owning_apps(folder: Path, apps: int) -> Path:
    """A repository of plugin apps that each own a CRD by a rule of their own, and use their neighbour's."""
    repo, owners = Repository(folder), []
    for number in range(apps):
        name, used = f"app{number}", resource(f"g{max(number - 1, 0)}.example.com/v1", "Widget", f"w{number}")
        repo.add(name, _dump([crd(f"g{number}.example.com", "Widget"), config_map(name), used]), plugin=PLUGIN)
        owners.append({"crds": [f"*.g{number}.example.com"], "app": name})
    return repo.write_policy(_dump([{"owners": owners}])).root


def renamed_copies(text: str, copies: int) -> str:
    return "\n".join(re.sub(r"(?m)^  name: \"?", rf"\g<0>c{number}", text) for number in range(copies))


def allowing_loss(text: str) -> str:
    """A render whose CRDs all override the guard, so that it gets none."""
    head = "kind: CustomResourceDefinition\nmetadata:\n  annotations:\n"
    assert text.count(head) == text.count("\nkind: CustomResourceDefinition\n")
    return text.replace(head, f'{head}    {ALLOW_LOSS}: "true"\n')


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


def fleet(folder: Path, apps: int, crds: int) -> Repository:
    """A repository in which a tenth of the apps ship the CRDs, and each of the others uses a few."""
    repo, owners = Repository(folder), apps // 10
    for number in range(apps):
        name = f"operator-{number}" if number < owners else f"team-{number}"
        own = range(crds // owners if number < owners else 0)
        objects = [config_map(name), *(crd(f"g{number}.test", f"Thing{at}") for at in own)]
        used = {number % owners, number % 7, 0} if number >= owners else {number // 4} - {number}
        objects += (resource(f"g{group}.test/v1", "Thing1", name) for group in sorted(used))
        repo.add(name, objects, plugin=PLUGIN)
    return repo
