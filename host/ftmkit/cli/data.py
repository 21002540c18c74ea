"""Commands that write a table."""

from typing import Annotated

from typer import Context, Option

from ..errors import log
from .options import Anchor, Data, Distance, Json, ModelFile, SameSite, TableOut, Window
from .outputs import rendered, reserve, show

Columns = Annotated[
    list[str] | None,
    Option(
        metavar="OURS=THEIRS[:UNIT]",
        help='Read a column of any CSV, by its title or number: "dist_est_m=Range (mm)". '
        'With a column for each anchor, * stands for its name: "rssi_dbm=RSS *".',
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="VALUE", help="What stands for no reading, or no truth. Repeatable."),
]
Run = Annotated[str | None, Option(metavar="NAME", help="The campaign. Default: a log's folder.")]


def import_(
    context: Context,
    data: Data,
    output: TableOut,
    column: Columns = None,
    missing: Missing = None,
    distance: Distance = None,
    anchor: Anchor = None,
    run: Run = None,
    as_json: Json = False,
) -> None:
    """Join logs, bags and tables into one measurement table."""
    from ..data.summary import Summary
    from ..data.table import write_table
    from ..readers import read
    from ..readers.tables.checks import confirm_successes

    reserve(context, output, "table", *data)
    rows = read(
        data,
        columns=column or (),
        missing=missing or (),
        distance_m=distance,
        anchor=anchor,
        run=run,
        output=output,
    )
    confirm_successes(rows)
    write_table(rows, output)
    summary = Summary(rows)
    if summary.failed == summary.sessions:
        log.warning("No session succeeded.")
    names = ("sessions", "failed", "frames", "with_truth", "chip_error_m")
    lines = [f"Wrote {output}: {summary}", *map(rendered, summary.ground_truth())]
    show(as_json, {name: getattr(summary, name) for name in names}, "\n".join(lines))


def predict(
    context: Context,
    data: Data,
    output: TableOut,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    window_s: Window = None,
    as_json: Json = False,
) -> None:
    """Add own_est_m and own_filtered_m to each session, exactly as the chip will give them."""
    from ..data.table import columns_of, write_table
    from ..ranging import filtering
    from ..ranging import predict as ranging
    from ..ranging.model import load_model
    from ..ranging.score import Score
    from ..readers import read

    model = load_model(model_file, same_site) if model_file else None
    reserve(context, output, "table", *data)
    rows = read(data, output=output)
    rows = ranging.predict(rows, model, filtering.checked_window_s(window_s, rows))
    write_table(rows, output, columns_of([*rows, {"own_est_m": None}]))
    score = Score.of(rows)
    ranging.warn_of_flags(score.flags)
    names = ("sessions", "failed", "flags", "compared", "chip_error_m", "own_error_m")
    figures = {name: getattr(score, name) for name in (*names, "filtered_error_m")}
    show(as_json, figures, f"Wrote {output}: {score}")
