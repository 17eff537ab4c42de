"""The result of a render, which the rewrite takes as its input."""

from pathlib import Path
from typing import NamedTuple

from cmp.argocd.tracking import AppRef
from cmp.kube.resource import Resource
from cmp.source.parameters import RewriteParameters


class Rendered(NamedTuple):
    """The objects of one render, and what is known of where they came from."""

    resources: list[Resource]
    app: AppRef = AppRef()  # Empty when nobody named the app.
    namespace: str = ""  # The destination namespace.
    directory: Path | None = None  # Policy files are looked for from `root` down to here.
    root: Path | None = None
    steward: RewriteParameters = RewriteParameters()
    in_sidecar: bool = False
    tool: str = "file"
    plugin: bool = False  # Whether the source already names this plugin.
    proxied: bool = False  # Whether it does not, and the proxy rewrites it.
    inputs: tuple[Path, ...] = ()  # Files and whole trees that were read, and paths whose absence mattered.
    parts: tuple["Rendered", ...] = ()  # Each source's own result, where the plugin would see them one at a time.
    pinned: bool = True  # False when the result can change while `inputs` stay the same.
    # What the destination serves, as far as anyone has said. None where the gates are told that after the rewrite.
    api_versions: tuple[str, ...] | None = ()

    @property
    def is_rewritten(self) -> bool:
        """Whether Argo CD gets the rewrite of it. The proxy passes an empty source on."""
        return self.plugin or (self.proxied and bool(self.resources))
