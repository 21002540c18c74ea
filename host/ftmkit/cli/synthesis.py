"""The command that writes synthetic scans, and what `locate fit` says of its own."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ..errors import UserError
from ..report.table import Table
from ..text import counted
from .locators import AnchorsFile
from .options import Data, Json, TableOut
from .outputs import reserve
from .training import Seed

if TYPE_CHECKING:
    from ..positioning.site import Site

MAX_SCANS = 100_000
MAX_ROWS = 1_000_000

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
    from threadpoolctl import threadpool_limits

    from .. import readers
    from ..anchors import read_anchors, read_positions
    from ..data.table import write_table
    from ..positioning import synthesis
    from ..positioning.generators import GENERATORS
    from ..positioning.survey import survey_of

    if method not in GENERATORS:
        raise UserError(f"There is no method {method!r}. Choose from: {', '.join(GENERATORS)}.")
    reserve(context, output, "table", *data)
    known = read_anchors(anchors) if anchors else None
    wanted = read_positions(points) if points else None
    survey = survey_of(rows := readers.read(data, output=output, by_file=True), known)
    synthesis.warn_of_marked(rows)
    at = synthesis.points_in(survey, wanted) if wanted else synthesis.gaps(survey)
    if not len(at):
        raise UserError("The survey has no gaps. Name the points with --points POINTS.csv.")
    size = f"{counted(len(at) * scans, 'synthetic scan')} at {counted(len(at), 'point')}"
    if len(at) * scans > (most := min(MAX_SCANS, MAX_ROWS // len(dict(survey.channels)))):
        raise UserError(f"{size} are over the limit of {most:,}. Give fewer --scans or points.")
    with threadpool_limits(1):  # the same table on any count of cores
        made = synthesis.synthesised(survey, method, at, scans, seed)
        errors = synthesis.held_out_errors(survey, seed)
    write_table(synthesis.rows_of(made, method), output)
    if as_json:
        counts = {"points": len(at), "scans": len(made)}
        print(json.dumps({"method": method, **counts, "held_out_error": errors}))
    else:
        header = ["", *(_TITLES[kind] for kind in errors[method])]
        lines = [[name, *(f"{e:.2f}" for e in each.values())] for name, each in errors.items()]
        table = Table("Error of the mean reading at held-out places", header, lines, [])
        print(f"{table}\n\nWrote {output}: {size}, each row marked synthetic={method}.")


def table_of(errors_m: dict[str, dict[str, float]], site: "Site") -> Table:
    """From each method's held-out error with each source of synthetic scans."""
    sources = site.survey.synthetic
    used = {"auto": next(iter(sources.values()), "neither")}
    used |= {name: sources.get(name, "neither") for name in site.shares}
    lines = [
        [name, *(f"{error_m:.2f}" for error_m in each.values()), used.get(name, "-")]
        for name, each in errors_m.items()
    ]
    remarks = [
        "Synthetic scans are used only if the whole site gains more than one standard error."
    ]
    remarks += ["-: the site does without this method."] * bool(errors_m.keys() - used.keys())
    title = "Mean error in metres at held-out real places, by the source of synthetic scans"
    return Table(title, ["", *next(iter(errors_m.values())), "used"], lines, remarks)
