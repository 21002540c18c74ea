"""Run integer code under CPython by a 32-bit chip's rules, which viper on x64 would hide.

Every operation must give a small integer (31 bits), so it neither wraps in viper nor allocates in
bytecode. Pointers read as on the chips (ptr32 signed, the others not), and only within bounds.
"""

import ast
import sys
import types
from pathlib import Path

import ftmtag

_CASTS = {"ptr8": "B", "ptr16": "H", "ptr32": "i"}


class Overflow(AssertionError):
    pass


def _checked(value, may_be_word=False):
    limit = 2**31 if may_be_word else 2**30
    if type(value) is int and not -limit <= value < limit:
        raise Overflow(value)
    return value


class _Pointer:
    def __init__(self, buffer, typecode):
        self._view = memoryview(buffer).cast("B").cast(typecode)

    def __getitem__(self, index):
        assert index >= 0
        return self._view[index]

    def __setitem__(self, index, value):
        assert index >= 0
        self._view[index] = value


class _Instrument(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        # Shifting by _SIGN, which is 0 here, only loads a word.
        loads = isinstance(node.right, ast.Name) and node.right.id == "_SIGN"
        return ast.Call(ast.Name("_checked", ast.Load()), [node, ast.Constant(loads)], [])

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        return [node, *ast.parse(f"_checked({ast.unparse(node.target)})").body]

    def visit_FunctionDef(self, node):
        node.body = [done for each in node.body for done in _listed(self.visit(each))]
        if [ast.unparse(each) for each in node.decorator_list] == ["micropython.viper"]:
            node.decorator_list = []
            for arg in node.args.args:
                if typecode := _CASTS.get(ast.unparse(arg.annotation)):
                    node.body[:0] = ast.parse(f"{arg.arg} = _Pointer({arg.arg}, '{typecode}')").body
                arg.annotation = None
        return node


def _listed(nodes):
    return nodes if isinstance(nodes, list) else [nodes]


def load(source, name="model"):
    module = types.ModuleType(name)
    vars(module).update(_checked=_checked, _Pointer=_Pointer, const=int)
    module.__package__ = name.rpartition(".")[0]
    tree = ast.fix_missing_locations(_Instrument().visit(ast.parse(source)))
    exec(compile(tree, name, "exec"), vars(module))
    return module


def load_firmware():
    """The firmware's package, by these rules."""
    package = sys.modules["ftmtag32"] = types.ModuleType("ftmtag32")
    package.__path__, package.FOLDER = [], ""
    for name in ("native", "session", "features", "model", "estimator"):
        source = Path(ftmtag.__file__).with_name(f"{name}.py").read_text()
        sys.modules[f"ftmtag32.{name}"] = module = load(source, f"ftmtag32.{name}")
        setattr(package, name, module)
    return package
