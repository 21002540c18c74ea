"""What a module takes on a 32-bit board, read from its .mpy (format 6)."""

import ast
from dataclasses import dataclass
from io import BytesIO

# What the file does not show. Tests on the emulated chips hold the sum to what they measure.
_MODULE_BYTES = 128
_NAME_BYTES = 8
_FUNCTION_BYTES = 64
_COMPILER_BYTES = 4000
_SYNTAX_NODE_BYTES = 16

_LAST_SINGLETON, _STR, _BYTES, _INT, _TUPLE = 4, 5, 6, 7, 10
_BYTECODE, _VIPER = 0, 2
_HAS_RELOCATIONS, _HAS_RODATA, _HAS_BSS = 0x10, 0x20, 0x40


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int
    heap_bytes: int  # at the peak of the import. It is an estimate from above
    code_bytes: int  # of executable RAM

    @property
    def ram_bytes(self) -> int:
        """What a budget limits."""
        return self.heap_bytes + self.code_bytes

    @staticmethod
    def of(mpy: bytes) -> "Footprint":
        """Of any .mpy file, less the arrays that it makes when it is imported."""
        return of_mpy(mpy, [])

    def __str__(self) -> str:
        if not self.heap_bytes:  # C that is still to be built
            return (
                f"{self.flash_bytes:,} bytes of flash for its tables, beside its code, and no heap"
            )
        return (
            f"{self.flash_bytes:,} bytes of flash, {self.heap_bytes:,} of heap "
            f"and {self.code_bytes:,} of executable RAM"
        )


def of_mpy(mpy: bytes, arrays: list[int]) -> Footprint:
    """`arrays` are the sizes of those that the module makes when it is imported."""
    reader = _Reader(mpy)
    return Footprint(len(mpy), _MODULE_BYTES + reader.heap + _objects(arrays), reader.code)


def of_source(source: str, arrays: list[int]) -> Footprint:
    """The board must parse it, and meanwhile holds its longest literal twice."""
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.expr | ast.stmt)]
    values = [node.value for node in nodes if isinstance(node, ast.Constant)]
    literals = [len(value) for value in values if isinstance(value, bytes | str)]
    floats = 16 * sum(isinstance(value, float) for value in values)
    held = _objects([*arrays, *literals, max(literals, default=0)]) + floats
    return Footprint(len(source), _COMPILER_BYTES + _SYNTAX_NODE_BYTES * len(nodes) + held, 0)


def _objects(sizes: list[int]) -> int:
    return sum(16 + _blocks(size) for size in sizes)


def _blocks(size: int) -> int:
    return -(-size // 16) * 16


class _Reader:
    """Walks the file as MicroPython's loader does, and adds up what that allocates."""

    def __init__(self, mpy: bytes) -> None:
        self._file = BytesIO(mpy[4:])
        self.heap = self.code = 0
        names, constants = self._number(), self._number()
        self.heap += _blocks(4 * (names + constants))
        for _ in range(names):
            if not (size := self._number()) & 1:  # else it is one of MicroPython's own
                self.heap += _NAME_BYTES + len(self._file.read((size >> 1) + 1))
        for _ in range(constants):
            self._constant()
        self._function()

    def _number(self) -> int:
        value = 0
        while True:
            [byte] = self._file.read(1)
            value = value << 7 | byte & 127
            if byte < 128:
                return value

    def _constant(self) -> None:
        [kind] = self._file.read(1)
        if kind <= _LAST_SINGLETON:
            return
        size = self._number()
        if kind == _TUPLE:
            self.heap += _blocks(8 + 4 * size)
            for _ in range(size):
                self._constant()
        elif kind in (_STR, _BYTES):
            self.heap += 16 + _blocks(len(self._file.read(size + 1)))
        else:
            self._file.read(size)
            self.heap += 16 * (kind != _INT)

    def _function(self) -> None:
        header = self._number()
        kind, has_children, size = header & 3, header & 4, header >> 3
        self._file.read(size)
        self.heap += _FUNCTION_BYTES + _blocks(size)  # machine code passes through the heap too
        flags = 0
        if kind != _BYTECODE:
            assert kind == _VIPER
            self.code += -(-size // 4) * 4
            flags = self._number()
            constant = self._number() if flags & _HAS_RODATA else 0
            self.heap += _blocks(constant + (self._number() if flags & _HAS_BSS else 0))
            self._file.read(constant)
        for _ in range(self._number() if has_children else 0):
            self._function()
        while flags & _HAS_RELOCATIONS and (operation := self._file.read(1)[0]) != 0xFF:
            if operation & 1:
                self._number()
            if operation >> 1 <= 5 and operation & 2:
                self._number()
