"""The command that trains a model."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Anchor, Data, Json

if TYPE_CHECKING:
    from ..ranging.train import Result

log = logging.getLogger(__name__)


def train(
    data: Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL.json", help="The model file to write.")
    ],
    model: Annotated[
        str, Option(metavar="auto|linear|tree|svr|gp|mlp|forest|boost", help="The family.")
    ] = "auto",
    features: Annotated[
        str,
        Option(
            metavar="auto|frames|paper|rssi|NAME,...",
            help="The inputs. paper is rtt_raw and RSSI; rssi runs on stock MicroPython.",
        ),
    ] = "auto",
    budget: Annotated[
        int | None,
        Option(metavar="BYTES", help="The RAM that it may take. The default suits an ESP32-S2."),
    ] = None,
    anchor: Anchor = None,
    as_json: Json = False,
) -> None:
    """Train a model on sessions with a true distance."""
    from .. import readers
    from ..ranging import train as training
    from .outputs import check_model_output

    check_model_output(output)
    rows = readers.read(data, anchor=anchor, output=output)
    log.info("Training on %s sessions ...", f"{len(rows):,}")
    result = training.train(rows, model, features, budget)
    result.model.save(output)
    print(_figures(result) if as_json else _report(result, output))
    builtin_m = result.builtin_error_m
    if builtin_m is not None and result.model.training.held_out_error_m > 1.05 * builtin_m:
        log.warning("On unseen distances, training did worse than the built-in estimate.")


def _figures(result: "Result") -> str:
    model = result.model
    candidates = [c._asdict() | {"error_m": error_m} for c, error_m in result.errors_m.items()]
    return json.dumps(
        {"model": model.name, "family": model.family, "inputs": model.inputs}
        | model.training.model_dump()
        | {"builtin_error_m": result.builtin_error_m, "hold_out": "distance"}
        | {"folds": result.folds, "candidates": candidates}
    )


def _report(result: "Result", output: Path) -> str:
    from ..ranging.fit import BUILTIN

    model, training = result.model, result.model.training
    lines = [
        f"Mean error on unseen distances ({training.sessions:,} sessions, "
        f"{training.distances:,} distances, {result.folds} folds):",
    ]
    beside = "it uses RSSI alone"
    if not model.rssi_only:
        lines.append(f"  {training.chip_error_m:6.2f} m  chip")
        lines.append(f"  {result.builtin_error_m:6.2f} m  built-in")
        beside = f"the chip's: {training.chip_error_m:.2f} m"
    for (family, inputs), error_m in result.errors_m.items():
        if family != BUILTIN:
            mark = "*" if (family, list(inputs)) == (model.family, model.inputs) else " "
            lines.append(f"{mark} {error_m:6.2f} m  {family} on {', '.join(inputs)}")
    if model.family == BUILTIN:
        lines.append("No model is clearly better, so this one leaves the estimate as it is.")
    lines.append(
        f"Wrote {output} ({model.name}). Held-out error, the choice included: "
        f"{training.held_out_error_m:.2f} m; {beside}."
    )
    return "\n".join(lines)
