"""Fills an ApplicationSet's template from rows of parameters, in either of Argo CD's two dialects.

A dialect takes every string and every row at once, because the Go one pays for a process per call.
"""

import base64
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from cmp.errors import StewardError
from cmp.kube.fields import fields_of
from cmp.yamltext.loader import load_one

# One row of a generator's output: the parameters that fill the template for one Application.
Params = dict[str, Any]
# For each row, the filled form of each text.
Dialect = Callable[[Sequence[str], Sequence[Params]], list[list[str]]]

_LONGEST_NAME = 253
_LEAST_WITH_EXPONENT = 10**6
_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


class StringMap(dict[str, Any]):
    """Labels, annotations or `values`, which the controller holds as a map of strings. A missing key gives ""."""


def fasttemplate(texts: Sequence[str], rows: Sequence[Params]) -> list[list[str]]:
    """The default dialect: `{{key}}` over flat strings. An unknown tag stays as written."""

    def fill_one(text: str, row: Params) -> str:
        return _TAG.sub(lambda tag: value if isinstance(value := row.get(tag[1].strip()), str) else tag[0], text)

    return [[fill_one(text, row) for text in texts] for row in rows]


def fill(template: Any, rows: Sequence[Params], dialect: Dialect) -> list[Any]:
    """One copy of `template` for each row, with its keys and values filled in."""
    texts = sorted({text for text in _strings(template) if "{{" in text})
    if not texts or not rows:
        return [template] * len(rows)
    return [_replace(template, dict(zip(texts, filled, strict=True))) for filled in dialect(texts, rows)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


def _replace(value: Any, filled: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {_replace(key, filled): _replace(item, filled) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, filled) for item in value]
    return filled.get(value, value) if isinstance(value, str) else value


def normalize(name: str) -> str:
    """The name as a DNS name, as Argo CD's `normalize` makes it."""
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:_LONGEST_NAME].strip("-.")


def flatten(row: Mapping[str, Any]) -> dict[str, str]:
    """The row with dotted keys and string values, as the default dialect takes it."""
    return dict(pair for key, value in row.items() for pair in _leaves(str(key), value))


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, as_go_prints(value)


def as_go_prints(value: Any) -> str:
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and abs(value) >= _LEAST_WITH_EXPONENT:  # every number in JSON is a float
        return re.sub(r"\+(\d)$", r"+0\1", f"{Decimal(repr(float(value))).normalize():e}")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> Params:
    """A copy of `base` with `top` laid over it. Mappings merge at every depth, and any other value replaces."""
    merged = StringMap(base) if isinstance(base, StringMap) else dict(base)
    for key, value in top.items():
        under = merged.get(key)
        merged[key] = overlay(under, value) if isinstance(under, dict) and isinstance(value, dict) else value
    return merged


class TemplateFailed(StewardError):
    """Helm refused a chart. The message is what Helm printed."""


# Takes a chart's files by path, and returns what `helm template` prints for it, or raises TemplateFailed.
RunHelm = Callable[[Mapping[str, str]], bytes]

_STRING = r""""(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|/\*.*?\*/"""
_ACTION = re.compile(rf"\{{\{{(?:{_STRING}|[^\"`'])*?\}}\}}", re.DOTALL)
_TOKEN = re.compile(
    rf"{_STRING}"
    r"|(?<![\w.$)])(?:(?P<variable>\$\w*)?(?P<fields>(?:\.[^\W\d]\w*)+)"
    r"|(?P<normalize>normalize)\b"
    r"|(?P<slugify>slugify)\b(?:\s+(?P<size>\d+)(?:\s+(?P<smart>true|false)\b)?)?)",
    re.DOTALL,
)
_DEFAULT_SLUG_SIZE = 50
_SLUG_NAME = re.compile(r'include "slugify-(\d+)-(true|false)"')

_HELPERS = """
{{- define "normalize" -}}
{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
{{- end -}}
{{- define "slugify" -}}
{{- $slug := regexReplaceAll "[-.]+" (include "normalize" .name) "-" -}}
{{- $words := regexFind "^.*-" (trunc (add1 .size | int) $slug) | trimSuffix "-" -}}
{{- if or (eq .size 0) (le (len $slug) .size) }}{{ $slug }}
{{- else if and .smart $words }}{{ $words }}
{{- else }}{{ trunc .size $slug }}{{ end -}}
{{- end -}}
"""

# Going through toJson keeps Go's "<no value>", which Helm would erase from plain output.
_MAIN = """
{{- $input := .Files.Get "input.json" | fromJson -}}
{{- $filled := list -}}
{{- range $row := $input.rows -}}
{{- $texts := list -}}
{{- range $name := $input.names }}{{ $texts = append $texts (include $name $row) }}{{ end -}}
{{- $filled = append $filled $texts -}}
{{- end -}}
filled: {{ toJson $filled | b64enc | quote }}
"""


