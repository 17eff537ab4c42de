"""What every source hands to the rewrite."""

from pathlib import Path
from typing import NamedTuple

from cmp.kube.resource import Resource


class StewardParameters(NamedTuple):
    """The plugin parameters that steer the rewrite rather than the render."""

    policy: str = ""
    require_policy: bool = False
    allow_empty: bool = False
    strict: bool = False
    only: tuple[str, ...] = ()
    suffix: str = ""


class Rendered(NamedTuple):
    resources: list[Resource]
    app: str = ""  # The Application's name, or "" when nobody gave one.
    namespace: str = ""
    directory: Path | None = None  # Policy files are looked for from `root` down to here.
    root: Path | None = None
    steward: StewardParameters = StewardParameters()
    in_sidecar: bool = False
    instance: str = ""  # The name that Argo CD tracks objects by: `namespace_name` outside its own namespace.
    tool: str = "file"
    plugin: bool = False  # Whether the source already names this plugin.
    inputs: tuple[Path, ...] = ()  # Files and whole trees that were read, and paths whose absence mattered.
    parts: tuple["Rendered", ...] = ()  # Each source's own Rendered, where the plugin would see them one at a time.
    pinned: bool = True  # False when the result can change while `inputs` stay the same.
