"""Argo CD's build environment: the app and cluster that a render is for, and the `$ARGOCD_APP_*` variables."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from cmp.argocd.tracking import AppRef
from cmp.errors import StewardError

# Go's os.Expand: a braced name, one special character, or a run of word characters. An unclosed `${` is dropped.
VARIABLE = r"\$(?:\{([^}]*)\}|([*#$@!?0-9-])|([A-Za-z0-9_]+)|\{)"


class BuildEnvironment(NamedTuple):
    """What Argo CD tells a renderer. `namespace` is the destination, and `revision` the resolved commit."""

    app: AppRef = AppRef()
    namespace: str = ""
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    project: str = ""
    repo_url: str = ""
    path: str = ""
    target_revision: str = ""
    revision: str = ""

    @classmethod
    def from_environment(cls) -> "BuildEnvironment":
        """What Argo CD has put into the sidecar's environment."""
        variable = os.environ.get
        return cls(
            app=AppRef.parse(variable("ARGOCD_APP_NAME", "")),
            namespace=variable("ARGOCD_APP_NAMESPACE", ""),
            kube_version=variable("KUBE_VERSION", ""),
            api_versions=tuple(filter(None, variable("KUBE_API_VERSIONS", "").split(","))),
            project=variable("ARGOCD_APP_PROJECT_NAME", ""),
            repo_url=variable("ARGOCD_APP_SOURCE_REPO_URL", ""),
            path=variable("ARGOCD_APP_SOURCE_PATH", ""),
            target_revision=variable("ARGOCD_APP_SOURCE_TARGET_REVISION", ""),
            revision=variable("ARGOCD_APP_REVISION", ""),
        )

    def variables(self) -> dict[str, str]:
        return {
            "ARGOCD_APP_NAME": self.app.instance,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.project,
            "ARGOCD_APP_REVISION": self.revision,
            "ARGOCD_APP_REVISION_SHORT": self.revision[:7],
            "ARGOCD_APP_REVISION_SHORT_8": self.revision[:8],
            "ARGOCD_APP_SOURCE_REPO_URL": self.repo_url,
            "ARGOCD_APP_SOURCE_PATH": self.path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.target_revision,
        }


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """Expand `$NAME` and `${NAME}` from `variables` alone. An unknown name becomes empty, and `$$` gives `$`."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3] or ""
        return "$" if name == "$" else variables.get(name, "")

    return re.sub(VARIABLE, value, text) if "$" in text else text


def plain_kube_version(version: str) -> str:
    """A Kubernetes version with only its numbers. Charts reject what clusters report, such as `1.31+`."""
    if not version:
        return ""
    match = re.match(r"\s*v?([0-9]+(?:\.[0-9]+)+)", version)
    if not match:
        raise StewardError(f"{version!r} is not a Kubernetes version. Give one such as 1.34 or 1.34.1")
    return ".".join(str(int(part)) for part in match[1].split("."))
