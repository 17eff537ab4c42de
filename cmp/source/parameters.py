"""The plugin's parameters, and their checked values.

One table drives their parsing, their announcement, the manual and `cmp migrate`. A parameter that stands for a field of
an Application is named by that field's path, so there is nothing new to learn. Plugin parameters, `--param` and native
fields all end up as `ParameterValues`. No message quotes a value, as it could be a secret.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.errors import StewardError, suggestion

TEXT, FLAG, LIST, MAP = "string", "boolean", "array", "map"
TOOLS = ("helm", "kustomize", "directory")

# By name. A value is a str, a bool, a list of str or a dict of str, as its parameter's shape says.
ParameterValues = Mapping[str, Any]


class RewriteParameters(NamedTuple):
    """The plugin parameters that steer the rewrite rather than the render."""

    policy: str = ""
    require_policy: bool = False
    allow_empty: bool = False
    strict: bool = False
    only: tuple[str, ...] = ()
    suffix: str = ""


class HelmFlags(NamedTuple):
    """`--values` and `--set*` from the command line. They keep Helm's meaning, and may name any file."""

    values: Sequence[str] = ()
    set: Sequence[str] = ()
    set_string: Sequence[str] = ()
    set_file: Sequence[str] = ()


class Parameter(NamedTuple):
    name: str
    shape: str
    help: str
    choices: tuple[str, ...] = ()

    @property
    def tool(self) -> str:
        """The renderer that reads it, or "" for one that applies to any source."""
        return self.name.rpartition(".")[0].partition(".")[0]


PARAMETERS = (
    Parameter("policy", TEXT, "Ownership policy as YAML, laid over the repository's .cmp.yaml files."),
    Parameter("require-policy", FLAG, "Fail when the app finds no policy."),
    Parameter("allow-empty", FLAG, "Accept a render that holds no objects."),
    Parameter("strict", FLAG, "Parse every byte of the render, not only the parts that the rewrite reads."),
    Parameter("only", LIST, "Sync only these objects (Kind, Kind/name or Kind/namespace/name) and skip the rest."),
    Parameter(
        "suffix", TEXT, "Ends the names of the objects that the plugin adds. Each source of an app needs its own."
    ),
    Parameter("type", TEXT, "The renderer, where the files and the other parameters leave it open.", TOOLS),
    Parameter("helm.releaseName", TEXT, "The release's name. The default is the Application's name."),
    Parameter("helm.namespace", TEXT, "The release's namespace. The default is the destination namespace."),
    Parameter("helm.valueFiles", LIST, "Values files, weakest first: paths, globs, /paths from the root, or URLs."),
    Parameter("helm.ignoreMissingValueFiles", FLAG, "Skip values files that don't exist and globs that match none."),
    Parameter("helm.values", TEXT, "Values as YAML, stronger than the files. Stands for valuesObject too."),
    Parameter("helm.parameters", MAP, "Values as for --set. Commas are escaped and build variables substituted."),
    Parameter("helm.stringParameters", MAP, "Values as for --set-string: the parameters that have forceString."),
    Parameter("helm.fileParameters", MAP, "Values read from files, as for --set-file."),
    Parameter("helm.kubeVersion", TEXT, "The Kubernetes version that the chart sees, in place of the cluster's."),
    Parameter("helm.apiVersions", LIST, "The API versions that the chart sees, in place of the cluster's."),
    Parameter("helm.skipCrds", FLAG, "Leave out the chart's crds/ folders."),
    Parameter("helm.skipTests", FLAG, "Leave out the chart's test hooks."),
    Parameter("helm.skipSchemaValidation", FLAG, "Don't check the values against values.schema.json."),
    Parameter("helm.passCredentials", FLAG, "Send a chart repository's credentials to the hosts that its index names."),
    Parameter("helm.version", TEXT, "Accepted as Argo CD accepts it. The installed helm runs.", ("v3", "v4")),
    Parameter("kustomize.namePrefix", TEXT, "A prefix for every object's name."),
    Parameter("kustomize.nameSuffix", TEXT, "A suffix for every object's name."),
    Parameter("kustomize.namespace", TEXT, "The namespace that Kustomize sets on every object."),
    Parameter("kustomize.images", LIST, "Image overrides, such as app=registry.example.com/app:1.2."),
    Parameter("kustomize.replicas", MAP, "Replica counts by workload name."),
    Parameter("kustomize.commonLabels", MAP, "Labels for every object. Build variables are substituted."),
    Parameter("kustomize.forceCommonLabels", FLAG, "Overwrite labels that the kustomization already sets."),
    Parameter("kustomize.labelWithoutSelector", FLAG, "Keep the labels out of selectors and templates."),
    Parameter("kustomize.labelIncludeTemplates", FLAG, "With labelWithoutSelector, still label the templates."),
    Parameter("kustomize.commonAnnotations", MAP, "Annotations for every object."),
    Parameter("kustomize.forceCommonAnnotations", FLAG, "Overwrite annotations that the kustomization already sets."),
    Parameter("kustomize.commonAnnotationsEnvsubst", FLAG, "Substitute build variables in the annotations."),
    Parameter("kustomize.patches", TEXT, "A YAML list of patches, added after the kustomization's own."),
    Parameter("kustomize.components", LIST, "Components to add, relative to the app."),
    Parameter("kustomize.ignoreMissingComponents", FLAG, "Skip components that don't exist."),
    Parameter("kustomize.kubeVersion", TEXT, "The Kubernetes version for helmCharts, in place of the cluster's."),
    Parameter("kustomize.apiVersions", LIST, "The API versions for helmCharts, in place of the cluster's."),
    Parameter("kustomize.version", TEXT, "A version that the administrator lists in CMP_KUSTOMIZE_VERSIONS."),
    Parameter(
        "kustomize.loadRestrictor",
        TEXT,
        "With LoadRestrictionsNone, a kustomization may read files anywhere in the repository.",
        ("LoadRestrictionsRootOnly", "LoadRestrictionsNone"),
    ),
    Parameter("directory.recurse", FLAG, "Read subdirectories too."),
    Parameter("directory.include", TEXT, "Read only the files that match this glob, such as {*.yaml,*.yml}."),
    Parameter("directory.exclude", TEXT, "Skip the files that match this glob."),
    Parameter(
        "directory.disableExtensionFilter", FLAG, "Read files of any extension, not only YAML, JSON and Jsonnet."
    ),
    Parameter("directory.jsonnet.extVars", MAP, "Jsonnet external variables, as strings."),
    Parameter("directory.jsonnet.extCode", MAP, "Jsonnet external variables, as code: the extVars that have code."),
    Parameter("directory.jsonnet.tlas", MAP, "Jsonnet top-level arguments, as strings."),
    Parameter("directory.jsonnet.tlaCode", MAP, "Jsonnet top-level arguments, as code: the tlas that have code."),
    Parameter("directory.jsonnet.libs", LIST, "Jsonnet library folders, from the repository's root."),
)
BY_NAME = {parameter.name: parameter for parameter in PARAMETERS}


