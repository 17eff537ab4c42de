"""Reads an Application's `ignoreDifferences`."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from cmp.kube.fields import mappings, string, strings
from cmp.kube.resource import ResourceKey
from cmp.yamltext.patches import steps

RESPECT = "RespectIgnoreDifferences=true"

_SELECTION = re.compile(r"select\(.*\)")
_JQ_FIELD = re.compile(r'\.(\w+)|"([^"]+)"')


def covers(entry: Mapping[str, Any], key: ResourceKey) -> bool:
    return (
        fnmatchcase(key.group, string(entry, "group"))
        and fnmatchcase(key.kind, string(entry, "kind"))
        and string(entry, "name") in ("", key.name)
        and string(entry, "namespace") in ("", key.namespace)
    )


def respected_differences(application: Mapping[str, Any], key: ResourceKey) -> list[tuple[str, ...]]:
    """List the fields that a sync takes from the live object. Each is a path with no step for a list's items."""
    if RESPECT not in strings(application, "spec", "syncPolicy", "syncOptions"):
        return []
    paths: list[list[str]] = []
    for entry in mappings(application, "spec", "ignoreDifferences"):
        if covers(entry, key):
            paths += map(steps, strings(entry, "jsonPointers"))
            for expression in strings(entry, "jqPathExpressions"):
                paths.append(list(map("".join, _JQ_FIELD.findall(_SELECTION.sub("", expression)))))
    return [tuple(step for step in path if not step.isdigit()) for path in paths if path]
