"""The command that compiles a model file."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..boards import DEFAULT, board_named
from ..errors import UserError, log
from .options import BoardName, Json

if TYPE_CHECKING:
    from sk2mpy import Built


def compile_(
    model_file: Annotated[Path, Argument(metavar="MODEL.json", help="A trained model.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to fill.")],
    board: BoardName = DEFAULT,
    target: Annotated[
        str,
        Option(
            metavar="viper|python|c|m2cgen",
            help="Machine code; integer Python for any port; C; or readable float Python.",
        ),
    ] = "viper",
    budget: Annotated[
        int | None, Option(metavar="BYTES", min=1, help="Refuse a module that needs more RAM.")
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="METRES", min=0, help="Refuse one that is further from the fitted model."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile a model, report its size and deviation, and run it in MicroPython."""
    from sk2mpy import CompileError

    from ..device.verification import try_out
    from ..ranging.model import load_model

    model, chosen = load_model(model_file), board_named(board)
    try:
        built = model.built(target, chosen.arch)
        footprint, deviation = (
            built.footprint,
            built.deviation_from(model.float_form, model.typical_inputs()),
        )
        _require_within(built, budget, deviation.largest, tolerance)
        trial = try_out(built, model.typical_inputs())
        file = built.write(output)
    except CompileError as error:
        raise UserError(str(error)) from None
    if as_json:
        figures = {"model": model.name, "board": chosen.name, "arch": chosen.arch, "target": target}
        sizes = {"file": str(file), "bytes": file.stat().st_size} | asdict(footprint)
        checks = {"deviation_m": asdict(deviation), "ran": trial.ran, "trial": trial.text}
        print(json.dumps(figures | sizes | checks))
        return
    kind = f"{target} for the {chosen.chip} ({chosen.arch})" if file.suffix == ".mpy" else target
    print(f"Wrote {file}: {model.name} as {kind}. {built.program.summary}.")
    print(f"It takes {footprint}.")
    print(f"Metres off the fitted model: {deviation}.")
    print(trial.text)
    if file.suffix == ".c":
        log.info("For a native model.mpy too, set MPY_DIR to the folder of MicroPython's source.")


def _require_within(built: "Built", budget: int | None, off_m: float, most_m: float | None) -> None:
    """A stored model's answers never change, so only training can fit it to a budget."""
    if budget is not None and (needed := built.footprint.ram_bytes) > budget:
        remedy = "train again with --budget" if built.target == "viper" else "take --target viper"
        raise UserError(
            f"The module takes {needed:,} bytes of RAM, and the budget is {budget:,}. "
            f"Give --budget {needed}, or {remedy}."
        )
    if most_m is not None and not off_m <= most_m:
        raise UserError(
            f"The module is up to {off_m:.2g} m off the fitted model, and the tolerance is "
            f"{most_m:g} m. Give --tolerance {math.ceil(1000 * off_m) / 1000}, "
            "or train with a larger --budget."
        )
