"""A custom resource, from a repository or a cluster."""

from typing import Any, NamedTuple

from cmp.kube.fields import string


class CustomResource(NamedTuple):
    data: dict[str, Any]
    name: str
    file: str = ""
    line: int = 0
    is_live: bool = False
    is_patch: bool = False
    """A Kustomize patch holds only part of an object, so nothing is missing from it."""

    @property
    def version(self) -> str:
        return string(self.data, "apiVersion").rpartition("/")[2]
