"""Commands that calibrate a receiver, and find angles and paths."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ...errors import UserError
from ...text import counted
from ..groups import grouped
from ..options import Json, Report
from ..outputs import rendered, show
from .options import Calibrating, Distance, LineReceiver, Receiver, reserve


def demo(
    context: Context,
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the captures, to try the commands on.")
    ] = None,
    report: Report = None,
) -> None:
    """Calibrate, and find angles, paths and positions, all on simulated data."""
    from ...csi.demo import ABOUT, Demo

    reserve(context, report, "page")
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UserError(f"{keep} is in use. Give --keep a new or an empty folder.")
    print(ABOUT, flush=True)
    shown, tables = Demo(keep), []
    for table in shown.tables():
        tables.append(table)
        print(f"\n{table}", flush=True)
    if report:
        from ...csi.plots import page_of
        from ...report.page import write_page

        write_page(page_of(ABOUT, tables, shown.shown, 0), report)


@grouped
def angle(
    captures: Annotated[list[Path], Argument(metavar="CAPTURE...", help="Files and folders.")],
    *,
    calibrating: Calibrating,
    method: Annotated[
        str, Option(metavar="music|sage", help="SAGE picks the direct path.")
    ] = "music",
    receiver: Receiver,
    as_json: Json = False,
) -> None:
    """The angle that each capture came from. It grows towards the last antenna."""
    from ...csi.figures import angle_figures, angle_table
    from ...csi.readers import map_captures

    calibration, setup = calibrating.load(receiver.setup())
    results = map_captures(
        lambda each: angle_figures(calibrating.checked(each), calibration, method), captures, setup
    )
    found = []
    try:
        for figures in results:
            if as_json:
                print(json.dumps(figures), flush=True)
            else:
                found.append(figures)
    finally:
        if found:
            table = angle_table(found)
            print(table._replace(remarks=[*map(rendered, table.remarks)]))


@grouped
def paths(
    context: Context,
    file: Annotated[Path, Argument(metavar="CAPTURE")],
    *,
    calibrating: Calibrating,
    subarray: Annotated[
        int | None, Option(metavar="N", min=1, help="Of a large array. Default: the middle one.")
    ] = None,
    receiver: Receiver,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """The direct path and the reflections of one capture, by SAGE."""
    from ...csi.figures import path_summary
    from ...csi.readers import read_capture

    reserve(context, report, "page", file)
    calibration, setup = calibrating.load(receiver.setup())
    capture = calibrating.checked(read_capture(file, setup))
    about, figures, table, sighting, number = path_summary(capture, calibration, subarray)
    show(as_json, figures, about, table)
    if report:
        from ...csi.plots import page_of
        from ...report.page import write_page

        write_page(page_of(about, [table], sighting, number), report)


@grouped
def calibrate(
    context: Context,
    output: Annotated[
        Path, Option("--output", "-o", metavar="CAL.json", help="The file to write.")
    ],
    references: Annotated[
        list[Path] | None, Argument(metavar="[CAPTURE]...", help="Taken at 0°.")
    ] = None,
    distance: Distance = None,
    survey: Annotated[
        Path | None, Option(metavar="SURVEY.csv", help="Or from known places: file, x_m, y_m, z_m.")
    ] = None,
    *,
    receiver: Receiver,
) -> None:
    """Learn a receiver's errors, and store them for --calibration."""
    from ...csi.references import calibrated_ahead, calibrated_at, read_references, read_survey

    if bool(references) == bool(survey) or (survey and distance is not None):
        raise UserError("Give either captures taken at 0° and their --distance, or --survey.")
    reserve(context, output, "calibration", survey, *references or ())
    if survey:
        calibration, errors_deg = calibrated_at(*read_survey(survey, receiver.setup()))
    else:
        ahead = read_references(references or [], receiver.setup())
        calibration, errors_deg = calibrated_ahead(ahead, distance)
    calibration.save(output)
    size = counted(len(calibration.antennas_m), "antenna")
    agreement = f", which agree within {errors_deg.max():.1f}°" * (calibration.references > 1)
    print(f"Wrote {output}: {size}, from {counted(calibration.references, 'capture')}{agreement}.")


@grouped
def join(
    files: Annotated[
        list[Path], Argument(metavar="CAPTURE...", help="One for each switch position, in order.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="CAPTURE.npz", help="The capture to write.")
    ],
    wiring: Annotated[
        str,
        Option(
            metavar="nested|side-by-side|3,4,5/1,2,6",
            help="The antennas of the chains at each position, counted along the line.",
        ),
    ],
    positions: Annotated[
        int | None,
        Option(metavar="N", min=2, help="For one file, whose switches step on with each packet."),
    ] = None,
    *,
    receiver: LineReceiver,
) -> None:
    """Make one capture of a line of switched antennas, which the other commands take."""
    from ...csi.readers import is_capture, read_capture, write_capture
    from ...csi.switching import deinterleaved, switched, wiring_of

    if (len(files) == 1) != bool(positions):
        raise UserError("Give a file for each switch position, or one file and --positions.")
    is_own = output.suffix == ".npz" and is_capture(output)
    if output.exists() and not (is_own and read_capture(output).switch is not None):
        raise UserError(f"{output} is no joined capture, and would be lost. Choose another name.")
    numbers, setup = wiring_of(wiring, positions or len(files)), receiver.setup()
    parts = [read_capture(file, setup) for file in files]
    capture = switched(deinterleaved(parts[0], positions) if positions else parts, numbers)
    write_capture(capture, output)
    packets = counted(len(capture.csi), "packet")
    print(f"Wrote {output}: {len(capture.antennas_m)} antennas, {packets} each.")
