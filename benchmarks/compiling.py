"""The figures of docs/measurements.md: sk2mpy beside m2cgen and emlearn, on emulated Xtensa."""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.pipeline import Pipeline

import paper_data
import peers
import sk2mpy
from emulator import MICROPYTHON_SOURCE, Chip
from paper_data import Split
from paper_models import MODELS, fitted
from sk2mpy.ir import Floats
from sk2mpy.mpycross import cross_compile

_COUNTED_ROWS = 200
_HEAP_BYTES = 32_000_000  # so that no count includes a collection
_SLOW_PEER_ROWS = 100  # of which a tenth are counted: a call takes 30 million instructions

_PEERS = {
    "m2cgen": (peers.m2cgen_python, "score"),
    "m2cgen, leaves return": (peers.m2cgen_returning, "score"),
    "emlearn": (peers.emlearn_c, "bare"),
    "Float bytecode": (peers.float_bytecode, "bare"),
}
_COUNT = """
import chip, gc, json, {module} as model
from array import array

def one(function, rows):
    gc.collect()
    chip.mark()
    for row in rows:
        function(row)
    chip.mark()

def two(function, rows):
    gc.collect()
    chip.mark()
    for a, b in rows:
        function(a, b)
    chip.mark()

inner, raw = json.load(open("rows.json"))
{call}
two(model.predict, raw)
"""
_CALLS = {
    "predict_int": "one(model.predict_int, [array('i', row) for row in inner])",
    "score": "one(model.score, inner)",
    "bare": "two(model.bare, inner)",
}
# As bits, since this MicroPython reads and prints decimals inexactly.
_ANSWER = """
import {module} as model
from array import array

x = array("f", open("rows.bin", "rb").read())
print(list(bytes(array("f", (model.predict(x[i], x[i + 1]) for i in range(0, len(x), 2))))))
"""


def cells(*values: object) -> str:
    return "| " + " | ".join(f"{v:,}" if isinstance(v, int) else str(v) for v in values) + " |"


def table(headings: str, lines: list[str]) -> str:
    return "\n".join([f"| {headings} |", "|---" * (headings.count("|") + 1) + "|", *lines, ""])


def measured(
    chip: Chip, file: Path, entry: str, inner: Floats, rows: Floats, exact: Floats
) -> list[object]:
    """`inner` is what the entry point without the scaler takes."""
    folder, module = file.parent, file.stem
    count = min(_COUNTED_ROWS, len(rows) // 10)
    (folder / "rows.json").write_text(json.dumps([inner[:count].tolist(), rows[:count].tolist()]))
    spans = chip.instructions(folder, _COUNT.format(module=module, call=_CALLS[entry]), _HEAP_BYTES)
    (folder / "rows.bin").write_bytes(rows.astype("<f4").tobytes())
    answers = bytes(json.loads(chip.run(folder, _ANSWER.format(module=module))))
    misses_m = np.abs(np.frombuffer(answers, "<f4") - exact[: len(rows)])
    inner_count, whole_count = (span // count for span in spans[::2])
    return [
        # A freed frame can send the allocator back over a heap this large, which is not the
        # peer's fault. `predict` does all that the inner entry does, and so bounds it.
        min(inner_count, whole_count),
        whole_count,
        file.stat().st_size,
        *chip.import_cost(folder, module),
        f"{1000 * np.percentile(misses_m, 99):,.1f}",
        f"{1000 * misses_m.max():,.1f}",
    ]


def side_by_side(
    name: str, pipeline: Pipeline, program: sk2mpy.Program, data: Split, chip: Chip
) -> Iterator[str]:
    rows = data.held_out_x
    exact, codes = pipeline.predict(rows), program.encode(rows)
    for target in ("viper", "c", "python"):
        with TemporaryDirectory() as folder:
            file = sk2mpy.Built(program, target).write(folder)
            if target == "python":  # as bytecode, like the peers
                source, file = file, file.with_suffix(".mpy")
                file.write_bytes(cross_compile(source.read_text(), source.name, None))
                source.unlink()
            figures = measured(chip, file, "predict_int", codes.astype(object), rows, exact)
        yield cells(name, f"`{target}`", *figures)
    rows = rows[:_SLOW_PEER_ROWS] if name == "SVR" else rows
    for title, (build, entry) in _PEERS.items():
        with TemporaryDirectory() as folder:
            try:
                file = Path(folder, build(pipeline, Path(folder), chip) + ".mpy")
            except peers.Unsupported as reason:
                print(f"{name}, {title}: {reason}", file=sys.stderr)
                continue
            yield cells(
                name, title, *measured(chip, file, entry, pipeline[0].transform(rows), rows, exact)
            )


def report(data: Split, chip: Chip) -> None:
    forms: list[str] = []
    codes: list[str] = []
    for name in MODELS:
        pipeline, budget = fitted(name, data)
        start = time.perf_counter()
        built = sk2mpy.compile(pipeline, data.train_x, budget=budget)
        ram_bytes, seconds = built.footprint.ram_bytes, time.perf_counter() - start
        full, ours = (each.predict(data.held_out_x) for each in (pipeline, built))
        errors_m = [f"{np.abs(each - data.held_out_y).mean():.3f}" for each in (full, ours)]
        forms.append(cells(name, built.program.summary, ram_bytes, f"{seconds:.1f}", *errors_m))
        assert isinstance(built.program, sk2mpy.Program)
        codes += side_by_side(name, pipeline, built.program, data, chip)
    print(table("Model | Compiled to | RAM | Seconds | Full model's error, m | Compiled, m", forms))
    sizes = "Inner entry | `predict` | `.mpy` | Heap | Executable | 99% within, mm | All within, mm"
    print(table(f"Model | Code | {sizes}", codes), flush=True)


if __name__ == "__main__":
    xtensa = Chip("xtensawin")
    os.environ |= {"MPY_DIR": str(MICROPYTHON_SOURCE), "CROSS": xtensa.cross}
    for title, split in (
        ("Real", paper_data.real(Path(sys.argv[1]))),
        ("Simulated", paper_data.simulated()),
    ):
        print(f"## {title} data\n")
        report(split, xtensa)
