"""Options that describe a receiver and its calibration."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option
from typer.core import TyperCommand

from ...errors import UserError
from .. import outputs

if TYPE_CHECKING:
    from ...csi.calibration import Calibration
    from ...csi.capture import Capture
    from ...csi.readers import Setup

_UNSAID = "Where the file does not say."

Distance = Annotated[
    float | None, Option(metavar="METRES", help="Of the references, for over three antennas.")
]
Transmitter = Annotated[str | None, Option(metavar="MAC", help="Where a log has several.")]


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


@dataclass
class LineReceiver:
    """What a capture may not say of a receiver whose antennas are in a line."""

    carrier: Annotated[float | None, Option(metavar="GHZ", help=_UNSAID)] = None
    bandwidth: Annotated[float | None, Option(metavar="MHZ", help=_UNSAID)] = None
    spacing: Annotated[
        float | None,
        Option(
            metavar="METRES", help="Of a line of antennas. For an Intel 5300: half a wavelength."
        ),
    ] = None
    transmitter: Transmitter = None

    def setup(self) -> "Setup":
        from ...csi.readers import Setup

        carrier_hz = self.carrier and self.carrier * 1e9
        bandwidth_hz = self.bandwidth and self.bandwidth * 1e6
        return Setup(carrier_hz, bandwidth_hz, self.spacing, None, self.transmitter)


@dataclass
class Receiver(LineReceiver):
    antennas: Annotated[
        Path | None,
        Option(metavar="ANTENNAS.csv", help="Each antenna's x_m, y_m and z_m, in order."),
    ] = None

    def setup(self) -> "Setup":
        from ...csi.readers import read_antennas

        antennas_m = read_antennas(self.antennas) if self.antennas else None
        return replace(super().setup(), antennas_m=antennas_m)


@dataclass
class Calibrating:
    """Where a command's calibration comes from."""

    references: Annotated[
        list[Path] | None,
        Option(
            "--reference",
            metavar="CAPTURE...",
            help="Taken at 0°: all names up to the next option.",
        ),
    ] = None
    distance: Distance = None
    calibration: Annotated[
        Path | None, Option(metavar="CAL.json", help="Use a stored calibration.")
    ] = None
    uncalibrated: Annotated[
        bool, Option("--uncalibrated", help="Take the phases as they are, though few are right.")
    ] = False

    def load(self, setup: "Setup") -> tuple["Calibration | None", "Setup"]:
        """A stored calibration knows its receiver, and so completes `setup`."""
        from ...csi.calibration import Calibration
        from ...csi.references import calibrated_ahead, read_references

        if bool(self.references) + bool(self.calibration) + self.uncalibrated > 1:
            raise UserError("Give only one of --reference, --calibration and --uncalibrated.")
        if self.references:
            references = read_references(self.references, setup)
            return calibrated_ahead(references, self.distance)[0], setup
        if self.distance is not None:
            raise UserError("--distance is that of the references. Give it with --reference.")
        stored = Calibration.load(self.calibration) if self.calibration else None
        return stored, setup.with_defaults(stored.blank) if stored else setup

    def checked(self, capture: "Capture") -> "Capture":
        is_settled = self.references or self.calibration or self.uncalibrated
        if not is_settled and len(capture.antennas_m) > 1:
            raise UserError(
                "Each antenna adds a phase of its own, so an angle needs a calibration. Give "
                "--reference with captures taken at 0°, or --calibration, or else --uncalibrated."
            )
        return capture


def reserve(context: Context, path: Path | None, kind: str, *inputs: Path | None) -> None:
    """`outputs.reserve`, which also refuses to overwrite a capture, whatever its suffix."""
    from ...csi.readers import is_capture

    if path and is_capture(path):
        raise UserError(f"{path} is a capture, and would be lost. Give the output another name.")
    outputs.reserve(context, path, kind, *inputs)
