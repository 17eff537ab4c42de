"""Checks an expression's types, and estimates its cost by the rules of cel-go and the API server.

What is not followed here counts as any type and no cost. So the server may refuse more than this does, and never less.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cmp.errors import suggestion
from cmp.review.lint.validations.functions import FUNCTIONS, NAMESPACES, call_cost, tenth
from cmp.review.lint.validations.syntax import CompileError, Node
from cmp.review.lint.validations.values import Value

Scope = Mapping[str, Value]

BOOL = Value("bool", 1)
_NUMBERS = {"int", "uint", "double"}
_NEW_LIST, _NEW_MAP = 10, 30
# The type of each macro's result, and what its own steps cost for each element.
_MACROS = {
    "all": ("bool", 3),
    "exists": ("bool", 4),
    "exists_one": ("bool", 2),
    "existsOne": ("bool", 2),
    "filter": ("list", 13),
    "map": ("list", 12),
    "transformList": ("list", 12),
    "sortBy": ("list", 12),
    "transformMap": ("map", 2),
    "transformMapEntry": ("map", 2),
    "optMap": ("dyn", 0),
    "optFlatMap": ("dyn", 0),
}


class Estimate(NamedTuple):
    value: Value
    cost: int = 0


def estimate(node: Node, scope: Scope) -> Estimate:
    """The result of an expression, and the most that it costs. Raises CompileError if it is sure not to compile."""
    if node.form == "literal":
        return Estimate(Value(node.name, len(node.text) if node.name in ("string", "bytes") else 1))
    if node.form == "variable":
        if node.name not in scope and node.name not in NAMESPACES:
            raise CompileError(f"there is no variable {node.name}; {suggestion(node.name, scope)}")
        return Estimate(scope[node.name], 1) if node.name in scope else Estimate(Value())
    if node.form == "field":
        return _field(estimate(node.args[0], scope), node.name)
    if node.form == "method" and node.name in _MACROS:
        return _macro(node, scope)
    if (node.form, node.name) == ("function", "has"):
        if [each.form for each in node.args] != ["field"]:
            raise CompileError("has() takes one field, such as has(self.name)")
        return Estimate(BOOL, max(estimate(node.args[0], scope).cost - 1, 0))
    args = [estimate(each, scope) for each in node.args]
    if node.name == "?:":
        return _conditional(*args)
    value, cost = _OPERATORS.get(node.name, _call)(node, [each.value for each in args])
    return Estimate(value, cost + sum(each.cost for each in args))


def require(value: Value, what: str, *types: str) -> None:
    if value.type not in (*types, "dyn"):
        raise CompileError(f"{what} is of type {value.type}, not {' or '.join(types)}")


def _field(owner: Estimate, name: str) -> Estimate:
    require(owner.value, f"what stands before .{name}", "object", "map")
    if owner.value.type == "dyn":
        return Estimate(Value(), owner.cost)
    if owner.value.type == "map":
        return Estimate(owner.value.element._replace(size=0), owner.cost + 1)
    if (value := owner.value.field(name)) is None:
        raise CompileError(f"the schema has no field {name} with a type there")
    return Estimate(value, owner.cost + 1)


def _macro(node: Node, scope: Scope) -> Estimate:
    (collection, cost), rest = estimate(node.args[0], scope), node.args[1:]
    result, overhead = _MACROS[node.name]
    count = 2 if node.name.startswith("transform") or (result == "bool" and len(rest) == 3) else 1
    variables, bodies = rest[:count], rest[count:]
    if not bodies or any(each.form != "variable" for each in variables):
        raise CompileError(f"{node.name}() takes a variable and an expression")
    require(collection, f"what {node.name}() runs over", "list", "map")
    key = Value({"list": "int", "map": "string"}[collection.type]) if collection.schema.get("type") else Value()
    values = [key, collection.element] if count == 2 else [collection.element if collection.type == "list" else key]
    inner = {**scope, **{each.name: value for each, value in zip(variables, values, strict=True)}}
    steps = [estimate(body, inner) for body in bodies]
    if result == "bool" or node.name == "filter":
        require(steps[0].value, f"the condition of {node.name}()", "bool")
    cost += collection.size * (overhead + sum(step.cost for step in steps)) + 1
    return Estimate(BOOL if result == "bool" else Value(result, collection.size), cost)


def _conditional(condition: Estimate, first: Estimate, second: Estimate) -> Estimate:
    require(condition.value, "the condition of ?:", "bool")
    value = Value(_common_type("?:", [first.value, second.value]), max(first.value.size, second.value.size))
    return Estimate(value, condition.cost + max(first.cost, second.cost))


def _common_type(operator: str, values: Sequence[Value]) -> str:
    types = list(dict.fromkeys(value.type for value in values))
    if "dyn" not in types and len(types) > 1:
        raise CompileError(f"{operator} cannot take {types[0]} and {types[1]} together")
    return "dyn" if "dyn" in types or "object" in types else types[0]


def _logical(node: Node, values: list[Value]) -> Estimate:
    for value in values:
        require(value, f"an operand of {node.name}", "bool")
    return Estimate(BOOL, int(node.name == "!"))


def _comparison(node: Node, values: list[Value]) -> Estimate:
    is_equality = node.name in ("==", "!=")
    if not is_equality and {value.type for value in values} <= _NUMBERS:
        return Estimate(BOOL, 1)
    is_sized = _common_type(node.name, values) in ("string", "bytes") or is_equality
    return Estimate(BOOL, tenth(min(value.size for value in values)) if is_sized else 1)


def _arithmetic(node: Node, values: list[Value]) -> Estimate:
    if {value.type for value in values} & {"timestamp", "duration"}:
        return Estimate(Value(), 1)
    kind, size = _common_type(node.name, values), sum(value.size for value in values)
    if kind in ("string", "bytes", "list"):
        return Estimate(Value(kind, size), 1 if kind == "list" else tenth(size))
    return Estimate(Value(kind, int(kind != "dyn")), 1)


def _membership(_: Node, values: list[Value]) -> Estimate:
    require(values[1], "what follows in", "list", "map")
    return Estimate(BOOL, values[1].size if values[1].type == "list" else 1)


def _index(_: Node, values: list[Value]) -> Estimate:
    require(values[0], "what stands before [", "list", "map")
    return Estimate(values[0].element, 1)


def _collection(node: Node, values: list[Value]) -> Estimate:
    if node.name == "[,]":
        return Estimate(Value("list", len(values)), _NEW_LIST)
    return Estimate(Value("map", len(values) // 2), _NEW_MAP)


def _call(node: Node, values: list[Value]) -> Estimate:
    if node.name not in FUNCTIONS:
        raise CompileError(f"there is no function {node.name}(){_nearest(node.name)}")
    signature = FUNCTIONS[node.name]
    if signature.takes and values:
        require(values[0], f"what {node.name}() is given", *signature.takes)
    size, cost = call_cost(node, values)
    return Estimate(Value(signature.gives, size), cost)


def _nearest(name: str) -> str:
    hint = suggestion(name, FUNCTIONS)
    return f"; {hint}" if hint.endswith("?") else ""


_OPERATORS: dict[str, Callable[[Node, list[Value]], Estimate]] = {
    **dict.fromkeys(("&&", "||", "!"), _logical),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _comparison),
    **dict.fromkeys("+-*/%", _arithmetic),
    "in": _membership,
    "[]": _index,
    "[,]": _collection,
    "{,}": _collection,
}
