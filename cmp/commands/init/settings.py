"""Proposes the policy's `audit` key, so that nobody has to repeat a flag."""

import os
from collections.abc import Iterable, Mapping
from glob import escape
from pathlib import Path
from typing import Any

from cmp.clients.urls import redact
from cmp.repository.model import App, Repository, RepositoryOptions


def given_settings(flags: RepositoryOptions, folder: Path) -> dict[str, Any]:
    """The settings that say what the command line said, for a policy in `folder`."""

    def relative(path: Path) -> str:
        return os.path.relpath(path.resolve(), folder.resolve())

    settings = {
        "roots": list(map(relative, flags.roots)),
        "clusters": flags.clusters_file and relative(flags.clusters_file),
        "repoMap": {redact(url): relative(path) for url, path in flags.repo_map.items()},
        "kubeVersion": flags.kube_version,
        "apiVersions": list(flags.api_versions),
    }
    return {key: value for key, value in settings.items() if value}


def cures(repository: Repository) -> dict[str, dict[str, str]]:
    """The settings that are likely to make more apps render."""
    found: dict[str, dict[str, str]] = {}
    for cure in (cure for failure in repository.failures for cure in failure.cures if cure.value):
        found.setdefault(cure.setting, {}).setdefault(cure.key, cure.value)
    return found


def with_cures(options: RepositoryOptions, found: Mapping[str, Mapping[str, str]], root: Path) -> RepositoryOptions:
    return options._replace(
        repo_map={**dict.fromkeys(found.get("repoMap", ()), root), **options.repo_map},
        renderers=tuple({**found.get("renderers", {}), **dict(options.renderers)}.items()),
    )


def seen_settings(repository: Repository) -> dict[str, Any]:
    """The gaps that were accepted, and the apps that the administrator's policy gives to the proxy."""
    settings: dict[str, Any] = {}
    if gaps := sorted({escape(failure.app) for failure in repository.failures}):
        settings["allowIncomplete"] = gaps
    if (proxy := repository.policy.proxy).apps:
        excepted = {"except": list(proxy.excepted)} if proxy.excepted else {}
        settings["proxy"] = {"apps": list(proxy.apps), **excepted, "mode": proxy.mode}
    return settings


def with_no_parent(repository: Repository) -> list[App]:
    """The Applications that stand alone in a repository whose other apps have a parent. Some may be retired."""
    parents = {node[:2] for app in repository.apps for node in app.lineage[:-1]}
    alone = (app for app in repository.apps if app.manifest and not app.lineage[1:])
    failed = {failure.file for failure in repository.failures}
    return [app for app in alone if parents and app.lineage[0][:2] not in parents and app.file not in failed]


def by_file(apps: Iterable[App], repository: Repository) -> dict[str, list[App]]:
    """Group apps by what would have to be excluded: their folder if it holds no other app, and else their file."""
    alone = list(apps)
    others = {app.file for app in repository.apps if app not in alone} | {each.file for each in repository.failures}
    groups: dict[str, list[App]] = {}
    for app in alone:
        folder = os.path.dirname(app.file)  # noqa: PTH120
        if app.file not in others:
            is_apart = folder and not any(file.startswith(f"{folder}/") for file in others)
            groups.setdefault(folder if is_apart else app.file, []).append(app)
    return groups
