"""Commands that write a table."""

import json
from statistics import fmean
from typing import Annotated

from typer import Context, Option

from ..errors import UserError, log
from ..text import counted
from .options import Anchor, Data, Distance, Json, ModelFile, SameSite, TableOut, Window
from .outputs import reserve

_LISTED = 30  # so many distances are spelled out, for a misread name to be noticed


def import_(
    context: Context,
    data: Data,
    output: TableOut,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="OURS=THEIRS[:UNIT]",
            help='Read a column of any CSV, by its title or number: "dist_est_m=Range (mm)". '
            'With a column for each anchor, * stands for its name: "rssi_dbm=RSS *".',
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="What stands for no reading, or no truth. Repeatable."),
    ] = None,
    distance: Distance = None,
    anchor: Anchor = None,
    run: Annotated[
        str | None, Option(metavar="NAME", help="The campaign. Default: a log's folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Join logs, bags and tables into one measurement table."""
    from ..data.table import READINGS, succeeded, write_table
    from ..readers import read

    reserve(context, output, "table", *data)
    rows = read(
        data,
        columns=column or (),
        missing=missing or (),
        true_m=distance,
        anchor=anchor,
        run=run,
        output=output,
    )
    good = [row for row in rows if succeeded(row)]
    if good and all(map(READINGS.isdisjoint, good)):
        raise UserError("No session has a reading. Say which column holds it, with --column.")
    for row in good:  # so that no value is taken for a placeholder when it is read again
        row["status"] = "ok"
    write_table(rows, output)
    frames = sum(len(row.get("frame_rtt_ps", ())) for row in rows)
    errors_m = [
        abs(r["dist_est_m"] - r["true_m"]) for r in good if "dist_est_m" in r and "true_m" in r
    ]
    truths_m = sorted({row["true_m"] for row in rows if "true_m" in row})
    figures = {
        "sessions": len(rows),
        "failed": len(rows) - len(good),
        "frames": frames,
        "with_truth": sum("true_m" in row for row in rows),
        "chip_error_m": fmean(errors_m) if errors_m else None,
    }
    if not good:
        log.warning("No session succeeded.")
    if as_json:
        print(json.dumps(figures))
        return
    failed = f" ({figures['failed']:,} failed)" if figures["failed"] else ""
    print(f"Wrote {output}: {counted(len(rows), 'session')}{failed}, {counted(frames, 'frame')}.")
    placed = {row["scan"] for row in rows if "scan" in row and "x_m" in row and "y_m" in row}
    if placed:
        print(f"With a true position: {counted(len(placed), 'scan')}.")
    if not truths_m:
        if not placed:
            print("None has a true distance. To train, name logs like 05m.log, or give --distance.")
    elif len(truths_m) <= _LISTED:
        print(f"True distances: {', '.join(f'{true_m:g}' for true_m in truths_m)} m.")
    else:
        print(f"True distances: {len(truths_m):,}, from {truths_m[0]:g} to {truths_m[-1]:g} m.")
    if errors_m:
        print(f"The chip's mean error is {fmean(errors_m):.2f} m, over {len(errors_m):,}.")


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
    window = filtering.checked_window_s(window_s)
    rows = ranging.predict(read(data, output=output), model, window)
    if window_s:
        filtering.warn_of_no_times(rows)
    write_table(rows, output, columns_of([*rows, {"own_est_m": None}]))
    score = Score.of(rows)
    ranging.warn_of_flags(score.flags)
    if as_json:
        names = ("sessions", "failed", "flags", "compared", "chip_error_m", "own_error_m")
        print(json.dumps({name: getattr(score, name) for name in (*names, "filtered_error_m")}))
    else:
        print(f"Wrote {output}: {score}")