def announcement() -> list[dict[str, str]]:
    """The parameters in the form that Argo CD's UI asks for."""
    return [
        {
            "name": parameter.name,
            "title": parameter.name,
            "tooltip": parameter.help + (f" One of: {', '.join(parameter.choices)}." if parameter.choices else ""),
            "itemType": FLAG if parameter.shape == FLAG else TEXT,
            "collectionType": TEXT if parameter.shape == FLAG else parameter.shape,
        }
        for parameter in PARAMETERS
    ]


def from_plugin_parameters(entries: object) -> ParameterValues:
    """Read `spec.source.plugin.parameters`, which Argo CD passes as `null` when there are none."""
    if entries is None:
        return {}
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise StewardError("the plugin's parameters must be a list of entries with a name and a string, array or map")
    parameters = {}
    for entry in entries:
        parameter = _find(str(entry.get("name") or ""))
        if stray := sorted(map(str, set(entry) - {"name", TEXT, LIST, MAP})):
            raise StewardError(f"parameter {parameter.name} has the field {stray[0]!r}. {_how_to_give(parameter)}")
        given = [entry[field] for field in (TEXT, LIST, MAP) if entry.get(field) not in (None, "", [], {})]
        if len(given) > 1:
            raise StewardError(f"parameter {parameter.name} has more than one value. {_how_to_give(parameter)}")
        if given:
            parameters[parameter.name] = checked(parameter, given[0])
    return parameters


