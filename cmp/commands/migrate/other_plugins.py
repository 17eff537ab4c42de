"""Finds signs that Argo CD gives a source to another plugin, by discovery. Naming this plugin would end that.

Discovery applies to a source with no helm, kustomize or directory settings. Other plugins are never run.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd import globs
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.fields import dig, fields_of, mapping, string
from cmp.kube.resource import Resource
from cmp.repository.files import list_files
from cmp.source.workspace import Workspace
from cmp.yamltext.loader import load_all

_KIND = "ConfigManagementPlugin"
# What argocd-vault-plugin, vals and SOPS, and plugins that run envsubst, replace.
_PLACEHOLDER = re.compile(rb"<path:[^>#\s]+#|avp\.kubernetes\.io/|\bref\+[a-z0-9]+://|ENC\[AES256_GCM|\$\{?ARGOCD_ENV_")


class OtherPlugin(NamedTuple):
    name: str
    file: str
    glob: str  # Empty where a command decides, or the definition cannot be read.

    def may_discover(self, source: Workspace | None) -> bool:
        """`source` is None if its files are not at hand."""
        if not self.glob or source is None:
            return True
        pattern = Path(os.path.normpath(f"{source.directory}/{self.glob}"))
        start = Path(os.path.commonpath([source.directory, pattern]))
        return pattern.exists() or any(globs.expand(start, pattern.relative_to(start).parts))

    @property
    def may_discover_chart(self) -> bool:
        """Whether it would take a chart from a repository, going by the files that every chart has."""
        name = self.glob.rpartition("/")[2] or "*"
        return any(globs.matches(name, each) for each in ("Chart.yaml", "values.yaml"))


@functools.cache
def discovering_plugins(root: Path) -> list[OtherPlugin]:
    """The plugins with a `discover` rule that the checkout defines: as a file, in a ConfigMap or in Helm values."""
    found = []
    for name in list_files(root):
        if name.endswith((".yaml", ".yml", ".json", ".tpl")) and (root / name).is_file():
            with suppress(StewardError):
                found += _plugins_in(read_bytes(root / name), name)
    return found


def placeholder_in(resources: Iterable[Resource]) -> Resource | None:
    """An object that holds what a secrets plugin would fill in."""
    return next((each for each in resources if not each.is_crd and _PLACEHOLDER.search(each.text)), None)


def _plugins_in(text: bytes, file: str) -> list[OtherPlugin]:
    if b"discover" not in text or b"generate" not in text:
        return []
    try:
        return [plugin for document in load_all(text, file) for plugin in _plugins_below(document, file)]
    except StewardError:  # a chart's template
        return [OtherPlugin("of unknown name", file, "")] if _KIND.encode() in text else []


def _plugins_below(document: Any, file: str) -> Iterator[OtherPlugin]:
    in_lists = (("", item) for _, value in fields_of(document) if isinstance(value, list) for item in value)
    for key, value in [("", document), *fields_of(document), *in_lists]:
        if isinstance(value, str) and _KIND in value and "\n" in value:
            yield from _plugins_in(value.encode(errors="replace"), file)
        elif string(value, "kind") == _KIND:
            yield from _plugin(string(value, "metadata", "name"), mapping(value, "spec"), file)
        elif key != "spec":  # the argo-cd chart's configs.cmp.plugins.NAME
            yield from _plugin(key, value, file)


def _plugin(name: str, spec: Any, file: str) -> Iterator[OtherPlugin]:
    glob = string(spec, "discover", "fileName") or string(spec, "discover", "find", "glob")
    if dig(spec, "generate", "command") and (glob or dig(spec, "discover", "find", "command")):
        yield OtherPlugin(name, file, glob)
