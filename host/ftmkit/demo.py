"""The whole loop on a simulated site: survey, train, compile, run."""

import numpy as np
from rich.console import Console

from . import boards, simulation
from .monitor.dashboard import Dashboard
from .monitor.sources import from_virtual_board
from .ranging.score import Score
from .ranging.train import train
from .table import succeeded

_SURVEY_M = np.geomspace(1, 45, 40).round(1).tolist()


def demo(native: bool = True) -> None:
    console = Console(highlight=False, markup=False, soft_wrap=True)
    console.print("All data in this demo are simulated, and no chip is involved.", style="yellow")

    survey = list(filter(succeeded, simulation.campaign(_SURVEY_M, sessions=10, seed=1)))
    span = f"{_SURVEY_M[0]:g} to {_SURVEY_M[-1]:g} m"
    console.print(f"Surveyed {len(_SURVEY_M)} distances from {span}: {len(survey)} sessions.")

    trained = train(survey, trials=0)  # each family's first settings, which is quick
    model, training = trained.model, trained.training
    console.print(
        f"Trained {model.name}: {training.held_out_error_m:.2f} m off at unseen distances, "
        f"the chip {training.chip_error_m:.2f} m."
    )

    board = boards.board_named(boards.DEFAULT)
    size = len(model.built("viper", board.arch).files()["model.mpy"])
    console.print(f"Compiled it for the {board.chip}: {size:,} bytes of viper code and tables.")

    dashboard, score = Dashboard(), Score()
    for row in from_virtual_board(
        simulation.simulate(simulation.SITE_M, 40, seed=2), model, native
    ):
        dashboard.add(row)
        score.add(row)
    console.print()
    console.print(dashboard, soft_wrap=False)
    console.print(f"\n{score}", style="bold")
