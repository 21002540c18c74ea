"""Commands that find positions from channel state."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from ...errors import UserError, log
from ...text import counted
from ..options import Json, PositionsOut, SiteOut
from ..outputs import progress_bar, reserve
from ..training import Seed
from . import options as o

if TYPE_CHECKING:
    from ...csi.capture import Capture
    from ...data.table import Session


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
    carrier: o.Carrier = None,
    bandwidth: o.Bandwidth = None,
    spacing: o.Spacing = None,
    antennas: o.Antennas = None,
    transmitter: o.Transmitter = None,
    seed: Seed = 0,
    report: o.Report = None,
    as_json: Json = False,
) -> None:
    """Learn a site from captures at known places. They calibrate the receiver too."""
    from ...csi import fit as fitting
    from ...csi.references import read_survey
    from ...report import positions as reporting

    o.check_no_capture(output, report)
    reserve(context, output, "csi-site", survey)
    reserve(context, report, "page", survey)
    known = read_survey(survey, o.setup_of(carrier, bandwidth, spacing, antennas, transmitter))
    with progress_bar() as advance:
        site, found = fitting.fit(known, method, inputs, seed, advance)
    site.save(output)
    about = f"{site.method}, from {counted(len(known.captures), 'capture')}."
    remark = (
        "The calibration and the settings saw these places too, so the figures are a little low."
    )
    title = "Position error in metres at held-out places"
    table = reporting.table_of(title, found, [remark], "capture", 3)
    if as_json:
        figures = {name: each.figures() for name, each in found.items()}
        print(json.dumps({"method": site.method, "held_out": figures}))
    else:
        print(table, f"Wrote {output}: {about}", sep="\n\n")
    if report:
        from ...report.page import write_page

        write_page(
            reporting.page_of(f"By {about}", [table], found, site.panels_m, "capture"), report
        )


def locate(
    context: Context,
    site_file: Annotated[Path, Option("--site", metavar="SITE.json", help="From `csi fit`.")],
    output: PositionsOut,
    captures: Annotated[
        list[Path] | None, Argument(metavar="[CAPTURE]...", help="Files and folders.")
    ] = None,
    survey: Annotated[
        Path | None, Option(metavar="SURVEY.csv", help="Or captures with true places, to compare.")
    ] = None,
    transmitter: o.Transmitter = None,
    report: o.Report = None,
    as_json: Json = False,
) -> None:
    """Give each capture a position."""
    from ...csi.angles import sighting_of
    from ...csi.quality import FLAGS, quality_of
    from ...csi.readers import Setup
    from ...csi.references import places_in
    from ...csi.site import Site
    from ...data.table import write_table
    from ...positioning.fixes import UNFAMILIAR
    from ...report import positions as reporting

    if bool(captures) == bool(survey):
        raise UserError("Give either captures, or --survey.")
    o.check_no_capture(output, report)
    reserve(context, output, "table of positions", survey, *captures or ())
    reserve(context, report, "page")
    site = Site.load(site_file)
    truths = {str(file): at for file, at in places_in(survey).items()} if survey else {}

    def row_of(capture: "Capture") -> "Session":
        [place] = site.locate([sighting_of(capture, site.calibration)])
        lengths_m = {
            "est_x_m": place.x_m,
            "est_y_m": place.y_m,
            "uncertainty_m": site.uncertainty_m,
        }
        if at := truths.get(capture.name):
            lengths_m |= {"x_m": at[0], "y_m": at[1], "error_m": math.dist(at[:2], place[:2])}
        rounded_m = {name: round(each, 4) + 0 for name, each in lengths_m.items()}
        flag = quality_of(capture).flag or UNFAMILIAR * place.unfamiliar
        return {"file": capture.name, **rounded_m, "flag": flag}

    setup = o.completed(Setup(transmitter=transmitter), site.calibration)
    rows: list[Session] = []
    try:
        rows.extend(o.each_of(captures or [*map(Path, truths)], setup, row_of))
    except UserError:
        if rows:
            write_table(rows, output, [*rows[0]])
            log.info("Wrote %s: %s.", output, counted(len(rows), "capture"))
        raise
    write_table(rows, output, [*rows[0]])
    flags = Counter(row["flag"] for row in rows if row["flag"])
    causes = FLAGS | {UNFAMILIAR: "outside the survey, or the receiver has changed"}
    for flag, count in flags.items():
        log.warning("Flagged %s as %s: %s.", counted(count, "capture"), flag, causes[flag])
    found = {"all": reporting.Located.of_rows(rows)}
    about = f"{counted(len(rows), 'capture')}, by {site.method}."
    tables = (
        [reporting.table_of("Position error in metres", found, [], "capture", 3)] if truths else []
    )
    if as_json:
        print(json.dumps({"captures": len(rows), "flags": flags} | found["all"].figures()))
    else:
        print(*tables, f"Wrote {output}: {about}", sep="\n\n")
    if report:
        from ...report.page import write_page

        write_page(reporting.page_of(about, tables, found, site.panels_m, "capture"), report)
