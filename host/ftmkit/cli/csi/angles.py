"""Commands that calibrate a receiver, and find angles and paths."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from ...errors import UserError
from ...text import counted, printable
from ..options import Json
from ..outputs import reserve
from . import options as o

if TYPE_CHECKING:
    from ...csi.capture import Capture


def demo(
    context: Context,
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the captures, to try the commands on.")
    ] = None,
    report: o.Report = None,
) -> None:
    """Calibrate, and find angles, paths and positions, all on simulated data."""
    from ...csi.demo import ABOUT, Demo

    o.check_no_capture(report)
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


def angle(
    captures: o.Captures,
    references: o.References = None,
    distance: o.Distance = None,
    calibration_file: o.CalibrationFile = None,
    uncalibrated: o.Uncalibrated = False,
    method: Annotated[
        str, Option(metavar="music|sage", help="SAGE picks the direct path.")
    ] = "music",
    carrier: o.Carrier = None,
    bandwidth: o.Bandwidth = None,
    spacing: o.Spacing = None,
    antennas: o.Antennas = None,
    transmitter: o.Transmitter = None,
    as_json: Json = False,
) -> None:
    """The angle that each capture came from. It grows towards the last antenna."""
    from ...csi.figures import angle_figures, angle_table

    setup = o.setup_of(carrier, bandwidth, spacing, antennas, transmitter)
    calibration, setup = o.calibration_of(
        references, distance, calibration_file, uncalibrated, setup
    )

    def figures_of(capture: "Capture") -> dict[str, Any]:
        o.require_calibration(capture, bool(calibration) or uncalibrated)
        return angle_figures(capture, calibration, method)

    found = []
    try:
        for figures in o.each_of(captures, setup, figures_of):
            if as_json:
                print(json.dumps(figures), flush=True)
            else:
                found.append(figures)
    finally:
        if found:
            print(angle_table(found))


def paths(
    context: Context,
    file: Annotated[Path, Argument(metavar="CAPTURE")],
    references: o.References = None,
    distance: o.Distance = None,
    calibration_file: o.CalibrationFile = None,
    uncalibrated: o.Uncalibrated = False,
    subarray: Annotated[
        int | None, Option(metavar="N", min=1, help="Of a large array. Default: the middle one.")
    ] = None,
    carrier: o.Carrier = None,
    bandwidth: o.Bandwidth = None,
    spacing: o.Spacing = None,
    antennas: o.Antennas = None,
    transmitter: o.Transmitter = None,
    report: o.Report = None,
    as_json: Json = False,
) -> None:
    """The direct path and the echoes of one capture, by SAGE."""
    from ...csi.angles import sighting_of
    from ...csi.figures import NO_ANSWER, capture_figures, path_figures, path_table
    from ...csi.quality import FLAGS
    from ...csi.readers import read_capture

    o.check_no_capture(report)
    reserve(context, report, "page", file)
    setup = o.setup_of(carrier, bandwidth, spacing, antennas, transmitter)
    calibration, setup = o.calibration_of(
        references, distance, calibration_file, uncalibrated, setup
    )
    capture = read_capture(file, setup)
    o.require_calibration(capture, bool(calibration) or uncalibrated)
    sighting, figures = sighting_of(capture, calibration), capture_figures(capture)
    if (flag := figures["flag"]) in NO_ANSWER:
        raise UserError(f"{file} is {flag}: {FLAGS[flag]}.")
    count, number = len(sighting.direct), subarray - 1 if subarray else sighting.subarrays.middle
    if number >= count:
        raise UserError(f"{file} has {counted(count, 'sub-array')}, so there is no {subarray}.")
    found = path_figures(sighting, number)
    table = path_table(found, "Paths" + f" at sub-array {number + 1} of {count}" * (count > 1))
    about = (
        f"{printable(capture.name)}: {counted(figures['packets'], 'packet')} on "
        f"{counted(len(capture.antennas_m), 'antenna')}. SNR {figures['snr_db']:.0f} dB, "
        f"effective {figures['effective_snr_db']:.0f} dB."
    )
    about += f" It is {flag}: {FLAGS[flag]}." if flag else ""
    if as_json:
        print(json.dumps({"file": capture.name, **figures, "subarray": number + 1, "paths": found}))
    else:
        print(about, table, sep="\n\n")
    if report:
        from ...csi.plots import page_of
        from ...report.page import write_page

        write_page(page_of(about, [table], sighting, number), report)


def calibrate(
    context: Context,
    output: Annotated[
        Path, Option("--output", "-o", metavar="CAL.json", help="The file to write.")
    ],
    references: Annotated[
        list[Path] | None, Argument(metavar="[CAPTURE]...", help="Taken at 0°.")
    ] = None,
    distance: o.Distance = None,
    survey: Annotated[
        Path | None, Option(metavar="SURVEY.csv", help="Or from known places: file, x_m, y_m, z_m.")
    ] = None,
    carrier: o.Carrier = None,
    bandwidth: o.Bandwidth = None,
    spacing: o.Spacing = None,
    antennas: o.Antennas = None,
    transmitter: o.Transmitter = None,
) -> None:
    """Learn a receiver's errors, and store them for --calibration."""
    from ...csi.references import calibrated_ahead, calibrated_at, read_survey

    if bool(references) == bool(survey) or (survey and distance is not None):
        raise UserError("Give either captures taken at 0° and their --distance, or --survey.")
    o.check_no_capture(output)
    reserve(context, output, "calibration", survey, *references or ())
    setup = o.setup_of(carrier, bandwidth, spacing, antennas, transmitter)
    if survey:
        calibration, astray_deg = calibrated_at(*read_survey(survey, setup))
    else:
        calibration, astray_deg = calibrated_ahead(
            o.references_in(references or [], setup), distance
        )
    calibration.save(output)
    size = counted(len(calibration.antennas_m), "antenna")
    agreement = f", which agree within {astray_deg.max():.1f}°" * (calibration.references > 1)
    print(f"Wrote {output}: {size}, from {counted(calibration.references, 'capture')}{agreement}.")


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
    carrier: o.Carrier = None,
    bandwidth: o.Bandwidth = None,
    spacing: o.Spacing = None,
    transmitter: o.Transmitter = None,
) -> None:
    """Make one capture of a line of switched antennas, which the other commands take."""
    from ...csi.readers import is_capture, read_capture, write_capture
    from ...csi.switching import parted, switched, wiring_of

    if (len(files) == 1) != bool(positions):
        raise UserError("Give a file for each switch position, or one file and --positions.")
    is_own = output.suffix == ".npz" and is_capture(output)
    if output.exists() and not (is_own and read_capture(output).switch is not None):
        raise UserError(f"{output} is no joined capture, and would be lost. Choose another name.")
    numbers = wiring_of(wiring, positions or len(files))
    setup = o.setup_of(carrier, bandwidth, spacing, None, transmitter)
    parts = [read_capture(file, setup) for file in files]
    capture = switched(parted(parts[0], positions) if positions else parts, numbers)
    write_capture(capture, output)
    packets = counted(len(capture.csi), "packet")
    print(f"Wrote {output}: {len(capture.antennas_m)} antennas, {packets} each.")
