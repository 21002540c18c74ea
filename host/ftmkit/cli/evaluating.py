"""The command that compares estimators."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ..errors import UserError, log
from ..text import counted
from .groups import grouped
from .options import Anchor, Data, Json, Report, SameSite, Window
from .outputs import progress_bar, reserve, show
from .training import SearchOptions

if TYPE_CHECKING:
    from ..data.table import Session
    from ..ranging.outcomes import Evaluation


@dataclass
class Comparison:
    hold_out: Annotated[
        str | None,
        Option(metavar="distance|run|random", help="What a test fold holds. Default: distance."),
    ] = None
    repeats: Annotated[
        int, Option(metavar="N", min=1, max=100, help="Repeat the cross-validation so often.")
    ] = 1
    model_file: Annotated[
        list[Path] | None,
        Option(metavar="MODEL.json", help="Score this model as it is, and train none. Repeatable."),
    ] = None
    estimates: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Score your own estimates in metres too. Repeatable."),
    ] = None
    same_site: SameSite = False
    window_s: Window = None


@grouped
def evaluate(
    context: Context,
    data: Data,
    comparison: Comparison,
    search: SearchOptions,
    report: Report = None,
    anchor: Anchor = None,
    as_json: Json = False,
) -> None:
    """Compare the chip, the built-in estimate and every model on unseen data."""
    from ..readers import read
    from ..report.range_tables import as_text

    reserve(context, report, "page", *data)
    found = _evaluated(read(data, anchor=anchor, output=report), comparison, search)
    about = {key: getattr(found, key) for key in ("hold_out", "beside", "window_s", "recommended")}
    show(
        as_json, about | {"sessions": len(found.rows), "estimators": found.figures}, as_text(found)
    )
    if report:
        from ..report.page import write_page
        from ..report.range_plots import page_of

        write_page(page_of(found), report)


def _evaluated(rows: "list[Session]", asked: Comparison, search: SearchOptions) -> "Evaluation":
    from ..ranging import evaluate, filtering
    from ..ranging.model import load_model
    from ..ranging.paper import trials_of
    from ..ranging.selection import Plan

    trains = asked.hold_out or asked.repeats > 1 or search.paper
    if asked.model_file and (trains or (search.family, search.features) != ("auto", "auto")):
        raise UserError(
            "--model-file scores a finished model on all the data, and trains none. "
            "Leave out --hold-out, --model, --features, --repeats and --paper."
        )
    window_s = filtering.checked_window_s(asked.window_s, rows)
    options: dict[str, Any] = {"window_s": window_s, "estimates": asked.estimates or ()}
    plan = Plan(search.family, trials=trials_of(search.trials, search.paper), seed=search.seed)
    models = {str(path): load_model(path, asked.same_site) for path in asked.model_file or []}
    log.info("Evaluating on %s ...", counted(len(rows), "session"))
    if models:
        return evaluate.score(rows, models, **options)
    options |= {"repeats": asked.repeats, "same_site": asked.same_site, "paper": search.paper}
    with progress_bar() as advance:
        hold_out = asked.hold_out or "distance"
        return evaluate.evaluate(rows, hold_out, plan, search.features, advance=advance, **options)
