"""The options that say how a position is found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..errors import UserError

if TYPE_CHECKING:
    from ..positioning.locate import Locator
    from ..ranging.model import Model

SiteFile = Annotated[
    Path | None, Option("--site", metavar="SITE.json", help="A site from `ftmkit locate fit`.")
]
AnchorsFile = Annotated[
    Path | None,
    Option("--anchors", metavar="ANCHORS.csv", help="Where the anchors are: anchor,x_m,y_m[,z_m]."),
]
RoomsFile = Annotated[
    Path | None,
    Option("--rooms", metavar="ROOMS.csv", help="The rooms' corners: room,x_m,y_m[,z_m]."),
]
Height = Annotated[
    float | None,
    Option(metavar="METRES", help="The tag's z, if it is known and the anchors have z_m."),
]
Motion = Annotated[str, Option(metavar="still|walking|driving", help="How a tracked tag moves.")]
Calibrate = Annotated[
    bool, Option(help="With --anchors, learn the ranges' offsets and scale where that helps.")
]


def locator_of(
    site: Path | None, anchors: Path | None, height_m: float | None, calibrates: bool = True
) -> "Locator":
    from ..anchors import read_anchors
    from ..positioning.geometry import Geometry
    from ..positioning.site import load_site

    if anchors and not site:
        return Geometry(read_anchors(anchors), height_m, calibrates)
    if anchors or not site:
        raise UserError("Give either --site SITE.json, from a survey, or --anchors ANCHORS.csv.")
    if height_m is not None:
        raise UserError("A site has the heights of its survey. Leave out --height.")
    return load_site(site)


def model_of(model_file: Path | None, site: Path | None, same_site: bool) -> "Model | None":
    from ..ranging.model import load_model

    if site and model_file:
        raise UserError("A site corrects the ranges by itself. Leave out --model-file.")
    return load_model(model_file, same_site) if model_file else None
