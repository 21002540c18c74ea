"""The command that compares estimators."""

import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ..errors import UserError, log
from ..text import counted
from .options import Anchor, Data, Json, SameSite, Window
from .outputs import progress_bar, reserve
from .training import Family, Features, Seed, Trials


def evaluate(
    context: Context,
    data: Data,
    hold_out: Annotated[
        str | None,
        Option(metavar="distance|run|random", help="What a test fold holds. Default: distance."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with tables and plots.")
    ] = None,
    model_file: Annotated[
        list[Path] | None,
        Option(metavar="MODEL.json", help="Score this model as it is, and train none. Repeatable."),
    ] = None,
    family: Family = "auto",
    features: Features = "auto",
    repeats: Annotated[
        int, Option(metavar="N", min=1, max=100, help="Deal the folds so many times.")
    ] = 1,
    trials: Trials = None,
    seed: Seed = 0,
    anchor: Anchor = None,
    same_site: SameSite = False,
    window_s: Window = None,
    as_json: Json = False,
) -> None:
    """Compare the chip, the built-in estimate and every model on unseen data."""
    from .. import readers
    from ..ranging import evaluate as evaluating
    from ..ranging.filtering import checked_window_s, warn_of_no_times
    from ..ranging.model import load_model
    from ..ranging.selection import Plan
    from ..report import range_tables

    if model_file and (hold_out or family != "auto" or features != "auto" or repeats > 1):
        raise UserError(
            "--model-file scores a finished model on all the data, and trains none. "
            "Leave out --hold-out, --model, --features and --repeats."
        )
    plan = Plan(family, trials=Plan.trials if trials is None else trials, seed=seed)
    models = {str(path): load_model(path, same_site) for path in model_file or []}
    window = checked_window_s(window_s)
    reserve(context, report, "page", *data)
    rows = readers.read(data, anchor=anchor, output=report)
    log.info("Evaluating on %s ...", counted(len(rows), "session"))
    if window_s:
        warn_of_no_times(rows)
    if models:
        found = evaluating.score(rows, models, window)
    else:
        with progress_bar() as advance:
            split = hold_out or "distance"
            found = evaluating.evaluate(
                rows, split, plan, features, repeats, advance, window_s=window, same_site=same_site
            )
    if as_json:
        about = {"hold_out": found.hold_out, "beside": found.beside, "sessions": len(found.rows)}
        print(json.dumps(about | {"window_s": window, "estimators": found.figures}))
    else:
        print(range_tables.as_text(found))
    if report:
        from ..report.page import write_page
        from ..report.range_plots import page_of

        write_page(page_of(found), report)
