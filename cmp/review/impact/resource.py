"""A custom resource to try against a new CRD. This is apart from the trial, whose libraries are slow to import."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.findings import Problem, rule
from cmp.kube.resource import Resource


class CustomResource(NamedTuple):
    resource: Resource
    is_live: bool = False
    # Whether it is a Kustomize patch.
    is_patch: bool = False


@rule("objects-unchecked", "warning", "Custom resources that an upgrade may break could not be read or converted.")
def objects_unchecked(subject: str, why: str, file: str = "") -> Iterator[Problem]:
    yield Problem(subject, why, file=file)
