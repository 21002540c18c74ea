"""The command that writes synthetic scans."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ..report.table import Table
from .locators import AnchorsFile
from .options import Data, Json, Seed, TableOut
from .outputs import reserve, show

_TITLES = {"rssi_dbm": "RSSI, dB", "range_m": "range, m"}


def synth(
    context: Context,
    data: Data,
    output: TableOut,
    method: Annotated[
        str, Option(metavar="vae|interpolation", help="What makes the scans.")
    ] = "vae",
    points: Annotated[
        Path | None,
        Option(metavar="POINTS.csv", help="Where: x_m,y_m[,z_m]. Default: in the survey's gaps."),
    ] = None,
    anchors: AnchorsFile = None,
    scans: Annotated[int, Option(metavar="N", min=1, help="Scans at each point.")] = 30,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Write synthetic scans, marked as such, for points that a survey has not visited."""
    from .. import readers
    from ..anchors import read_anchors, read_positions
    from ..data.table import write_table
    from ..positioning.synthesis import synthesise_table

    reserve(context, output, "table", *data)
    known = read_anchors(anchors) if anchors else None
    wanted = read_positions(points) if points else None
    rows = readers.read(data, output=output, by_file=True)
    made, count, size, errors = synthesise_table(rows, known, method, wanted, scans, seed)
    write_table(made, output)
    figures = {"method": method, "points": count, "scans": count * scans, "held_out_error": errors}
    header = ["", *(_TITLES[kind] for kind in errors[method])]
    lines = [[name, *(f"{e:.2f}" for e in each.values())] for name, each in errors.items()]
    table = Table("Error of the mean reading at held-out places", header, lines, [])
    show(as_json, figures, table, f"Wrote {output}: {size}, each row marked synthetic={method}.")
