"""The command that finds the anchors."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ..errors import UserError
from .options import Data, Json, ModelFile, SameSite
from .outputs import reserve, show

if TYPE_CHECKING:
    from ..anchors import Position

_Out = Annotated[Path, Option("--output", "-o", metavar="ANCHORS.csv", help="The file to write.")]
_Known = Annotated[
    Path | None,
    Option("--anchors", metavar="KNOWN.csv", help="Anchors that you measured: they fix the frame."),
]
_Distance = Annotated[
    str | None,
    Option(metavar="A,B,METRES", help="One measured distance between anchors: it fixes the scale."),
]


def anchors(
    context: Context,
    data: Data,
    output: _Out,
    known: _Known = None,
    distance: _Distance = None,
    model_file: ModelFile = None,
    same_site: SameSite = False,
    as_json: Json = False,
) -> None:
    """Find the anchors, from a walk with no coordinates or from their ranges to each other."""
    from .. import readers
    from ..anchors import read_measured_anchors
    from ..data.table import write_table
    from ..positioning.self_survey import self_survey
    from ..ranging.predict import predict
    from ..report import self_survey as report
    from .locators import model_of

    if known and distance:
        raise UserError("Give either --anchors or --distance.")
    given = read_measured_anchors(known) if known else _ends(distance) if distance else {}
    model = model_of(model_file, None, same_site)
    reserve(context, output, "anchors file", *data, known)
    rows = readers.read(data, output=output, by_file=True)
    found = self_survey(predict(rows, model, None) if model else rows, given)
    write_table(found.rows(), output)
    show(as_json, report.figures(found), *report.paragraphs(found, output))


def _ends(distance: str) -> "dict[str, Position]":
    from ..readers.units import metres_in

    try:
        first, second, length = (part.strip() for part in distance.split(",", 2))
        if first != second and 1 <= (length_m := metres_in(length.replace(",", "."))) < 1000:
            return {first: (0.0, 0.0), second: (length_m, 0.0)}
    except ValueError:
        pass
    raise UserError("--distance takes two anchors and at least 1 m, such as door,window,8.4.")
