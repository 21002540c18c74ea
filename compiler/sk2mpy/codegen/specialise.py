"""A kernel's statements, with one stage's constants put in and worked out."""

import ast
import inspect
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from .tables import Table

_MOST_UNROLLED = {"range": 1, "unrolled": 4, "hot": 12}
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}


@dataclass(frozen=True)
class Statements:
    """What takes the place of a kernel's call of a parameter."""

    source: str


Given = dict[str, int | str | Statements]


def specialised(
    kernel: Callable[..., object], given: Given, tables: dict[str, Table]
) -> list[ast.stmt]:
    """`given` has a number or a name for each parameter. Some of the names are of `tables`."""
    title, body, once = _parsed(kernel)
    return [ast.Expr(ast.Name(f"# {title}")), *_Specialiser(dict(given), tables, once).block(body)]


def names_in(body: list[ast.stmt], context: type) -> list[ast.Name]:
    return [
        n for n in nodes_in(body) if type(n) is ast.Name and type(getattr(n, "ctx", 0)) is context
    ]


def nodes_in(body: list[ast.stmt]) -> list[Any]:
    """All the nodes, as `ast.walk` gives them in thrice the time."""
    nodes: list[Any] = [*body]
    for node in nodes:
        for child in vars(node).values():
            if type(child) is list:
                nodes += child
            elif isinstance(child, ast.AST) and child._fields:
                nodes.append(child)
    return nodes


def copied(tree: Any) -> Any:
    """Of a node or a list of nodes. `copy.deepcopy` takes six times as long."""
    if type(tree) is list:
        return [copied(each) for each in tree]
    if not (isinstance(tree, ast.AST) and tree._fields):
        return tree
    copy = ast.AST.__new__(type(tree))
    vars(copy).update(vars(tree))
    for name in tree._fields:
        if isinstance(child := getattr(tree, name, None), ast.AST | list):
            setattr(copy, name, copied(child))
    return copy


def number(node: ast.AST) -> int | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int) else None


@cache
def _parsed(kernel: Callable[..., object]) -> tuple[str, list[ast.stmt], set[str]]:
    """Its docstring, its statements, and the variables that only one statement sets."""
    function: Any = ast.parse(inspect.getsource(kernel)).body[0]
    docstring, *body = function.body
    stores = Counter(name.id for name in names_in(body, ast.Store))
    return docstring.value.value, body, {name for name in stores if stores[name] == 1}


class _Specialiser(ast.NodeTransformer):
    def __init__(self, known: Given, tables: dict[str, Table], once: set[str]) -> None:
        self._known, self._tables = known, tables
        self._once = once  # the variables that only one statement sets

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        module: ast.Module = self.visit(ast.Module(copied(body), []))
        return module.body

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._known.get(node.id, node.id)
        return ast.Constant(value) if isinstance(value, int) else ast.Name(str(value), node.ctx)

    def visit_Expr(self, node: Any) -> list[ast.stmt]:
        statements = self._known[node.value.func.id]
        assert isinstance(statements, Statements)
        return self.block(ast.parse(statements.source).body)

    def visit_Subscript(self, node: Any) -> Any:
        self.generic_visit(node)
        if (table := self._tables.get(node.value.id)) is None:
            return node
        if (index := number(node.slice)) is not None and index < len(table.values):
            return ast.Constant(int(table.values[index]))
        distinct = set(table.values.tolist()) or {0}
        return ast.Constant(distinct.pop()) if len(distinct) == 1 else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        left, right, kind = number(node.left), number(node.right), type(node.op)
        if left is not None and right is not None:
            return ast.Constant(_OPERATIONS[kind](left, right))
        if kind is ast.BitAnd:
            return ast.Constant(0) if right == 0 else node
        if right == (1 if kind is ast.Mult else 0):
            return node.left
        if right is not None and right < 0 and kind is ast.Sub:
            return ast.BinOp(node.left, ast.Add(), ast.Constant(-right))
        return node.right if left == 0 and kind is ast.Add else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        first, *rest = node.values
        if number(first) is None:
            return node
        if bool(number(first)) == isinstance(node.op, ast.Or):
            return first
        return ast.BoolOp(node.op, rest) if rest[1:] else rest[0]

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not) and (operand := number(node.operand)) is not None:
            return ast.Constant(int(not operand))
        if isinstance(node.op, ast.USub) and (operand := number(node.operand)) is not None:
            return ast.Constant(-operand)
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        self.generic_visit(node)
        return (
            node if number(node.test) is None else node.body if number(node.test) else node.orelse
        )

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return self.visit_If(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        body = getattr(node, "body", None)
        for place, statement in enumerate(body if isinstance(body, list) else [], 1):
            if isinstance(statement, ast.Return):  # what follows it is never reached
                del body[place:]  # type: ignore[union-attr]
        return node

    def visit_Assign(self, node: Any) -> Any:
        value, [target] = self.visit(node.value), node.targets
        if isinstance(target, ast.Name) and target.id in self._once:
            self._known.pop(target.id, None)
            if (constant := number(value)) is not None:
                self._known[target.id] = constant
                return None
        return ast.Assign([self.visit(target)], value, lineno=0)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | None:
        self.generic_visit(node)
        return None if number(node.value) == 0 else node  # no kernel has `*=` or `&=`

    def visit_For(self, node: Any) -> Any:
        counter, limits = node.target.id, [self.visit(each) for each in node.iter.args]
        constants = [limit for limit in map(number, limits) if limit is not None]
        if (
            len(constants) == len(limits)
            and len(range(*constants)) <= _MOST_UNROLLED[node.iter.func.id]
        ):
            statements = []
            for self._known[counter] in range(*constants):
                statements += self.block(node.body)
            self._known.pop(counter, None)
            return statements
        self._known.pop(counter, None)
        node.iter, node.body = ast.Call(ast.Name("range"), limits, []), self.block(node.body)
        return node if node.body else None
