"""The constants that the translated firmware reads, as C."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ftmtag.model_adapter import Model


class Constants:
    """Collects what the translation names. Only numbers reach the C, and no text of the model's.

    The firmware keeps a number and a tuple in one variable. So all tuples lie in one array, and
    each is known by where it starts. None and the empty tuple are 0, and so are false in C too.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._macros: dict[str, int] = {}
        self._fields: dict[str, tuple[str, str]] = {}  # of `model`: the type and the value
        self._arrays: list[str] = []
        self._starts: dict[tuple[int, ...], int] = {(): 0}

    def macro(self, name: str, value: Any) -> str:
        """The C name of a module's constant."""
        name, number = "FTM_" + name.lstrip("_"), self._number(value)
        assert self._macros.setdefault(name, number) == number, f"two constants are named {name}"
        return name

    def field(self, name: str) -> str:
        """The C name of an attribute of the model."""
        if name not in self._fields:
            match value := getattr(self._model, name):
                case bytes():
                    self._fields[name] = self._array("int8_t", name, map(str, value))
                case array():
                    self._fields[name] = self._array("int32_t", name, map(str, value))
                case "":
                    self._fields[name] = "const uint64_t *", "0"
                case str():  # MACs
                    keys = [*map(_key, value.split()), "0"]
                    self._fields[name] = self._array("uint64_t", name, keys)
                case _:
                    self._fields[name] = "int32_t ", str(self._number(value))
        return f"model.{name}"

    def lines(self) -> Iterator[str]:
        calibrations = [
            f"    {{{_key(mac)}, {self._number(each)}}},"
            for mac, each in self._model.calibration.items()
            if mac
        ]
        yield from (f"#define {name} ({number})" for name, number in self._macros.items())
        yield "\n// A tuple is known by where it starts here. 0 is None, or the empty tuple."
        yield "static const int32_t ftm_tuples[] = {\n    0,"
        for items, start in self._starts.items():
            if items:
                yield f"    /* {start} */ {', '.join(map(str, items))},"
        yield "};\n\nstatic const calibrated_t ftm_calibrated[] = {"
        yield from [*calibrations, "    {0, 0},", "};\n", *self._arrays]
        yield "\nstatic const struct {"
        yield from (f"    {kind}{name};" for name, (kind, _) in self._fields.items())
        yield "} model = {"
        yield from (f"    .{name} = {value}," for name, (_, value) in self._fields.items())
        yield "};"

    def _array(self, kind: str, name: str, items: Iterable[str]) -> tuple[str, str]:
        self._arrays.append(f"static const {kind} ftm_{name}[] = {{{', '.join(items)}}};")
        return f"const {kind} *", f"ftm_{name}"

    def _number(self, value: int | Sequence[Any] | None) -> int:
        if value is None or isinstance(value, int):
            return int(value or 0)
        items = tuple(map(self._number, value))
        return self._starts.setdefault(items, 1 + sum(map(len, self._starts)))


def _key(mac: str) -> str:
    """As `key_of` in own_est.c gives it."""
    return f"{1 << 48 | int(mac.replace(':', ''), 16):#x}"