class GoTemplates:
    """The dialect of `goTemplate: true`. It runs on Helm's engine, which is Go's own with the same Sprig functions.

    Each text becomes a file of a throwaway chart. Helm differs from the ApplicationSet controller in ways that
    `translate` bridges: it lacks `normalize` and `slugify`, its treatment of a missing key cannot be chosen, and it has
    no maps of strings.
    """

    def __init__(self, run_helm: RunHelm, options: Sequence[str]) -> None:
        self._run_helm = run_helm
        self._missing_key = dict(str(option).partition("=")[::2] for option in options).get("missingkey", "")

    def __call__(self, texts: Sequence[str], rows: Sequence[Params]) -> list[list[str]]:
        string_maps = {key for key, value in fields_of(list(rows)) if isinstance(value, StringMap)}
        try:
            output = self._run_helm(_chart([translate(text, self._missing_key, string_maps) for text in texts], rows))
        except TemplateFailed as error:
            raise StewardError(_explain(str(error), texts)) from None
        filled: list[list[str]] = json.loads(base64.b64decode(load_one(output, "helm's output")["filled"]))
        return filled


def translate(text: str, missing_key: str, string_maps: Collection[str]) -> str:
    """The template that makes Helm do what the controller does with `text`.

    `missing_key` is the value of the option `missingkey`. `string_maps` are the keys under which rows have such maps.
    """

    def token(match: re.Match[str]) -> str:
        if match["fields"]:
            start, fields = match["variable"] or "", match["fields"].split(".")[1:]
            if missing_key == "zero" and any(name in string_maps for name in fields[-2:-1]):
                return f'(get {_lookup(start, fields[:-1], False)} "{fields[-1]}")'
            return _lookup(start, fields, missing_key == "error")
        if match["normalize"]:
            return 'include "normalize"'
        if match["slugify"]:
            return f'include "slugify-{match["size"] or _DEFAULT_SLUG_SIZE}-{match["smart"] or "true"}"'
        return match[0]

    return _ACTION.sub(lambda action: _TOKEN.sub(token, action[0]), _with_get(text, string_maps))


def _with_get(text: str, string_maps: Collection[str]) -> str:
    """The text with Sprig's `get`, which gives "" for a missing key, in place of `index` on a map of strings."""
    if not string_maps:
        return text
    names = "|".join(map(re.escape, string_maps))
    chain = rf"(?:\$\w*)?(?:\.\w+)*\.(?:{names})\b(?![.\w])"
    aliases = [re.escape(name) for name in re.findall(rf"(\$\w+)\s*:?=\s*{chain}\s*-?\}}\}}", text)]
    aliases += [r"\."] if re.search(rf"\bwith\s+{chain}", text) else []
    index = re.compile(
        rf"""{_STRING}|\bindex\s+(?:(?P<map>{"|".join([chain, *aliases])})"""
        rf"""|(?P<path>[$.\w]+(?:\s+"[^"]*")*?\s+"(?:{names})"))(?=\s+[^\s|)}}-])"""
    )

    def get(match: re.Match[str]) -> str:
        operand = match["map"] or (match["path"] and f"(index {match['path']})")
        return f'get (required "index of untyped nil" {operand})' if operand else match[0]

    return _ACTION.sub(lambda action: index.sub(get, action[0]), text)


def _lookup(start: str, fields: list[str], strict: bool) -> str:
    # Helm fails on `.a.b` when `a` is missing; Go's default does not, and neither does `(.a).b`.
    chain, checks = start, []
    for index, field in enumerate(fields):
        # A capital may be a method of a date or a version, which no map function accepts.
        if strict and not field[0].isupper():
            checks.append(f'(pick {chain or "."} "{field}" | keys | first | required "no parameter named {field}")')
        chain = f"({chain}).{field}" if index else f"{chain}.{field}"
    return f"(and {' '.join(checks)} {chain})" if checks and not fields[-1][0].isupper() else chain


def _chart(texts: Sequence[str], rows: Sequence[Params]) -> dict[str, str]:
    slugs = sorted({found for text in texts for found in _SLUG_NAME.findall(text)})
    variants = "".join(
        f'{{{{ define "slugify-{size}-{smart}" }}}}'
        f'{{{{ include "slugify" (dict "name" . "size" {size} "smart" {smart}) }}}}{{{{ end }}}}'
        for size, smart in slugs
    )
    files = {f"templates/_text{index}.tpl": text for index, text in enumerate(texts)}
    return {
        **files,
        "Chart.yaml": "apiVersion: v2\nname: set\nversion: 0.0.0\n",
        "input.json": json.dumps({"rows": rows, "names": [f"set/{name}" for name in files]}),
        "templates/_helpers.tpl": _HELPERS + variants,
        "templates/main.yaml": _MAIN,
    }


def _explain(stderr: str, texts: Sequence[str]) -> str:
    """Helm's complaint in terms of the user's template, since the chart that it names is ours."""
    complaint = stderr.split("Use --debug")[0].strip()
    cause = " ".join(re.split(r">:\s|\):\s", complaint)[-1].split())
    place = re.findall(r"_text(\d+)\.tpl", complaint)
    if not place:
        return f"a Go template failed: {cause}"
    # Only a short line is quoted: a long text is usually inline values, which may hold a password.
    text = texts[int(place[-1])]
    return f"the Go template {text!r} failed: {cause}" if len(text) < 80 else f"a Go template failed: {cause}"
