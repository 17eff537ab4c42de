"""Decides the plugin form of each of an Application's sources."""

from pathlib import Path
from typing import Any, NamedTuple

from cmp.argocd.application import Application, ApplicationSource
from cmp.argocd.plugin import PLUGIN_NAME
from cmp.commands.migrate import rules
from cmp.commands.migrate.references import VALUES, borrow, with_own_files
from cmp.commands.migrate.wrapper import Wrapper, wrap
from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.kube.fields import string
from cmp.policy.layers import FILE_NAME
from cmp.policy.model import Policy
from cmp.source.native import from_native
from cmp.source.parameters import TOOLS, to_plugin_parameters
from cmp.source.repositories import Repositories
from cmp.yamltext.emitter import dump

Spec = dict[str, Any]

GENERATE_PATHS = "argocd.argoproj.io/manifest-generate-paths"


class Choices(NamedTuple):
    """`policy` is that of the repository which holds the Application."""

    repositories: Repositories
    policy: Policy
    inline_values: bool = False
    wrapper: Path | None = None


class Conversion(NamedTuple):
    """One entry of `sources` for each old one. None stands for a source that only lent its files."""

    sources: list[Spec | None]
    wrappers: list[Wrapper]
    findings: list[Finding]


def convert(app: Application, choices: Choices) -> Conversion:
    conversion = Conversion([], [], [])
    rendering = [source for source in app.sources if source.renders]
    for source in app.sources:
        if not source.renders:
            conversion.sources.append(None)
        elif source.uses_steward:
            conversion.sources.append(source.spec)
        elif source.spec.get("plugin"):
            raise StewardError("a source is rendered by another plugin, and a source can have only one")
        else:
            position = next(index for index, each in enumerate(rendering) if each is source)
            conversion.sources.append(_convert_source(source, position, app, choices, conversion))
    return conversion


def _convert_source(
    source: ApplicationSource, position: int, app: Application, choices: Choices, conversion: Conversion
) -> Spec:
    spec = {field: value for field, value in source.spec.items() if field not in (*TOOLS, "plugin")}
    settings = dict(with_own_files(from_native(source.spec), source, app))
    if borrowed := borrow(settings, app, choices.repositories):
        names = ", ".join(borrowed.names)
        if choices.wrapper:
            wrapper = wrap(source, borrowed, choices.wrapper, choices.repositories)
            conversion.wrappers.append(wrapper)
            spec = {field: value for field, value in spec.items() if field != "chart"} | wrapper.address
            settings, home = dict(wrapper.settings), f"{wrapper.address['path']}/values.yaml"
        elif choices.inline_values:
            settings, home = {**borrowed.settings, VALUES: borrowed.values}, f"the parameter {VALUES}"
        else:
            raise StewardError(
                f"it takes {names} from another source, which a plugin never sees. Give --inline-values to copy the "
                "values into the Application, or --wrapper DIR to write a wrapper chart that holds them"
            )
        message = f"The values of {names} are now in {home}. Edit them there from now on."
        conversion.findings.append(rules.COPIES.finding(app.name, message))
    if position:
        settings["suffix"] = str(position + 1)
    if choices.policy.owners:
        settings |= _policy_settings(ApplicationSource.from_spec(spec), app, choices, conversion.findings)
    parameters = to_plugin_parameters({name: value for name, value in settings.items() if value})
    return {**spec, "plugin": {"name": PLUGIN_NAME, **({"parameters": parameters} if parameters else {})}}


def _policy_settings(source: ApplicationSource, app: Application, choices: Choices, findings: list[Finding]) -> Spec:
    repositories = choices.repositories
    is_here = "{{" in source.repo_url or repositories.local(source.repo_url) == repositories.checkout
    if source.chart or not is_here:
        message = (
            f"Its source is not in this repository and cannot see {FILE_NAME}, so the owners were copied into the "
            "parameter policy. Keep the two alike; `cmp audit` says when they disagree."
        )
        findings.append(rules.COPIES.finding(app.name, message))
        return {"policy": _portable(choices.policy)}
    watched = string(app.data, "metadata", "annotations", GENERATE_PATHS)
    if watched and not {"/", f"/{FILE_NAME}"} & {path.strip() for path in watched.split(";")}:
        message = f"Argo CD would not render it again when the policy changes. Add ';/{FILE_NAME}' to {GENERATE_PATHS}."
        findings.append(rules.POLICY_NOT_WATCHED.finding(app.name, message))
    return {"require-policy": True} if watched else {}


def _portable(policy: Policy) -> str:
    """The parts of a policy that name no file."""
    owners = [
        {
            **{field: list(names) for field in ("crds", "namespaces") if (names := getattr(rule, field))},
            rule.kind: list(rule.names) if rule.names[1:] else rule.names[0],
        }
        for rule in policy.owners
        if not rule.from_administrator
    ]
    choices = {key: getattr(policy, key) for key in ("unowned", "strip", "tracking") if key in policy.given}
    return dump({"version": 1, **choices, "owners": owners}).decode()
