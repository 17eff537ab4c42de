"""Plain data to YAML that means the same to Kubernetes and to any other YAML 1.1 or 1.2 parser."""

import re
from typing import Any

import yaml

from cmp.yamltext import scalars

_SIMPLE = re.compile(r"[A-Za-z][A-Za-z0-9_./=,-]*")
_NO_WRAPPING = 2**30


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_string(dumper: Any, text: str) -> Any:
    style = "|" if "\n" in text else None if isinstance(scalars.resolve(text), str) else '"'
    # Kubernetes does not read these line breaks back from a block scalar as they were.
    if not text.isascii() and any(character in text for character in "\x85\u2028\u2029"):
        style = '"'
    # Kept trailing lines would need an end marker after the document.
    if text == "\n" or text.endswith("\n\n"):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_multi_representer(str, _represent_string)
_Dumper.add_representer(str, _represent_string)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def dump(value: Any) -> bytes:
    """Block style, with keys in their given order."""
    text: bytes = yaml.dump(
        value, Dumper=_Dumper, encoding="utf-8", allow_unicode=True, sort_keys=False, width=_NO_WRAPPING
    )
    return text


def inline(value: Any) -> str:
    """One line that is valid in block style, in flow style and, for JSON's own values, in JSON."""
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if value is None or isinstance(value, bool):
        return scalars.as_key(value)
    return str(value) if isinstance(value, int) else dump(value).decode().split("\n")[0]


def block_scalar(value: Any) -> str:
    """As `inline`, without the quotes where block style needs none."""
    is_plain = isinstance(value, str) and _SIMPLE.fullmatch(value) and isinstance(scalars.resolve(value), str)
    return value if is_plain else inline(value)


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() or ord(character) > 0xFFFF else f"\\u{ord(character):04x}"
