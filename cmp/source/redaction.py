"""Takes a Secret's values out of a renderer's error. Helm and Kustomize quote whatever input they stumble on.

That input may not parse, so the values are found in its text: all of a chart's values, as any can end up in a Secret,
and elsewhere what stands under a Secret's keys.
"""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cmp.clients.files import read_bytes
from cmp.clients.urls import redact
from cmp.errors import StewardError
from cmp.kube.secrets import HIDDEN
from cmp.limits import MIB
from cmp.source.request import RenderRequest

# A shorter text is more often a word of the message than a value.
_SHORTEST = 4
_MANIFESTS = (".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".tpl", "Kustomization")
_SOUNDS_SECRET = re.compile(r"pass|pw|secret|token|key|auth|cred", re.IGNORECASE)
_MENTIONS_SECRET = re.compile(r"\bSecret\b|secretGenerator|stringData|valuesInline|/data\b")
# A key under which values are secret, with the rest of its line and all lines that are indented below it.
_SECRET_BLOCK = re.compile(
    r"""^( *)[^\n]*?\b(?:stringData|data|literals|value|valuesInline)["']?:(.*(?:\n(?:\1[ -].*|\s*$))*)""", re.MULTILINE
)
_KEY = re.compile(r"""^[-\s]*(?:["']?[\w./-]+["']?\s*(?::(?=\s|$|")|=))?""")
# What a renderer quotes from input that is not ours to read, such as a remote base, or cuts short.
_QUOTED = re.compile(
    r"""(?<=!!str `)[^`]*|(?<=literal source )\S+|(?<=literal sources \[)[^\]]*"""
    r"""|(?:(?<=stringData:)|(?<=stringData":)|(?<="data":)|(?<=\\ndata:)).*?(?="\]|\}(?!\{)|$)""",
    re.MULTILINE,
)


def without_secrets(message: str, request: RenderRequest) -> str:
    """The message without credentials in URLs, and without the secret values of what the request has read."""
    message = _QUOTED.sub(HIDDEN, redact(message))
    values = {form for value in _secret_values(request) for form in _forms(value)}
    for value in sorted((each for each in values if each in message), key=lambda each: (-len(each), each)):
        # A part of a longer word or of a path only happens to be the same.
        message = re.sub(rf"(?:(?<![\w./-])|(?<=\\n)){re.escape(value)}(?![\w/-]|\.\w)", HIDDEN, message)
    return message


def _secret_values(request: RenderRequest) -> Iterator[str]:
    parameters, flags = request.parameters, request.flags
    settings = [parameters.get("helm.values", ""), *flags.set, *flags.set_string]
    for name, pairs in parameters.items():
        if name.startswith(("helm.", "directory.jsonnet.")) and isinstance(pairs, dict):
            settings += (f"{key}={value}" for key, value in pairs.items())
    secrets = [*_secret_blocks(parameters.get("kustomize.patches", ""))]
    for path in request.inputs | request.value_files:
        if path.is_dir():
            settings += map(_text, [*path.glob("values.yaml"), *path.glob("charts/*/values.yaml")])
        elif path in request.value_files or path.name.startswith("values"):
            settings.append(_text(path))
        else:  # what is no manifest feeds a generator
            secrets += _secret_blocks(_text(path)) if path.name.endswith(_MANIFESTS) else [_text(path)]
    for line in "\n".join(secrets).splitlines():
        yield from _values(line)
    for line in "\n".join(settings).splitlines():
        # Hiding a setting such as `logLevel: error` would leave no message readable.
        yield from (value for value in _values(line) if not value.isalpha() or _SOUNDS_SECRET.search(line))


def _text(path: Path) -> str:
    with suppress(StewardError):
        return read_bytes(path, 4 * MIB).decode(errors="replace") if path.is_file() else ""
    return ""


def _secret_blocks(text: str) -> Iterator[str]:
    return (block for _, block in _SECRET_BLOCK.findall(text if _MENTIONS_SECRET.search(text) else ""))


def _values(line: str) -> Iterator[str]:
    """What follows the line's key, whole and as the members of a flow collection or of a `--set`."""
    rest = "" if line.lstrip().startswith("#") else _KEY.sub("", line, count=1)
    members = (_KEY.sub("", member, count=1) for member in re.split(r"[,{}\[\]]| #", rest))
    for value in (each.strip(" \t\"'") for each in (rest, *members)):
        if len(value) >= _SHORTEST and value not in ("true", "false", "null"):
            yield value


def _forms(value: str) -> tuple[str, ...]:
    """The value as it is, as Go quotes it, and as a Secret's `data` holds it."""
    return value, json.dumps(value, ensure_ascii=False)[1:-1], base64.b64encode(value.encode(errors="replace")).decode()
