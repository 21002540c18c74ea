"""The firmware's functions in C, translated from their Python source.

It knows only the Python that the estimator uses. Calls are resolved on live objects, whose
attributes all lie in one struct in C. templates/own_est.c has the functions that it calls.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from operator import attrgetter
from textwrap import dedent
from types import SimpleNamespace
from typing import Any

from sk2mpy import c_statements

from .c_constants import Constants

_INT = "int32_t "
# A variable's type, by its name or else by a parameter's annotation. Any other is an int32_t.
_TYPES = {
    "self": "own_est_t *",
    "tag": "const own_est_t *",
    "session": "const own_est_session_t *",
    "mac": "uint64_t ",
    **dict.fromkeys(("macs", "answered", "known", "rest"), "const uint64_t *"),
    **dict.fromkeys(("bounds", "rtt_ps"), "const int32_t *"),
    **dict.fromkeys(("values", "history", "ptr32"), "int32_t *"),
    "ptr8": "const int8_t *",
    "None": "void ",
}
# What is spelt otherwise in C, where there is always a model and no number is None.
_SPELLINGS = {
    **dict.fromkeys(("self.model", "model is not None", "self.model is not None"), "1"),
    **dict.fromkeys(("None", "()", "value is None"), "0"),
    "model.inputs": "self->inputs",
    "self._kernel": "self->result_mm[3]",  # true if a tick has a length
}
_HELPERS = {"model.calibration.get": "calibration_of", "model.predict_int": "run_model"}
_ANY = """
{target} = False
rest = {items}
while {item} := rest[0]:
    rest += 1
    if {test}:
        {target} = True
"""


class Translation:
    """`functions` has the C of each function that was asked for, after those that it calls."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.functions: dict[str, list[str]] = {}

    def add(self, function: Callable[..., Any]) -> str:
        """Translate a function or a bound method, and return its C name."""
        name = f"{function.__module__.rpartition('.')[2]}_{function.__name__.lstrip('_')}"
        if name not in self.functions:
            self.functions[name] = [*_Function(function, self).lines(name)]
        return name


