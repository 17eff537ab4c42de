"""Reads and writes manifests for tests without the product's reader, so that the two cannot share a mistake."""

import json

import yaml


class _Loader(yaml.CSafeLoader):
    """Leaves a bare `=` and dates as the strings that Kubernetes takes them for."""


for _tag in ("value", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.CSafeLoader.construct_scalar)


def load(text: str | bytes) -> list[dict]:
    return [document for document in yaml.load_all(text, _Loader) if document]


def dump(objects: list[dict]) -> str:
    """One JSON document for each object: JSON is YAML in which no scalar is ambiguous."""
    return "".join(f"---\n{json.dumps(item, ensure_ascii=False)}\n" for item in objects)


def dump_block(objects: list[dict]) -> str:
    """Block-style YAML with no anchors, as people and charts write it."""
    return yaml.safe_dump_all(json.loads(json.dumps(objects)), sort_keys=False)


def text_of(content: list[dict] | str) -> str:
    return content if isinstance(content, str) else dump(content)


def join(*streams: str) -> str:
    return "\n---\n".join(streams)


def dig(value, *path, default=None):
    """The value at a path of keys, or `default` where the path ends early."""
    for key in path:
        if not isinstance(value, dict) or value.get(key) is None:
            return default
        value = value[key]
    return value
