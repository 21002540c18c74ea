"""The command that trains a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ..errors import log
from ..text import counted, some
from .groups import grouped
from .options import Anchor, Data, Json, ModelOut, Seed
from .outputs import progress_bar, reserve, show

if TYPE_CHECKING:
    from ..ranging.train import Result


@dataclass
class SearchOptions:
    family: Annotated[
        str,
        Option("--model", metavar="auto|linear|tree|svr|gp|mlp|forest|boost", help="The family."),
    ] = "auto"
    features: Annotated[
        str,
        Option(
            metavar="auto|edge|frames|paper|rssi|NAME,...",
            help="The inputs. paper is rtt_raw and RSSI; rssi runs on stock MicroPython.",
        ),
    ] = "auto"
    trials: Annotated[
        int | None,
        Option(metavar="N", min=0, max=1000, help="Bayesian trials after each family's first."),
    ] = None
    seed: Seed = 0
    paper: Annotated[
        bool, Option("--paper", help="The paper's four models and recipe, with no guards.")
    ] = False


@grouped
def train(
    context: Context,
    data: Data,
    output: ModelOut,
    search: SearchOptions,
    budget: Annotated[
        int | None,
        Option(metavar="BYTES", help="The RAM that it may take. The default suits an ESP32-S2."),
    ] = None,
    seconds: Annotated[
        float | None, Option("--time", metavar="SECONDS", min=0, help="End the search by then.")
    ] = None,
    anchor: Anchor = None,
    as_json: Json = False,
) -> None:
    """Train a model on sessions with a true distance."""
    from ..readers import read

    reserve(context, output, "model", *data)
    rows = read(data, anchor=anchor, output=output)
    log.info("Training on %s ...", counted(len(rows), "session"))
    from ..ranging import paper, train  # only now, so that a mistake in the data is told at once

    given = vars(search) | {"budget": budget, "seconds": seconds, "paper": None}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with progress_bar() as advance:
        recipe = paper.train_as_the_paper if search.paper else train.train
        result = recipe(rows, advance=advance, **options)
    result.model.save(output)
    report = _paper_report if search.paper else _report
    show(
        as_json, _figures(result, "random" if search.paper else "distance"), report(result, output)
    )
    if remark := result.model.unrecognisable:
        log.info("%s", remark)


def _figures(result: "Result", candidates_hold_out: str) -> dict[str, Any]:
    model = result.model
    candidates = [
        {"family": c.family, "inputs": c.inputs, "settings": c.hyperparameters, "error_m": m}
        for c, m in result.errors_m.items()
    ]
    return (
        {"model": model.name, "family": model.family, "inputs": model.inputs}
        | result.training.model_dump()
        | {"builtin_error_m": result.builtin_error_m, "hold_out": "distance", "folds": result.folds}
        | {"anchors": model.anchors, "transfer": model.transfer_share}
        | {"set_up": model.set_up, "candidates_hold_out": candidates_hold_out}
        | {"candidates": candidates}
    )


def _report(result: "Result", output: Path) -> str:
    model, training = result.model, result.training
    lines = [
        f"Mean error on unseen distances ({training.sessions:,} sessions, "
        f"{training.distances:,} distances, {result.folds} folds):",
    ]
    beside = "it uses RSSI alone"
    if not model.rssi_only:
        lines.append(f"  {training.chip_error_m:6.2f} m  chip")
        lines.append(f"  {result.builtin_error_m:6.2f} m  built-in")
        beside = f"the chip's: {training.chip_error_m:.2f} m"
    lines += _candidate_lines(result)
    if model.family == "builtin":
        kept = "built-in" if "rtt_edge_ps" in model.inputs else "chip's"
        lines.append(f"None that fits is clearly better, so this one keeps the {kept} estimate.")
    elif min(result.errors_m, key=result.errors_m.__getitem__).family != model.family:
        lines.append("* is the simplest that fits the board and that none beats beyond chance.")
    lines.append(
        f"Wrote {output} ({model.name}). Held-out error, the choice included: "
        f"{training.held_out_error_m:.2f} m; {beside}.\n"
        f"Its 90% interval held the truth in {training.coverage:.0%} of those sessions."
    )
    if not model.rssi_only:
        named = [name for name in model.anchors if name]
        site = f"known by {some(named)}" if named else "that of any data that name no anchor"
        share = f"{model.transfer_share:.0%} of its correction applies"
        elsewhere = share if model.transfer else "it gives the built-in estimate"
        lines.append(f"Its site is {site}. At another, {elsewhere}.")
    return "\n".join(lines)


def _paper_report(result: "Result", output: Path) -> str:
    return "\n".join(
        [
            "Mean error on a random 30% of the rows, whose near copies were trained on:",
            f"  {result.chip_by_row_m:6.2f} m  chip",
            *_candidate_lines(result),
            f"Wrote {output} ({result.model.name}), the best by five folds of the other 70%.",
            f"On unseen distances it is {result.training.held_out_error_m:.2f} m off; "
            f"the chip: {result.training.chip_error_m:.2f} m.",
        ]
    )


def _candidate_lines(result: "Result") -> list[str]:
    marks = {result.model.family: "*"}
    return [
        f"{marks.get(each.family, ' ')} {error_m:6.2f} m  {each.family} on {', '.join(each.inputs)}"
        for each, error_m in result.errors_m.items()
        if each.family != "builtin"
    ]
