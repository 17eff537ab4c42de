"""Checked parameter values. Plugin parameters, `--param` and native Application fields all end up in this one form.

A value is a str, a bool, a list of str or a dict of str, by its parameter's shape. No message quotes a value that could
be a secret.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from cmp.errors import StewardError, suggestion
from cmp.source.parameters import BY_NAME, FLAG, LIST, MAP, TEXT, TOOLS, Parameter
from cmp.source.rendered import StewardParameters

Settings = Mapping[str, Any]


def from_plugin_parameters(entries: object) -> Settings:
    """Read `spec.source.plugin.parameters`, which Argo CD passes as `null` when there are none."""
    if entries is None:
        return {}
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise StewardError("the plugin's parameters must be a list of entries with a name and a string, array or map")
    settings = {}
    for entry in entries:
        parameter = _find(str(entry.get("name") or ""))
        if stray := sorted(map(str, set(entry) - {"name", TEXT, LIST, MAP})):
            raise StewardError(f"parameter {parameter.name} has the field {stray[0]!r}. {_how_to_give(parameter)}")
        given = [entry[field] for field in (TEXT, LIST, MAP) if entry.get(field) not in (None, "", [], {})]
        if len(given) > 1:
            raise StewardError(f"parameter {parameter.name} has more than one value. {_how_to_give(parameter)}")
        if given:
            settings[parameter.name] = checked(parameter, given[0])
    return settings


def to_plugin_parameters(settings: Settings) -> list[dict[str, Any]]:
    return [
        {"name": name, TEXT: str(settings[name]).lower()}
        if parameter.shape == FLAG
        else {"name": name, parameter.shape: settings[name]}
        for name, parameter in BY_NAME.items()
        if name in settings
    ]


def from_assignments(assignments: Iterable[str]) -> Settings:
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


def overlay(lower: Settings, upper: Settings) -> Settings:
    """`upper` wins. As in a JSON merge patch, maps are merged and arrays replaced."""
    merged = {name: {**lower.get(name, {}), **value} for name, value in upper.items() if isinstance(value, dict)}
    return {**lower, **upper, **merged}


def named_tool(settings: Settings) -> str:
    """The renderer that the settings ask for, or "" when they leave it to the files."""
    reasons = {BY_NAME[name].tool: name for name in settings if BY_NAME[name].tool}
    if "type" in settings:
        reasons.setdefault(settings["type"], f"type {settings['type']}")
    if len(reasons) > 1:
        names = " and ".join(reasons[tool] for tool in TOOLS if tool in reasons)
        raise StewardError(f"{names} belong to different renderers, and a source has only one. Remove one of them")
    return next(iter(reasons), "")


def steward_parameters(settings: Settings) -> StewardParameters:
    return StewardParameters(
        policy=settings.get("policy", ""),
        require_policy=settings.get("require-policy", False),
        allow_empty=settings.get("allow-empty", False),
        strict=settings.get("strict", False),
        only=tuple(settings.get("only", ())),
        suffix=settings.get("suffix", ""),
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
