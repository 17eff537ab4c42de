"""Parses a CEL expression with cel-python, into a tree of calls."""

import functools
import re
from typing import Any, NamedTuple

from cmp.review.cel import STRING

_LITERAL = re.compile(rf"//[^\n]*|(?<!\w)(?P<string>{STRING})", re.DOTALL)
_ESCAPE = re.compile(
    r"""\\(?:([abfnrtv\\?"'`])|([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.?))"""
)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# The library predates optional values and trailing commas. `optional()` stands for a value whose type is not followed.
_NEWER_SYNTAX = (
    (re.compile(r"\.\s*\?"), ".optional()."),
    (re.compile(r"(?<!\bin)(?<=[\w)\]])\s*\[\s*\?"), ".optional()["),
    (re.compile(r"([\[{,])\s*\?"), r"\1"),
    (re.compile(r",(?=\s*[\]}])"), ""),
)
_OPERATORS = {
    "conditionalor": "||",
    "conditionaland": "&&",
    "expr": "?:",
    "member_index": "[]",
    "relation_lt": "<",
    "relation_le": "<=",
    "relation_gt": ">",
    "relation_ge": ">=",
    "relation_in": "in",
    "relation_eq": "==",
    "relation_ne": "!=",
    "addition_add": "+",
    "addition_sub": "-",
    "multiplication_mul": "*",
    "multiplication_div": "/",
    "multiplication_mod": "%",
    "unary_not": "!",
    "unary_neg": "-",
    "list_lit": "[,]",
    "map_lit": "{,}",
    "member_object": "{,}",
}
_LITERAL_TYPES = {"INT_LIT": "int", "UINT_LIT": "uint", "FLOAT_LIT": "double", "BOOL_LIT": "bool", "NULL_LIT": "dyn"}


class CompileError(Exception):
    """Why the API server refuses an expression."""


class Node(NamedTuple):
    """A `literal` of the type `name`, a `variable`, a `field` of its one argument, a `function` or a `method`.

    Operators are functions. A method's first argument is its receiver.
    """

    form: str
    name: str
    args: tuple["Node", ...] = ()
    text: str = ""  # of a string


@functools.cache
def parse(expression: str) -> Node:
    from celpy.celparser import CELParseError, CELParser

    strings: list[Node] = []

    def set_aside(match: re.Match[str]) -> str:
        """The library takes any escape in a string, so it is given each string's number instead."""
        strings.extend([_string(match["string"])] if match["string"] else ())
        return f'"{len(strings) - 1}"' if match["string"] else ""

    plain = _LITERAL.sub(set_aside, expression)
    for pattern, older in _NEWER_SYNTAX:
        plain = pattern.sub(older, plain)
    try:
        return _node(CELParser().parse(plain), strings)
    except CELParseError:
        raise CompileError("it does not parse") from None


def _string(literal: str) -> Node:
    quoted = literal.lstrip("bBrR")
    prefix, width = literal[: -len(quoted)].lower(), 3 if quoted[:3] in ("'''", '"""') and len(quoted) >= 6 else 1
    text = quoted[width:-width]
    if width == 1 and "\n" in text:
        raise CompileError("it does not parse, as a string has a line break")
    return Node("literal", "bytes" if "b" in prefix else "string", (), text if "r" in prefix else _unescaped(text))


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[6] is not None:
            raise CompileError(
                f"it does not parse, as \\{match[6]} is no escape. Double the backslash, or write r'...'"
            )
        code = int(match[2], 8) if match[2] else int(match[3] or match[4] or match[5] or "0", 16)
        return _CONTROLS.get(match[1], match[1]) if match[1] else chr(min(code, 0x10FFFF))

    return _ESCAPE.sub(character, text)


def _node(tree: Any, strings: list[Node]) -> Node:
    rule, children = str(tree.data), tree.children
    words = [child for child in children if isinstance(child, str)]
    if rule == "literal":
        kind = _LITERAL_TYPES.get(words[0].type)  # type: ignore[attr-defined]
        if kind is None and not re.fullmatch(r'"\d+"', words[0]):
            raise CompileError("it does not parse")
        return Node("literal", kind) if kind else strings[int(words[0][1:-1])]
    # The grammar wraps an operator with its left operand, and arguments in a list.
    operator = next((str(each.data) for each in children[:1] if _is_wrapped_operator(rule, each)), rule)
    args = tuple(_node(each, strings) for each in _operands(children, operator))
    if words and rule != "member_object":
        forms = {"member_dot": "field", "member_dot_arg": "method", "ident": "variable", "dot_ident": "variable"}
        return Node(forms.get(rule, "function"), str(words[0]), args)
    is_operation = operator != rule or len(args) != 1 or rule in ("list_lit", "member_object")
    return Node("function", _OPERATORS[operator], args) if is_operation else args[0]


def _is_wrapped_operator(rule: str, child: Any) -> bool:
    return rule != "member" and str(getattr(child, "data", "")).startswith(f"{rule}_")


def _operands(children: list[Any], operator: str) -> list[Any]:
    wrappers = ("exprlist", "mapinits", "fieldinits", *([operator] if "_" in operator else ()))
    trees = (child for child in children if hasattr(child, "data"))
    return [each for tree in trees for each in (_operands(tree.children, "") if tree.data in wrappers else [tree])]
