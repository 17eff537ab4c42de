"""Turns a file as people save it into UTF-8, and refuses the characters that Kubernetes' parser refuses."""

import json
import re

from cmp.errors import StewardError

_ORDINARY = bytes(range(0x20, 0x7F)) + b"\t\n\r"
_FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]"


def to_utf8(data: bytes, origin: str) -> bytes:
    """Follow a byte-order mark, as Argo CD does. Bytes that are not UTF-8 are left for `check_characters` to place."""
    try:
        if (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding, "surrogateescape").encode(errors="surrogateescape")
    except UnicodeError:
        raise StewardError(f"{origin}: not valid Unicode text; save the file as UTF-8") from None
    # Classic Mac line ends hide the separators from a reader that looks for line feeds.
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def check_characters(text: bytes, origin: str, first_line: int = 1) -> None:
    unusual = text.translate(None, _ORDINARY)
    if not unusual:
        return
    try:
        decoded = text.decode()
    except UnicodeDecodeError as error:
        line = first_line + text.count(b"\n", 0, error.start)
        raise StewardError(f"{origin}:{line}: not valid UTF-8; save the file as UTF-8") from None
    if found := re.search(_FORBIDDEN, unusual.decode()):
        at = decoded.index(found[0])
        line, column = first_line + decoded.count("\n", 0, at), at - decoded.rfind("\n", 0, at)
        raise StewardError(
            f"{origin}:{line}:{column}: control character U+{ord(found[0]):04X} is not allowed in YAML; remove it"
        )
