"""One render in progress: what was asked for, its limits, and a record of what it read."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from cmp.clients.deadline import Deadline
from cmp.source.build import BuildEnvironment, substitute
from cmp.source.parameters import HelmFlags, ParameterValues
from cmp.source.workspace import Workspace

# All that a child process sees of the sidecar's environment. The second list is only for children that download.
BASIC_VARIABLES = ("PATH",)
NETWORK_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSH_COMMAND", "GIT_CONFIG_GLOBAL"),
)


class RenderRequest:
    """What a renderer works from. The renderer fills in `inputs` and `pinned`, for the `Rendered`."""

    def __init__(
        self,
        workspace: Workspace,
        build: BuildEnvironment,
        parameters: ParameterValues,
        *,
        flags: HelmFlags | None = None,
        references: Mapping[str, Callable[[], Path]] | None = None,
        in_sidecar: bool = False,
        offline: bool = False,
        mapped: Callable[[str], Path | None] = lambda _: None,
    ) -> None:
        self.workspace = workspace
        self.build = build
        self.parameters = parameters
        self.flags = flags or HelmFlags()
        self.references = references or {}  # `$name` to the root of that source, which is fetched when asked for.
        self.in_sidecar = in_sidecar
        self.has_sidecar_rules = in_sidecar  # `cmp migrate` sets this too, to see what the sidecar would refuse.
        self.mapped = mapped  # The folder that --repo-map gives for a chart repository's URL.
        self.offline = offline
        self.deadline = Deadline.from_environment(in_sidecar)
        self.inputs: set[Path] = set()
        self.value_files: set[Path] = set()  # What helm was given as values, which its errors must not show.
        self.pinned = True
        self.label = ""  # What to call a source that lies in a temporary folder.
        self.packing: tuple[Path, ...] = ()  # The mapped charts that this one is a dependency of.

    @property
    def checks_schemas(self) -> bool:
        """Whether a chart's schemas must be checked for references to the outside before helm loads them."""
        return self.has_sidecar_rules and not self.parameters.get("helm.skipSchemaValidation")

    def describe(self) -> str:
        """What a message calls the source."""
        shown = self.workspace.show(self.workspace.directory)
        if shown == ".":
            shown = "the source" if self.in_sidecar else str(self.workspace.directory)
        return self.label or shown

    def read_tree(self, directory: Path) -> list[tuple[str, Path]]:
        """Note that all of a folder is read, wherever its links lead. Returns each file's name and real path."""
        files = self.workspace.files_under(directory)
        inside = f"{directory}/"
        self.inputs.update([directory], (path for _, path in files if not str(path).startswith(inside)))
        return files

    def substitute(self, text: str) -> str:
        """Expand the build environment's variables in `text`. Using the revision makes the render unpinned."""
        if "ARGOCD_APP_REVISION" in text:
            self.pinned = False
            if not self.build.revision and self.workspace.root and not self.in_sidecar:
                from cmp.clients.git import head

                self.build = self.build._replace(revision=head(self.workspace.root))
        return substitute(text, self.build.variables())

    def environment(self, scratch: Path, *, network: bool = False) -> dict[str, str]:
        """The environment for a child process, which in the sidecar holds only a few variables.

        Outside the sidecar it is the user's own, which version managers and credential helpers need.
        """
        if not self.in_sidecar:
            return {**os.environ, "TMPDIR": str(scratch)}
        names = BASIC_VARIABLES + (NETWORK_VARIABLES if network else ())
        kept = {name: os.environ[name] for name in names if name in os.environ}
        return {**kept, "HOME": str(scratch), "TMPDIR": str(scratch)}
