"""Finds the custom resources of some CRDs in a repository."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from cmp.findings import Finding
from cmp.kube.resource import GroupKind
from cmp.review.impact.resource import CustomResource, objects_unchecked
from cmp.review.inputs.folders import Found, search
from cmp.review.inputs.sides import is_rendered, render
from cmp.source.render import render_path


def find_resources(
    paths: Sequence[Path], kinds: Collection[GroupKind], *, renders: bool
) -> tuple[dict[GroupKind, list[CustomResource]], list[Finding]]:
    """The resources by group and kind, and a finding for each file that may hold some and could not be read.

    Unless it `renders`, a folder that is itself a kustomization is searched like any other.
    """
    groups = b"|".join(re.escape(group.encode()) for group in sorted({group for group, _ in kinds}))
    pattern = re.compile(rb"(?:%b)\\?/v" % groups)
    resources: dict[GroupKind, list[CustomResource]] = {kind: [] for kind in kinds}
    unread: list[Finding] = []
    for path in paths:
        found = _read(path, pattern, renders)
        for objects, is_patch in ((found.resources, False), (found.patches, True)):
            for one in objects:
                if one.group_kind in resources:
                    resources[one.group_kind].append(CustomResource(one, is_patch=is_patch))
        for failed, error in found.failures.items():
            cause = str(error).partition("\n")[0].rstrip(".")
            message = f"May hold custom resources, and was not checked: {cause}. Render it and pass `--resources`."
            unread += objects_unchecked(str(failed), message, str(failed))
    return resources, unread


def _read(path: Path, pattern: re.Pattern[bytes], renders: bool) -> Found:
    if renders and is_rendered(path):
        return Found(render(path), [], {})
    if path.is_dir():
        return search(path, pattern, lambda chart: render(chart, offline=True))
    return Found(render_path(str(path)).resources, [], {})
