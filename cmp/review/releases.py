"""Which release of its project a CRD comes from, as far as its labels and annotations tell."""

import re

from cmp.kube.resource import Resource

_VERSION_KEY = re.compile(r".+/(bundle-)?version|helm\.sh/chart")
# This one is the version of the generator.
_NOT_A_RELEASE = "controller-gen.kubebuilder.io/version"
_RELEASE = re.compile(
    r"(?:(?P<chart>.+?)-)??v?(?P<numbers>[0-9]{1,9}(?:\.[0-9]{1,9}){1,2})(?:-(?P<pre>[\w.-]+))?(?:[+_].*)?"
)


def release_of(crd: Resource) -> str:
    return next(iter(_marks(crd).values()), "")


def is_older(crd: Resource, other: Resource) -> bool:
    return step_back(other, crd) is not None


def step_back(old: Resource, new: Resource) -> tuple[str, str, str] | None:
    """The mark by which `new` is the older release, with its old and new value. The most telling mark decides."""
    old_marks, new_marks = _marks(old), _marks(new)
    for key, value in old_marks.items():
        before, after = _RELEASE.fullmatch(value), _RELEASE.fullmatch(new_marks.get(key, ""))
        if before and after and before["chart"] == after["chart"] and _rank(before) != _rank(after):
            return (key, value, new_marks[key]) if _rank(after) < _rank(before) else None
    return None


def _marks(crd: Resource) -> dict[str, str]:
    """A project's own mark comes first, then the packager's."""
    marks = {
        key: value
        for key, value in {**crd.labels, **crd.annotations}.items()
        if _VERSION_KEY.fullmatch(key) and key != _NOT_A_RELEASE
        if isinstance(value, str) and len(value) < 100 and _RELEASE.fullmatch(value)
    }
    return dict(sorted(marks.items(), key=lambda mark: (mark[0].startswith(("app.kubernetes.io/", "helm.sh/")), mark)))


def _rank(release: re.Match[str]) -> tuple[list[int], bool, list[str]]:
    numbers = [*map(int, release["numbers"].split(".")), 0][:3]
    stage = [part.zfill(12) if part.isdigit() else part for part in re.findall(r"\d+|[^\W\d]+", release["pre"] or "")]
    return numbers, not stage, stage
