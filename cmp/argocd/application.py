"""An Argo CD Application, as far as rendering needs to know it."""

from typing import Any, NamedTuple

from cmp.argocd.plugin import PLUGIN_NAME
from cmp.argocd.tracking import AppRef, control_namespace
from cmp.errors import StewardError
from cmp.kube.fields import dig, mapping, string
from cmp.yamltext.loader import load_all

# One entry of an Application's `sources`, as it was written.
SourceSpec = dict[str, Any]


class ApplicationSource(NamedTuple):
    """One source of an Application. `ref` is the name by which other sources read its files."""

    repo_url: str
    path: str
    chart: str
    revision: str
    ref: str
    spec: SourceSpec

    @classmethod
    def from_spec(cls, spec: SourceSpec, where: str = "a source") -> "ApplicationSource":
        def text(field: str) -> str:
            value = spec.get(field)
            if isinstance(value, float | bool | list | dict):
                raise StewardError(f"{where}: {field} must be a string. Put it in quotes")
            return "" if value is None else str(value)

        return cls(text("repoURL"), text("path"), text("chart"), text("targetRevision"), text("ref"), spec)

    @property
    def tag_prefix(self) -> str:
        return string(self.spec, "tagPrefix")

    @property
    def plugin_name(self) -> str:
        return string(self.spec, "plugin", "name")

    @property
    def uses_steward(self) -> bool:
        """Whether it names this plugin, with or without the version that Argo CD adds to a plugin's name."""
        version = self.plugin_name.removeprefix(f"{PLUGIN_NAME}-").removeprefix("v")
        return self.plugin_name == PLUGIN_NAME or (self.plugin_name.startswith(PLUGIN_NAME) and version[:1].isdecimal())

    @property
    def chart_repository(self) -> str:
        """`repo_url` as helm needs it. Argo CD takes a chart repository without a scheme for an OCI registry."""
        return self.repo_url if "://" in self.repo_url else f"oci://{self.repo_url}"

    @property
    def is_git(self) -> bool:
        return not self.chart and not self.repo_url.startswith("oci://")

    @property
    def renders(self) -> bool:
        """False for a source that is there only for its `ref`."""
        return bool(self.path or self.chart or not self.ref or self.repo_url.startswith("oci://"))


class Application(NamedTuple):
    name: str
    namespace: str
    project: str
    destination_namespace: str
    sources: tuple[ApplicationSource, ...]
    data: dict[str, Any]
    origin: str = ""
    line: int = 0

    @classmethod
    def from_object(cls, data: dict[str, Any], origin: str = "", line: int = 0) -> "Application":
        name, spec = string(data, "metadata", "name"), mapping(data, "spec")
        where = f"{origin}{f':{line}' if line else ''}: " if origin else ""
        if not name:
            raise StewardError(f"{where}an Application has no metadata.name")
        where += f"Application {name}"
        specs = spec.get("sources") or [spec.get("source") or _dry_source(spec)]
        if not isinstance(specs, list) or not all(isinstance(entry, dict) and entry for entry in specs):
            raise StewardError(f"{where} needs spec.source, or a list of them in spec.sources")
        return cls(
            name=name,
            namespace=string(data, "metadata", "namespace"),
            project=string(spec, "project") or "default",
            destination_namespace=string(spec, "destination", "namespace"),
            sources=tuple(ApplicationSource.from_spec(entry, where) for entry in specs),
            data=data,
            origin=origin,
            line=line,
        )

    @property
    def ref(self) -> AppRef:
        """The app's identity. It leaves out Argo CD's own namespace, which CMP_ARGOCD_NAMESPACE names."""
        return AppRef(self.name, "" if self.namespace == control_namespace() else self.namespace)


def read_argo_objects(data: bytes, origin: str) -> list[dict[str, Any]]:
    """The Applications and ApplicationSets in a file, whatever else it holds."""
    objects = []
    for content in load_all(data, origin):
        items = dig(content, "items")
        objects += items if isinstance(items, list) else [content]
    return list(filter(is_application_or_set, objects))


def read_applications(data: bytes, origin: str) -> list[Application]:
    found = read_argo_objects(data, origin)
    return [Application.from_object(content, origin) for content in found if content["kind"] == "Application"]


def is_application_or_set(data: Any) -> bool:
    is_argo = string(data, "apiVersion").startswith("argoproj.io/")
    return is_argo and string(data, "kind") in ("Application", "ApplicationSet")


def _dry_source(spec: dict[str, Any]) -> Any:
    """The source hydrator's dry source, whose render is what gets synced."""
    return dig(spec, "sourceHydrator", "drySource")
