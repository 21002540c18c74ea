"""Commands that find positions from channel state."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ...errors import UserError, log
from ...text import counted
from ..groups import grouped
from ..locating import Display
from ..options import PositionsOut, Seed, SiteOut
from ..outputs import progress_bar
from .options import Receiver, Transmitter, reserve

Captures = Annotated[list[Path] | None, Argument(metavar="[CAPTURE]...", help="Files and folders.")]


@grouped
def fit(
    context: Context,
    survey: Annotated[
        Path, Argument(metavar="SURVEY.csv", help="Captures and their places: file, x_m, y_m, z_m.")
    ],
    output: SiteOut,
    method: Annotated[
        str,
        Option(
            metavar="auto|svr|chain|triangulation|trilateration",
            help="auto is the chain for one line of up to 12 antennas, and else svr.",
        ),
    ] = "auto",
    inputs: Annotated[
        str | None,
        Option(metavar="amplitude,angle,delay", help="Some of these. Default: the best subset."),
    ] = None,
    *,
    receiver: Receiver,
    seed: Seed = 0,
    display: Display,
) -> None:
    """Learn a site from captures at known places. They calibrate the receiver too."""
    from ...csi import fit as fitting
    from ...csi.references import read_survey

    reserve(context, output, "csi-site", survey)
    reserve(context, display.report, "page", survey)
    display.note_warnings(context)
    known = read_survey(survey, receiver.setup())
    with progress_bar() as advance:
        fitted = fitting.fit(known, method, inputs, seed, advance)
    fitted.site.save(output)
    display.show(fitted.summary(), output, survey=survey)


@grouped
def locate(
    context: Context,
    site_file: Annotated[Path, Option("--site", metavar="SITE.json", help="From `csi fit`.")],
    output: PositionsOut,
    captures: Captures = None,
    survey: Annotated[
        Path | None, Option(metavar="SURVEY.csv", help="Or captures with true places, to compare.")
    ] = None,
    transmitter: Transmitter = None,
    *,
    display: Display,
) -> None:
    """Give each capture a position."""
    from ...csi.site import CaptureRow, Site, warn_of_flags
    from ...data.table import write_table
    from ...report.positions import Summary

    if bool(captures) == bool(survey):
        raise UserError("Give either captures, or --survey.")
    reserve(context, output, "table of positions", survey, *captures or ())
    reserve(context, display.report, "page")
    display.note_warnings(context)
    site = Site.load(site_file)
    rows: list[CaptureRow] = []
    try:
        rows.extend(site.locate_files(captures, survey, transmitter))
    except UserError:
        if rows:
            write_table(rows, output, [*rows[0]])
            log.info("Wrote %s: %s.", output, counted(len(rows), "capture"))
        raise
    write_table(rows, output, [*rows[0]])
    warn_of_flags(rows)
    summary = Summary.of_positions(rows, site.method, site.panels_m, "capture")
    display.show(summary, output, data=captures or survey, site=site_file)