def to_plugin_parameters(parameters: ParameterValues) -> list[dict[str, Any]]:
    """The values as `spec.source.plugin.parameters`."""
    return [
        {"name": name, TEXT: str(parameters[name]).lower()}
        if parameter.shape == FLAG
        else {"name": name, parameter.shape: parameters[name]}
        for name, parameter in BY_NAME.items()
        if name in parameters
    ]


def from_assignments(assignments: Iterable[str]) -> ParameterValues:
    """Read `NAME=VALUE` words. Repeating a name adds to an array, or with `NAME=KEY=VALUE` to a map."""
    given: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals and _find(name).shape != FLAG:
            raise StewardError(f"--param {name} has no value. Write --param {name}=VALUE")
        given.setdefault(name, []).append(value if equals else "true")
    return {
        name: checked(_find(name), values if _find(name).shape in (LIST, MAP) else values[-1])
        for name, values in given.items()
    }


def overlay(lower: ParameterValues, upper: ParameterValues) -> ParameterValues:
    """Merge two sets of values, where `upper` wins. As in a JSON merge patch, maps merge and arrays are replaced."""
    merged = {name: {**lower.get(name, {}), **value} for name, value in upper.items() if isinstance(value, dict)}
    return {**lower, **upper, **merged}


def named_tool(parameters: ParameterValues) -> str:
    """The renderer that the parameters ask for, or "" when they leave it to the files."""
    reasons = {BY_NAME[name].tool: name for name in parameters if BY_NAME[name].tool}
    if "type" in parameters:
        reasons.setdefault(parameters["type"], f"type {parameters['type']}")
    if len(reasons) > 1:
        names = " and ".join(reasons[tool] for tool in TOOLS if tool in reasons)
        raise StewardError(f"{names} belong to different renderers, and a source has only one. Remove one of them")
    return next(iter(reasons), "")


def rewrite_parameters(parameters: ParameterValues) -> RewriteParameters:
    return RewriteParameters(
        policy=parameters.get("policy", ""),
        require_policy=parameters.get("require-policy", False),
        allow_empty=parameters.get("allow-empty", False),
        strict=parameters.get("strict", False),
        only=tuple(parameters.get("only", ())),
        suffix=parameters.get("suffix", ""),
    )


def checked(parameter: Parameter, value: object) -> Any:
    """`value` in its parameter's shape. One string passes for an array, and `key=value` strings for a map."""
    if parameter.shape in (LIST, MAP) and isinstance(value, str):
        value = [value]
    if parameter.shape == MAP and isinstance(value, list) and all("=" in _text(parameter, item) for item in value):
        value = dict(item.split("=", 1) for item in value)
    if parameter.shape == MAP and isinstance(value, dict):
        # Sorted, because Argo CD keeps no order and a local run must give the same bytes.
        return dict(sorted((_text(parameter, key), _text(parameter, item)) for key, item in value.items()))
    if parameter.shape == LIST and isinstance(value, list):
        return [_text(parameter, item) for item in value]
    if parameter.shape == FLAG and _text(parameter, value).lower() in ("true", "false"):
        return _text(parameter, value).lower() == "true"
    if parameter.shape == TEXT and (not parameter.choices or value in parameter.choices):
        return _text(parameter, value)
    raise StewardError(f"parameter {parameter.name} has a value that it cannot take. {_how_to_give(parameter)}")


def _text(parameter: Parameter, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        raise StewardError(f"{parameter.name} holds an unquoted decimal, and YAML reads 1.10 as 1.1. Put it in quotes")
    if not isinstance(value, str | int):
        raise StewardError(f"parameter {parameter.name} has a value that it cannot take. {_how_to_give(parameter)}")
    if "\0" in str(value):
        raise StewardError(f"parameter {parameter.name} holds a NUL character. Remove it")
    return str(value)


def _how_to_give(parameter: Parameter) -> str:
    if parameter.choices:
        return f"Give it as `string:` with one of {', '.join(parameter.choices)}"
    return {
        TEXT: "Give it as `string:`",
        FLAG: 'Give it as `string: "true"` or `string: "false"`',
        LIST: "Give it as `array:`, a list of strings",
        MAP: "Give it as `map:`, with a string for each key",
    }[parameter.shape]


def _find(name: str) -> Parameter:
    if name in BY_NAME:
        return BY_NAME[name]
    raise StewardError(f"there is no plugin parameter {name!r}; {suggestion(name, BY_NAME)}")
