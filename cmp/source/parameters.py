"""The plugin's parameters. This one table drives their parsing, their announcement, the manual and `cmp migrate`.

A parameter that stands for a field of an Application is named by that field's path, so there is nothing to learn.
"""

from typing import NamedTuple

TEXT, FLAG, LIST, MAP = "string", "boolean", "array", "map"
TOOLS = ("helm", "kustomize", "directory")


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
    Parameter("directory.jsonnet.extVars", MAP, "Jsonnet external variables, as strings."),
    Parameter("directory.jsonnet.extCode", MAP, "Jsonnet external variables, as code: the extVars that have code."),
    Parameter("directory.jsonnet.tlas", MAP, "Jsonnet top-level arguments, as strings."),
    Parameter("directory.jsonnet.tlaCode", MAP, "Jsonnet top-level arguments, as code: the tlas that have code."),
    Parameter("directory.jsonnet.libs", LIST, "Jsonnet library folders, from the repository's root."),
)
BY_NAME = {parameter.name: parameter for parameter in PARAMETERS}


def announcement() -> list[dict[str, str]]:
    """The parameters as Argo CD's UI wants to hear of them."""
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
