"""Decides the plugin form of each of an Application's sources."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cmp.argocd.application import Application, ApplicationSource, SourceSpec
from cmp.argocd.plugin import PLUGIN_NAME
from cmp.commands.migrate.fields import unknown_fields
from cmp.commands.migrate.values import VALUES, WrapperChart, read_ref_values, without_own_refs, wrap
from cmp.errors import StewardError
from cmp.findings import Checks, Problem
from cmp.kube.fields import string
from cmp.output.wording import listing
from cmp.policy.layers import FILE_NAME
from cmp.policy.model import Policy
from cmp.source.native import from_native
from cmp.source.parameters import TOOLS, to_plugin_parameters
from cmp.source.repositories import Repositories
from cmp.yamltext.emitter import dump

GENERATE_PATHS = "argocd.argoproj.io/manifest-generate-paths"

# How a source learns the policy's owners, if there are any: from the repository's file, or from a copy in a parameter.
PolicyFrom = Literal["", "file", "parameter"]


class ConversionOptions(NamedTuple):
    """How to convert. `policy` is that of the repository which holds the Application."""

    repositories: Repositories
    policy: Policy
    inline_values: bool = False
    wrapper: Path | None = None
    no_discovery: bool = False  # The user says that no other plugin discovers these apps.


class ConvertedSource(NamedTuple):
    """A source in plugin form. `spec` is None for a `ref` source, which is no longer needed."""

    spec: SourceSpec | None
    wrapper: WrapperChart | None = None
    copied_files: Sequence[str] = ()  # The `$ref` values files whose content it now holds.
    policy_from: PolicyFrom = ""


CONVERSION_CHECKS: Checks[[Application, ConvertedSource], Problem] = Checks()


def convert(app: Application, options: ConversionOptions) -> list[ConvertedSource]:
    """The plugin form of each of the app's sources, in their order."""
    converted, position = [], 0
    for source in app.sources:
        position += source.renders
        if not source.renders:
            converted.append(ConvertedSource(None))
        elif source.uses_steward:
            converted.append(ConvertedSource(source.spec))
        elif source.spec.get("plugin") is not None:  # an empty one asks for discovery
            raise StewardError("a source is rendered by another plugin, and a source can have only one")
        elif unknown := unknown_fields(source.spec):
            raise StewardError(f"no parameter stands for {listing(unknown)}. Check the spelling, or remove it")
        else:
            converted.append(_convert_source(source, position, app, options))
    return converted


@CONVERSION_CHECKS.rule("migrate-copies", "info", "Values or a policy were copied to where the plugin can see them.")
def copies(app: Application, source: ConvertedSource) -> Iterator[Problem]:
    if source.copied_files:
        names = ", ".join(source.copied_files)
        home = f"{source.wrapper.address['path']}/values.yaml" if source.wrapper else f"the parameter {VALUES}"
        yield Problem(app.name, f"The values of {names} are now in {home}. Edit them there from now on.")
    if source.policy_from == "parameter":
        yield Problem(
            app.name,
            f"Its source is not in this repository and cannot see {FILE_NAME}, so the owners were copied into the "
            "parameter policy. Keep the two alike; `cmp audit` says when they disagree.",
        )


@CONVERSION_CHECKS.rule(
    "policy-not-watched", "warning", "manifest-generate-paths leaves out the policy, so a change to it goes unnoticed."
)
def policy_not_watched(app: Application, source: ConvertedSource) -> Iterator[Problem]:
    watched = _watched_paths(app)
    if source.policy_from == "file" and watched and watched.isdisjoint({"/", f"/{FILE_NAME}"}):
        message = f"Argo CD would not render it again when the policy changes. Add ';/{FILE_NAME}' to {GENERATE_PATHS}."
        yield Problem(app.name, message)


def _convert_source(
    source: ApplicationSource, position: int, app: Application, options: ConversionOptions
) -> ConvertedSource:
    """Convert a native source. `position` counts the sources that render, from 1."""
    spec = {field: value for field, value in source.spec.items() if field not in (*TOOLS, "plugin")}
    parameters, wrapper = dict(without_own_refs(from_native(source.spec), source, app)), None
    if referenced := read_ref_values(parameters, app, options.repositories):
        if options.wrapper:
            wrapper = wrap(source, referenced, options.wrapper, options.repositories)
            spec = {
                field: value for field, value in spec.items() if field not in ("chart", "tagPrefix")
            } | wrapper.address
            parameters = dict(wrapper.parameters)
        elif options.inline_values:
            parameters = {**referenced.parameters, VALUES: referenced.values}
        else:
            raise StewardError(
                f"it takes {', '.join(referenced.names)} from another source, which a plugin never sees. Give "
                "--inline-values to copy the values into the Application, or --wrapper DIR to write a wrapper chart "
                "that holds them"
            )
    if position > 1:
        parameters["suffix"] = str(position)
    policy_from: PolicyFrom = ""
    if options.policy.owners and _sees_policy_file(ApplicationSource.from_spec(spec), options.repositories):
        policy_from = "file"
        parameters["require-policy"] = bool(_watched_paths(app))  # Argo CD may then leave the file out of the stream.
    elif options.policy.owners:
        policy_from = "parameter"
        parameters["policy"] = _portable(options.policy)
    entries = to_plugin_parameters({name: value for name, value in parameters.items() if value})
    spec["plugin"] = {"name": PLUGIN_NAME, **({"parameters": entries} if entries else {})}
    return ConvertedSource(spec, wrapper, referenced.names if referenced else (), policy_from)


def _sees_policy_file(source: ApplicationSource, repositories: Repositories) -> bool:
    is_here = "{{" in source.repo_url or repositories.local(source.repo_url) == repositories.checkout
    return is_here and not source.chart


def _watched_paths(app: Application) -> set[str]:
    paths = string(app.data, "metadata", "annotations", GENERATE_PATHS)
    return {path.strip() for path in paths.split(";")} if paths else set()


def _portable(policy: Policy) -> str:
    """The policy as text for a parameter: its owners, and those of its other fields that name no file."""
    owners = [
        {
            **{field: list(names) for field in ("crds", "namespaces") if (names := getattr(owner, field))},
            owner.kind: list(owner.names) if owner.names[1:] else owner.names[0],
        }
        for owner in policy.owners
        if not owner.from_administrator
    ]
    given = {key: getattr(policy, key) for key in ("unowned", "strip", "tracking") if key in policy.given}
    return dump({"version": 1, **given, "owners": owners}).decode()
