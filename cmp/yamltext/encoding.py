"""Turns a file as people save it into UTF-8, and refuses the characters that Kubernetes' parser refuses."""

import codecs
import re

from cmp.errors import StewardError

# UTF-32 comes first, because its little-endian mark starts like that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ORDINARY = bytes(range(0x20, 0x7F)) + b"\t\n\r"
_FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]"


def to_utf8(data: bytes, origin: str) -> bytes:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None) or _unmarked_utf16(data)
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise StewardError(f"{origin}: not valid {encoding.upper()}; save the file as UTF-8") from None
    data = data.removeprefix(codecs.BOM_UTF8)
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


def _unmarked_utf16(data: bytes) -> str | None:
    """Manifests start with ASCII, so every other byte of UTF-16 is zero."""
    if len(data) >= 4 and data[1] == data[3] == 0 and data[0] and data[2]:
        return "utf-16-le"
    if len(data) >= 4 and data[0] == data[2] == 0 and data[1] and data[3]:
        return "utf-16-be"
    return None
