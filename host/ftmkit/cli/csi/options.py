"""Options that describe a receiver and its calibration."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option
from typer.core import TyperCommand

from ...errors import UserError

if TYPE_CHECKING:
    from ...csi.calibration import Calibration
    from ...csi.capture import Capture
    from ...csi.readers import Setup

Result = TypeVar("Result")

Captures = Annotated[list[Path], Argument(metavar="CAPTURE...", help="Files and folders.")]
References = Annotated[
    list[Path] | None,
    Option(
        "--reference", metavar="CAPTURE...", help="Taken at 0°: all names up to the next option."
    ),
]
Distance = Annotated[
    float | None, Option(metavar="METRES", help="Of the references, for over three antennas.")
]
CalibrationFile = Annotated[
    Path | None, Option("--calibration", metavar="CAL.json", help="Use a stored calibration.")
]
Uncalibrated = Annotated[
    bool,
    Option("--uncalibrated", help="Take the phases as they are, though few are right."),
]
Carrier = Annotated[float | None, Option(metavar="GHZ", help="Where the file does not say.")]
Bandwidth = Annotated[float | None, Option(metavar="MHZ", help="Where the file does not say.")]
Spacing = Annotated[
    float | None,
    Option(metavar="METRES", help="Of a line of antennas. For an Intel 5300: half a wavelength."),
]
Antennas = Annotated[
    Path | None, Option(metavar="ANTENNAS.csv", help="Each antenna's x_m, y_m and z_m, in order.")
]
Transmitter = Annotated[str | None, Option(metavar="MAC", help="Where a log has several.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with plots.")]


class ManyReferences(TyperCommand):
    """--reference takes all the names up to the next option, as a shell's * gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        within = False
        for word in args:
            if word.startswith("-"):
                within = word.partition("=")[0] == "--reference"
            elif within and spelt[-1] != "--reference":
                spelt.append("--reference")
            spelt.append(word)
        return super().parse_args(ctx, spelt)


def setup_of(
    carrier: float | None,
    bandwidth: float | None,
    spacing: float | None,
    antennas: Path | None,
    transmitter: str | None,
) -> "Setup":
    from ...csi.readers import Setup, read_antennas

    carrier_hz, bandwidth_hz = carrier and carrier * 1e9, bandwidth and bandwidth * 1e6
    antennas_m = read_antennas(antennas) if antennas else None
    return Setup(carrier_hz, bandwidth_hz, spacing, antennas_m, transmitter)


def completed(setup: "Setup", calibration: "Calibration") -> "Setup":
    """A calibration knows its receiver, so the options need not be given again."""
    from dataclasses import replace

    blank = calibration.blank
    return replace(
        setup,
        carrier_hz=setup.carrier_hz or blank.carrier_hz,
        bandwidth_hz=setup.bandwidth_hz or blank.bandwidth_hz,
        antennas_m=blank.antennas_m if setup.antennas_m is None else setup.antennas_m,
    )


def references_in(paths: Sequence[Path], setup: "Setup") -> list["Capture"]:
    from ...csi.readers import capture_files, read_capture
    from ...csi.references import reference_of

    return [reference_of(read_capture(path, setup)) for path in capture_files(paths)]


def calibration_of(
    references: Sequence[Path] | None,
    distance: float | None,
    file: Path | None,
    uncalibrated: bool,
    setup: "Setup",
) -> tuple["Calibration | None", "Setup"]:
    from ...csi.calibration import Calibration
    from ...csi.references import calibrated_ahead

    if bool(references) + bool(file) + uncalibrated > 1:
        raise UserError("Give only one of --reference, --calibration and --uncalibrated.")
    if distance is not None and not references:
        raise UserError("--distance is that of the references. Give it with --reference.")
    if file:
        return (calibration := Calibration.load(file)), completed(setup, calibration)
    if not references:
        return None, setup
    return calibrated_ahead(references_in(references, setup), distance)[0], setup


def require_calibration(capture: "Capture", is_settled: bool) -> None:
    if not is_settled and len(capture.antennas_m) > 1:
        raise UserError(
            "Each antenna adds a phase of its own, so an angle needs a calibration. Give "
            "--reference with captures taken at 0°, or --calibration, or else --uncalibrated."
        )


def each_of(
    paths: Sequence[Path], setup: "Setup", work: Callable[["Capture"], Result]
) -> Iterator[Result]:
    """A file that fails does not stop the others. The errors come at the end."""
    from ...csi.readers import capture_files, read_capture

    errors: dict[str, None] = {}
    for path in capture_files(paths):
        try:
            yield work(read_capture(path, setup))
        except UserError as error:
            errors[str(error)] = None
    if errors:
        raise UserError(*["Some captures gave no result."] * (len(errors) > 1), *errors)


def check_no_capture(*outputs: Path | None) -> None:
    from ...csi.readers import is_capture

    for path in outputs:
        if path and is_capture(path):
            raise UserError(
                f"{path} is a capture, and would be lost. Give the output another name."
            )
