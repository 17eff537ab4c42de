"""Reads which files, folders and URLs a kustomization refers to. Nothing here opens them.

Field names are in lower case throughout, because kustomize accepts them in any case.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from cmp.errors import StewardError
from cmp.yamltext.loader import load_all

_BASE_FIELDS = ("resources", "bases", "components")
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
_PATCH_FIELDS = ("patches", "patchesstrategicmerge", "patchesjson6902")
_FILE_FIELDS = frozenset(
    {"path", "paths", "files", "env", "envs", "crds", "configurations", "patches", "patchesstrategicmerge"}
    | {"targetfilepath", "valuesfile", "additionalvaluesfiles", "confighome"}
)
# These hold the user's own data, or paths into objects, so a `path` inside them is no file.
_DATA_FIELDS = frozenset(
    {"valuesinline", "metadata", "labels", "commonlabels", "annotations", "commonannotations"}
    | {"fieldspecs", "fields", "options", "generatoroptions", "targets"}
)


class KustomizationReference(NamedTuple):
    """A path or URL as a kustomization spells it, and what kustomize does with it.

    A `base` gives objects, a `plugin` configures a generator or transformer (and may be inline YAML), a `patch` changes
    objects, and a `file` is any other input.
    """

    role: Literal["base", "plugin", "patch", "file"]
    path: str


def read_references(text: bytes) -> list[KustomizationReference]:
    """The references in a kustomization file. One that is not valid YAML has none: its build reports that."""
    try:
        return [reference for kustomization in load_all(text, "") for reference in references(kustomization)]
    except StewardError:
        return []


def references(kustomization: Any) -> Iterator[KustomizationReference]:
    """The references in a parsed kustomization.

    >>> [*map(tuple, references({"resources": ["../base"], "patches": [{"path": "size.yaml"}]}))]
    [('base', '../base'), ('patch', 'size.yaml')]
    """
    yield from (KustomizationReference("base", path) for path in field_strings(kustomization, *_BASE_FIELDS))
    yield from (KustomizationReference("plugin", path) for path in field_strings(kustomization, *_PLUGIN_FIELDS))
    for field, value in kustomization.items() if isinstance(kustomization, dict) else ():
        for path in file_paths({field: value}):
            yield KustomizationReference("patch" if field.casefold() in _PATCH_FIELDS else "file", path)


def file_paths(content: Any) -> Iterator[str]:
    """The files that a kustomization, or the configuration of a generator or transformer, names at any depth."""
    for field in dict.fromkeys(map(str.casefold, content)) if isinstance(content, dict) else ():
        for value in field_values(content, field) if field not in _DATA_FIELDS else ():
            if not isinstance(value, str):
                yield from file_paths(value)
            elif field in _FILE_FIELDS and value and "\n" not in value:
                yield value.split("=", 1)[-1] if field == "files" else value


def field_values(content: Any, *fields: str) -> Iterator[Any]:
    """The values of these fields, with lists flattened."""
    for field, value in content.items() if isinstance(content, dict) else ():
        if field.casefold() in fields:
            yield from value if isinstance(value, list) else [value]


def field_strings(content: Any, *fields: str) -> Iterator[str]:
    """As `field_values`, but only the scalars, as text."""
    return (str(value) for value in field_values(content, *fields) if isinstance(value, str | int | float))
