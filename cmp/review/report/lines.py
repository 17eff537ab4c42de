"""Finds the line of a CRD's text that a remark is about."""

from collections.abc import Callable

import yaml

from cmp.kube.resource import Resource
from cmp.review.remark import Remark
from cmp.review.schema import Step


def line_finder(crd: Resource) -> Callable[[Remark], int]:
    """A field that is not there, such as one that was removed, gives the line of its nearest parent."""
    if crd.parent_list or not crd.line:
        return lambda _: crd.line
    crd.data  # noqa: B018 - refuses what is nested deeply enough to crash libyaml's composer
    try:
        root = yaml.compose(crd.text, yaml.CSafeLoader)
    except yaml.YAMLError:
        return lambda _: crd.line

    def line_of(remark: Remark) -> int:
        offset, node = 0, root
        for key in _keys(remark):
            if not (found := _child(node, key)):
                break
            offset, node = found
        return crd.line + offset

    return line_of


def _keys(remark: Remark) -> list[str]:
    keys = ["spec", "versions", remark.versions[0]] if remark.versions else []
    if keys and remark.path is not None:
        keys += ["schema", "openAPIV3Schema"]
        for step in remark.path:
            if isinstance(step, Step):
                keys.append("items" if step is Step.ITEMS else "additionalProperties")
            else:
                keys += ["properties", step]
    return keys


def _child(node: yaml.Node | None, key: str) -> tuple[int, yaml.Node] | None:
    """A mapping's entry by its key, or a list's by its name."""
    if isinstance(node, yaml.MappingNode):
        return next(((name.start_mark.line, value) for name, value in node.value if name.value == key), None)
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if (name := _child(item, "name")) and name[1].value == key:
                return item.start_mark.line, item
    return None
