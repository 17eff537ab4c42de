"""An Application's Kustomize options, as the `kustomize edit` commands that Argo CD runs, in its order."""

import os
from typing import Any

from cmp.errors import StewardError
from cmp.source.job import Job
from cmp.yamltext.loader import load_one

LABEL_SWITCHES = {
    "kustomize.forceCommonLabels": "--force",
    "kustomize.labelWithoutSelector": "--without-selector",
    "kustomize.labelIncludeTemplates": "--include-templates",
}


def edit_commands(job: Job) -> list[list[str]]:
    """The words after `kustomize edit`. `--` comes before every value, so that none can pass for a flag."""
    settings = job.settings

    def single(name: str) -> list[str]:
        return [settings[name]] if settings.get(name) else []

    def pairs(name: str, substituted: bool) -> list[str]:
        return [
            f"{key}:{job.substitute(text) if substituted else text}" for key, text in settings.get(name, {}).items()
        ]

    commands = (
        (["set", "nameprefix"], single("kustomize.namePrefix")),
        (["set", "namesuffix"], single("kustomize.nameSuffix")),
        (["set", "image"], [job.substitute(image) for image in settings.get("kustomize.images", ())]),
        (["set", "replicas"], _replicas(job)),
        (
            ["add", "label", *(flag for name, flag in LABEL_SWITCHES.items() if settings.get(name))],
            pairs("kustomize.commonLabels", True),
        ),
        (
            ["add", "annotation", *(["--force"] if settings.get("kustomize.forceCommonAnnotations") else [])],
            pairs("kustomize.commonAnnotations", settings.get("kustomize.commonAnnotationsEnvsubst", False)),
        ),
        (["set", "namespace"], single("kustomize.namespace")),
        (["add", "component"], components(job)),
    )
    return [[*command, "--", *values] for command, values in commands if values]


def components(job: Job) -> list[str]:
    names = list(job.settings.get("kustomize.components", ()))
    if not job.settings.get("kustomize.ignoreMissingComponents"):
        return names
    paths = [job.workspace.confine(job.workspace.directory / name, f"the component {name}") for name in names]
    job.inputs.update(paths)
    return [name for name, path in zip(names, paths, strict=True) if os.path.exists(path)]  # noqa: PTH110


def patches(job: Job) -> list[dict[str, Any]]:
    entries = load_one(job.settings.get("kustomize.patches", "").encode(), "the parameter kustomize.patches") or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise StewardError("kustomize.patches must be a YAML list whose entries have a patch or a path, and a target")
    return entries


def _replicas(job: Job) -> list[str]:
    counts = job.settings.get("kustomize.replicas", {})
    for name, count in counts.items():
        if not count.isdecimal():
            raise StewardError(f"kustomize.replicas gives {name} the count {count!r}. Give a whole number")
    return [f"{name}={count}" for name, count in counts.items()]
