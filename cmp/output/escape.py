"""Keeps other people's text as text.

Names and messages come from charts that we don't control, and end up in terminals and pull request comments. They
must not move the cursor, end a table cell, load an image or notify anybody.
"""

import re

# Control characters, line and paragraph separators, marks that reorder text, and surrogates, which UTF-8 refuses.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}

# An underscore inside a word is no emphasis, and an @ inside one is no mention.
_MARKUP = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![^-+= ])|(?<=^\d)[.)](?= )|:(?=//)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_CODE_SPAN = re.compile(r"`([^`]+)`")
_MERMAID_SYNTAX = re.compile(r"[^\w .,/()*-]")


def one_line(text: str) -> str:
    """The text with line breaks, terminal escapes and other invisible characters spelled out."""
    return _INVISIBLE.sub(_spell_out, text)


def markdown_text(text: str) -> str:
    """Markdown that shows exactly this text, in a paragraph, a heading or a table cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip()).translate(_ENTITIES)
    return _MENTION.sub("@&#8203;", escaped)


def markdown_code(text: str, *, in_table: bool = False) -> str:
    """The text as a code span. A table reads its pipes before its code spans, so a cell must say that it is one."""
    text = one_line(text)
    if not text:
        return ""
    if in_table:
        if "\\|" in text:
            # Renderers disagree on whether this pipe ends the cell, however it is escaped inside a span.
            return markdown_text(text)
        text = text.replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_message(text: str, *, in_table: bool = False) -> str:
    """Like `markdown_text`, but what stands in backticks stays code, as commands and paths in our messages do."""
    pieces = []
    for index, piece in enumerate(_CODE_SPAN.split(text)):
        if index % 2:
            pieces.append(markdown_code(piece, in_table=in_table))
        elif piece.strip():
            pieces.append(" " * piece[0].isspace() + markdown_text(piece) + " " * piece[-1].isspace())
        else:
            # Two spans with nothing between them would read as one longer fence.
            pieces.append(" ")
    return "".join(pieces).strip()


def mermaid_label(text: str) -> str:
    """A Mermaid node or edge label, with its quotes."""
    return '"' + _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", one_line(text) or " ") + '"'


def _spell_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _NAMED_ESCAPES.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")