class _Function:
    def __init__(self, function: Any, translation: Translation) -> None:
        self._translation, self._constants = translation, translation.constants
        self._scope = SimpleNamespace(**function.__globals__, self=getattr(function, "__self__", 0))
        self._source = dedent(inspect.getsource(function)).splitlines()
        tree: Any = ast.parse("\n".join(self._source)).body[0]
        self._tree = tree
        # The parameter `anchor` is a MAC until it is given the anchor's calibration.
        self._aliases = {"anchor": "mac"}
        self._parameters = {
            (name := self._aliases.get(each.arg, each.arg)): _type_of(name, each.annotation)
            for each in tree.args.args
        }
        self._types = dict(self._parameters)

    def lines(self, name: str) -> Iterator[str]:
        about = ast.get_docstring(self._tree)
        body = c_statements(self._block(self._tree.body[bool(about) :]))
        variables = {v: kind for v, kind in self._types.items() if v not in self._parameters}
        numbers = [v for v, kind in variables.items() if kind == _INT]
        parameters = ", ".join(kind + each for each, kind in self._parameters.items())
        if about:
            yield f"// {about.splitlines()[0]}"
        yield f"static {_type_of('', self._tree.returns)}{name}({parameters}) {{"
        yield from (f"    {kind}{v};" for v, kind in variables.items() if kind != _INT)
        yield from [f"    {_INT}{', '.join(numbers)};"] * bool(numbers)
        yield from (f"    {line}" for line in body)
        yield "}"

    def _block(self, body: list[ast.stmt], with_comments: bool = True) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for node in body:
            first = node.lineno - 1
            while with_comments and self._source[first - 1].lstrip().startswith("#"):
                first -= 1
            comments = self._source[first : node.lineno - 1]
            block += [ast.Expr(ast.Name(each.strip())) for each in comments]
            block += self._statement(node, with_comments)
        return block

    def _statement(self, node: Any, with_comments: bool = False) -> Iterator[ast.stmt]:
        match node:
            case ast.Assign([ast.Name("model")]) | ast.AnnAssign(ast.Name("model")):
                pass
            case ast.Assign([ast.Tuple(targets)], value):
                each_item = [ast.Subscript(value, ast.Constant(i)) for i in range(len(targets))]
                for pair in zip(targets, getattr(value, "elts", each_item), strict=True):
                    yield from self._statement(ast.Assign([pair[0]], pair[1]))
            case ast.Assign([target], ast.Call(ast.Name("any"), [ast.GeneratorExp(test, [loop])])):
                parts = {"target": target, "test": test, "item": loop.target, "items": loop.iter}
                source = _ANY.format_map({key: ast.unparse(part) for key, part in parts.items()})
                yield from self._block(ast.parse(source).body, with_comments=False)
            case ast.Assign([ast.Attribute(attr="site_macs") as target], value):
                yield ast.Expr(self._call("copy_macs", target, value))
            case ast.Assign([ast.Attribute(attr="own_est_mm"), *_], ast.Constant(None)):
                yield ast.Assign([*map(self._value, node.targets)], ast.Name("OWN_EST_NONE"))
            case ast.Assign(targets, value):
                value = self._value(value)
                yield ast.Assign([*map(self._value, targets)], value)
            case ast.AugAssign(target, ast.FloorDiv(), value):
                yield ast.Assign([self._value(target)], self._call("floor_div", target, value))
            case ast.AugAssign(target, op, value):
                yield ast.AugAssign(self._value(target), op, self._value(value))
            case ast.Return(value) if ast.unparse(self._tree.returns) == "None":
                yield from [ast.Expr(self._value(value))] if isinstance(value, ast.Call) else []
                yield ast.Return(None)
            case ast.Return(value) | ast.Expr(ast.Call() as value):
                yield type(node)(self._value(value))
            case ast.If(test, body, otherwise) | ast.While(test, body, otherwise):
                test = self._test(test)
                blocks = [self._block(each, with_comments) for each in (body, otherwise)]
                yield type(node)(test, *blocks)
            case ast.For(target, ast.Name(items), body):  # over a constant, so it is unrolled
                for item in getattr(self._scope, items):
                    yield ast.Assign([self._value(target)], ast.Constant(item))
                    yield from self._block(body)
            case _:
                assert isinstance(node, ast.Pass), f"no C for {ast.unparse(node)}"

    def _test(self, node: ast.expr) -> Any:
        """An expression of which only the truth counts."""
        if not isinstance(node, ast.BoolOp):
            return self._value(node)
        neutral = "1" if isinstance(node.op, ast.And) else "0"
        tests = [each for each in map(self._test, node.values) if ast.unparse(each) != neutral]
        return ast.BoolOp(node.op, tests) if tests[1:] else tests[0]

    def _value(self, node: Any) -> Any:
        value, text = self._value, ast.unparse(node)
        match node:
            case _ if text in _SPELLINGS:
                return ast.Name(_SPELLINGS[text])
            case ast.Constant(int()):
                return node
            case ast.Name(name, ast.Store()):
                self._aliases.pop(name, None)
                self._types.setdefault(name, _type_of(name))
                return ast.Name(name)
            case ast.Name(name) | ast.Attribute(ast.Name("f"), name) if name.isupper():
                constant = attrgetter(text)(self._scope)
                if isinstance(constant, str):  # a flag
                    return ast.Name(f"OWN_EST_{name}")
                return ast.Name(self._constants.macro(name, constant))
            case ast.Name(name):
                return ast.Name(self._aliases.get(name, name))
            case ast.Attribute(ast.Name("model") | ast.Attribute(attr="model"), name):
                return ast.Name(self._constants.field(name))
            case ast.Attribute(ast.Name(owner), name):
                return ast.Name(f"{owner}->{name.lstrip('_')}")
            case ast.Subscript(items, index):
                items, index = value(items), value(index)
                if self._types.get(items.id) == _INT or items.id.startswith("model."):
                    items, index = ast.Name("ftm_tuples"), ast.BinOp(items, ast.Add(), index)
                return ast.Subscript(items, index)
            case ast.Call(callee, arguments, []):
                return self._called(ast.unparse(callee), arguments)
            case ast.NamedExpr(target, assigned):
                assigned = value(assigned)
                return ast.NamedExpr(value(target), assigned)
            case ast.BinOp(left, ast.FloorDiv(), right):
                return self._call("floor_div", left, right)
            case ast.BinOp(left, op, right):
                return ast.BinOp(value(left), op, value(right))
            case ast.UnaryOp(op, operand):
                return ast.UnaryOp(op, (self._test if type(op) is ast.Not else value)(operand))
            case ast.Compare(mac, [ast.In()], [macs]):
                return self._call("has_mac", macs, mac)
            case ast.Compare(left, ops, others):
                return ast.Compare(value(left), ops, [*map(value, others)])
            case ast.IfExp(test, body, otherwise):
                return ast.IfExp(self._test(test), value(body), value(otherwise))
            case ast.BoolOp(_, tests) if all(type(each) is ast.Compare for each in tests):
                return self._test(node)
            case ast.BoolOp(ast.Or(), [first, second]):  # it gives an operand, and not 0 or 1
                return ast.IfExp(self._test(first), value(first), value(second))
            case ast.BoolOp(ast.And(), [first, second]):
                return ast.IfExp(self._test(first), value(second), ast.Constant(0))
        raise AssertionError(f"no C for {text}")

    def _called(self, callee: str, arguments: list[ast.expr]) -> ast.Call:
        if helper := _HELPERS.get(callee.removeprefix("self.")):
            return self._call(helper, *arguments)
        function = attrgetter(callee)(self._scope)
        left_out = [*inspect.signature(function).parameters.values()][len(arguments) :]
        defaults = [ast.Constant(each.default) for each in left_out]
        owner = [ast.Name("self")] * inspect.ismethod(function)
        return self._call(self._translation.add(function), *owner, *arguments, *defaults)

    def _call(self, name: str, *arguments: ast.expr) -> ast.Call:
        return ast.Call(ast.Name(name), [*map(self._value, arguments)], [])


def _type_of(name: str, annotation: ast.expr | None = None) -> str:
    return _TYPES.get(name) or _TYPES.get(ast.unparse(annotation) if annotation else "", _INT)
