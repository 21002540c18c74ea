"""The command that compiles a model file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..boards import DEFAULT, board_named
from ..errors import UserError, log
from .options import BoardName, Json, SameSite
from .outputs import show

Target = Annotated[
    str,
    Option(
        metavar="viper|python|c|m2cgen",
        help="Machine code; integer Python for any port; C; or readable float Python.",
    ),
]
Budget = Annotated[
    int | None, Option(metavar="BYTES", min=1, help="Refuse a module that needs more RAM.")
]
Tolerance = Annotated[
    float | None,
    Option(metavar="METRES", min=0, help="Refuse one that is further from the fitted model."),
]


def compile_(
    model_file: Annotated[Path, Argument(metavar="MODEL.json", help="A trained model.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to fill.")],
    board: BoardName = DEFAULT,
    target: Target = "viper",
    budget: Budget = None,
    tolerance: Tolerance = None,
    same_site: SameSite = False,
    as_json: Json = False,
) -> None:
    """Compile a model and the estimate around it, for your own C or Python program."""
    from sk2mpy import CompileError

    from ..device.verification import try_out
    from ..export.folder import export
    from ..ranging.model import load_model

    model, chosen = load_model(model_file, same_site), board_named(board)
    try:
        built = model.built(target, chosen.arch)
        footprint, deviation = built.footprint, model.checked_deviation(built, budget, tolerance)
        trial, written = try_out(built, model.typical_inputs()), export(model, built, output)
    except CompileError as error:
        raise UserError(str(error)) from None
    file, own_est = written.model_file, {"own_est": [*map(str, written.own_est)]}
    figures = {"model": model.name, "board": chosen.name, "arch": chosen.arch, "target": target}
    sizes = {"file": str(file), "bytes": file.stat().st_size} | asdict(footprint)
    checks = {"deviation_m": deviation and asdict(deviation), "ran": trial.ran, "trial": trial.text}
    kind = f"{target} for the {chosen.chip} ({chosen.arch})" if file.suffix == ".mpy" else target
    text = (
        f"Wrote {file}: {model.name} as {kind}. {built.program.summary}.\nIt takes {footprint}.\n"
        f"Metres off the fitted model: {deviation or 'unknown, as that was too large to store'}."
    )
    show(as_json, figures | sizes | checks | own_est, f"{text}\n{trial.text}", written.advice)
    if file.suffix == ".c" and not as_json:
        log.info("For a native model.mpy too, set MPY_DIR to the folder of MicroPython's source.")
