"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


def _length(text: str) -> float:
    from ..readers.units import metres_in

    try:
        return metres_in(text)
    except ValueError:
        raise BadParameter(f"{text!r} is no length such as 2.5, 150cm or 5ft.") from None


Data = Annotated[list[Path], Argument(metavar="DATA...", help="Tables, logs, bags and folders.")]
TableOut = Annotated[
    Path, Option("--output", "-o", metavar="TABLE.csv", help="The table to write.")
]
ModelOut = Annotated[
    Path, Option("--output", "-o", metavar="MODEL.json", help="The model file to write.")
]
SiteOut = Annotated[Path, Option("--output", "-o", metavar="SITE.json", help="The site to write.")]
PositionsOut = Annotated[
    Path, Option("--output", "-o", metavar="POSITIONS.csv", help="The positions to write.")
]
ModelFile = Annotated[
    Path | None, Option(metavar="MODEL.json", help="A trained model. Default: the built-in one.")
]
SameSite = Annotated[
    bool,
    Option("--same-site", help="These are the model's rooms, though none of its anchors is heard."),
]
Window = Annotated[
    float | None,
    Option(
        "--window",
        metavar="SECONDS",
        help="Of own_filtered_m. The default of 6 suits walking, and 30 things that stand.",
    ),
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with plots.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**31, help="For the folds and the search.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Distance = Annotated[
    float | None,
    Option(
        metavar="METRES",
        parser=_length,
        help="The true distance, such as 2.5 or 5ft, where a name such as 05m.log gives none.",
    ),
]
Anchor = Annotated[
    str | None, Option(metavar="MAC|NAME", help="The anchor that the distance belongs to.")
]
Native = Annotated[
    bool,
    Option("--native/--bytecode", help="Run the virtual board's integer code as viper or not."),
]
PortName = Annotated[
    str | None,
    Option("--port", metavar="PORT", help="A serial port. Default: chosen by the board's role."),
]
BoardName = Annotated[str, Option("--board", metavar="NAME", help="A folder of boards/.")]
