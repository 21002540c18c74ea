"""A floor plan: the user's image, converted for a browser, and its extent in metres."""

import math
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError, log
from .extent import Extent, checked_extent, read_extent
from .raster import read_raster
from .svg import read_svg

MAX_BYTES = 50_000_000


class Picture(NamedTuple):
    """A floor plan that has no scale yet."""

    image: bytes
    media_type: str
    aspect: float


class Plan(NamedTuple):
    image: bytes
    media_type: str
    extent_m: Extent


def read_plan(path: Path, place_m: Extent | float | None = None) -> Plan:
    """Load a floor plan for `LiveMap`.

    Args:
        path: An SVG drawing, or a PNG, JPEG, WebP, GIF, BMP or TIFF image.
        place_m: Its left, bottom, right and top, or its width with the lower left corner at 0, 0.
            By default, the extent that the set-up page saved beside it.
    """
    image, media_type, aspect = read_picture(path)
    if place_m is None and not (place_m := read_extent(path)):
        raise UserError(
            f"Give the scale of {path}: either `plan_width` METRES, if its lower left corner "
            "is at 0,0, or its edges with `plan_extent` X0,Y0,X1,Y1. Or scale it in the browser, "
            "with `ftmkit locate setup`."
        )
    extent_m = place_m if isinstance(place_m, tuple) else (0, 0, place_m, place_m / aspect)
    left, bottom, right, top = checked_extent(extent_m)
    if not math.isclose(top - bottom, height_m := (right - left) / aspect, rel_tol=0.03):
        log.warning(
            "%s is stretched: at %g m wide it would be %.2f m high, not %g m. "
            "Give the edges of the whole image, margins included.",
            *(path, right - left, height_m, top - bottom),
        )
    return Plan(image, media_type, extent_m)


def read_picture(path: Path) -> Picture:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of 50 MB for a floor plan. Export it smaller.")
    return Picture(*(read_svg if path.suffix.lower() == ".svg" else read_raster)(path))
