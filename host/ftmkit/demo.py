"""Demos on simulated data: the whole loop from survey to run, and a walk on the live map."""

from array import array
from contextlib import closing, suppress
from statistics import fmean

import numpy as np
from rich.console import Console

from . import boards, simulation, walk
from .air import flat
from .data.table import Session, succeeded
from .live.job import POSITIONS, Job
from .live.loop import located
from .live.sinks.web_map import WebMap
from .monitor.dashboard import Dashboard
from .monitor.sources import from_virtual_board
from .positioning.geometry import Geometry
from .positioning.live import Tags
from .ranging.calibrate import calibrate
from .ranging.predict import predict
from .ranging.score import Score
from .ranging.train import train
from .text import counted

_SURVEY_M = np.geomspace(1.5, 12, 40).round(2).tolist()
_CALIBRATED_M = [2.0, 4.5, 9.0]
_SWEEPS = 40
_WALKERS = 3


def demo(native: bool = True) -> None:
    console = _console()
    site = list(simulation.simulate(simulation.INDOOR_SITE_M, _SWEEPS, seed=2, indoors=True))
    console.print(f"A tag stands in a flat, with {len(simulation.INDOOR_SITE_M)} anchors.")
    console.print(f"With no training: {_figures(predict(site))}")

    calibrated, _ = calibrate(_with_one_responder(_CALIBRATED_M), site=True)
    console.print(
        f"Calibrated at {len(_CALIBRATED_M)} distances: {_figures(predict(site, calibrated))}"
    )

    survey = _with_one_responder(_SURVEY_M)
    span = f"{_SURVEY_M[0]:g} to {_SURVEY_M[-1]:g} m"
    console.print(f"Surveyed {len(_SURVEY_M)} distances from {span}: {len(survey)} sessions.")

    trained = train(survey, trials=0)  # each family's first hyperparameters, which is quick
    model, training = trained.model, trained.training
    console.print(
        f"Trained {model.name}: {training.held_out_error_m:.2f} m off at unseen distances, "
        f"the chip {training.chip_error_m:.2f} m."
    )

    board = boards.board_named(boards.DEFAULT)
    size = len(model.built("viper", board.arch).files()["model.mpy"])
    console.print(f"Compiled it for the {board.chip}: {size:,} bytes of viper code and tables.")

    dashboard, score = Dashboard(), Score()
    for row in from_virtual_board(site, model, native):
        dashboard.add(row)
        score.add(row)
    console.print()
    console.print(dashboard, soft_wrap=False)
    console.print(f"\n{score}", style="bold")


def _with_one_responder(distances_m: list[float]) -> list[Session]:
    """A survey of the flat. The model will know the site by that anchor."""
    rows = simulation.campaign(distances_m, sessions=10, seed=1, indoors=True)
    return [row | {"anchor": "desk"} for row in rows if succeeded(row)]


def _figures(rows: list[Session]) -> str:
    rows = [row for row in rows if "own_est_m" in row]
    covered = fmean(row["own_low_m"] <= row["true_m"] <= row["own_high_m"] for row in rows)
    return f"{Score.of(rows).own_error_m:.2f} m off, and {covered:.0%} within the 90% interval."


def demo_walk(web_map: WebMap, native: bool = True) -> None:
    """In real time, until Ctrl-C."""
    console, errors_m, locator = _console(), array("d"), Geometry(walk.ANCHORS)
    console.print(
        f"{_WALKERS} tags walk through a flat, range six anchors in turn, and report by radio "
        "through one of them. Ctrl-C stops."
    )
    sessions = flat.sessions(_WALKERS, native=native)
    job = Job(POSITIONS, locator=locator, is_simulated=True)
    with web_map.open(job) as sink, closing(sessions), suppress(KeyboardInterrupt):
        for position in located(sessions, [sink], Tags(locator)):
            errors_m.extend([position["error_m"]] if "error_m" in position else [])
    if errors_m:
        summary = f"Mean error over {counted(len(errors_m), 'position')}: {fmean(errors_m):.2f} m."
        console.print(f"\n{summary}", style="bold")


def _console() -> Console:
    console = Console(highlight=False, markup=False, soft_wrap=True)
    console.print("All data in this demo are simulated, and no chip is involved.", style="yellow")
    return console
