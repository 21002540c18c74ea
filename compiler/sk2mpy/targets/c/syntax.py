"""A function's statements in C.

`a // b` becomes `quotient(a, b)`, which the C file must define. `and` and `or` give 0 or 1.
"""

import ast
from collections.abc import Iterator
from typing import Any

from ...codegen.specialise import names_in

_SIGNS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "&&",
    ast.Or: "||",
    ast.Not: "!",
    ast.USub: "-",
}


def function_body(body: list[ast.stmt]) -> list[str]:
    """The lines of C for Python statements whose variables are all 32-bit integers."""
    variables = dict.fromkeys(name.id for name in names_in(body, ast.Store))
    return [f"int32_t {', '.join(variables)};"] * bool(variables) + c_statements(body)


def c_statements(body: list[ast.stmt]) -> list[str]:
    """The lines of C for Python statements on integers and arrays. It declares no variable.

    A statement that is only a name such as `# text` becomes a comment.
    """
    return [*_block(body, "")]


def _block(body: list[ast.stmt], margin: str = "    ") -> Iterator[str]:
    return (margin + line for statement in body for line in _statement(statement))


def _statement(node: Any) -> Iterator[str]:
    text = _expression
    match node:
        case ast.Expr(ast.Call()):
            yield f"{text(node.value)};"
        case ast.Expr():
            yield "//" + text(node.value).removeprefix("#")
        case ast.Assign():
            yield " = ".join(map(text, [*node.targets, node.value])) + ";"
        case ast.AugAssign(op=ast.FloorDiv()):
            yield f"{text(node.target)} = quotient({text(node.target)}, {text(node.value)});"
        case ast.AugAssign():
            yield f"{text(node.target)} {_SIGNS[type(node.op)]}= {text(node.value)};"
        case ast.Return():
            yield f"return {text(node.value)};" if node.value else "return;"
        case ast.Break():
            yield "break;"
        case ast.Continue():
            yield "continue;"
        case ast.While():
            yield from (f"while ({text(node.test)}) {{", *_block(node.body), "}")
        case ast.For(iter=ast.Call(args=limits)):
            i, (start, stop) = text(node.target), ["0", *map(text, limits)][-2:]
            yield from (f"for ({i} = {start}; {i} < {stop}; {i}++) {{", *_block(node.body), "}")
        case ast.If(orelse=[ast.If() as other]):
            first, *rest = _statement(other)
            yield from (f"if ({text(node.test)}) {{", *_block(node.body), f"}} else {first}", *rest)
        case ast.If():
            otherwise = ["} else {", *_block(node.orelse)] * bool(node.orelse)
            yield from (f"if ({text(node.test)}) {{", *_block(node.body), *otherwise, "}")
        case _:
            assert isinstance(node, ast.Pass)


def _expression(node: Any) -> str:
    text = _operand
    match node:
        case ast.BinOp(op=ast.FloorDiv()):
            return f"quotient({_expression(node.left)}, {_expression(node.right)})"
        case ast.BinOp():
            return f"{text(node.left)} {_SIGNS[type(node.op)]} {text(node.right)}"
        case ast.Compare():
            links = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
            return " && ".join(
                f"{text(left)} {_SIGNS[type(op)]} {text(right)}" for left, op, right in links
            )
        case ast.BoolOp():
            return f" {_SIGNS[type(node.op)]} ".join(map(text, node.values))
        case ast.UnaryOp(operand=ast.UnaryOp()):  # two minus signs in a row would decrement
            return f"{_SIGNS[type(node.op)]}({_expression(node.operand)})"
        case ast.UnaryOp():
            return _SIGNS[type(node.op)] + text(node.operand)
        case ast.IfExp():
            return f"{text(node.test)} ? {text(node.body)} : {text(node.orelse)}"
        case ast.NamedExpr():
            return f"({text(node.target)} = {_expression(node.value)})"
        case ast.Call():
            return f"{text(node.func)}({', '.join(map(_expression, node.args))})"
        case ast.Constant(value=bool(truth)):
            return str(int(truth))
        case ast.Subscript():
            return f"{text(node.value)}[{_expression(node.slice)}]"
        case ast.Attribute():  # a table, whose items are widened: an int may have only 16 bits
            return f"(int32_t){text(node.value)}->{node.attr}"
    return ast.unparse(node)


def _operand(node: ast.expr) -> str:
    """C ranks its operators in another order than Python."""
    text = _expression(node)
    match node:
        case ast.BinOp(op=ast.FloorDiv()):
            return text
        case ast.BinOp() | ast.Compare() | ast.BoolOp() | ast.IfExp() | ast.UnaryOp(op=ast.Not()):
            return f"({text})"
    return text
