"""A floor plan: the user's image, converted for a browser, and its extent in metres."""

import math
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError, log
from .raster import read_raster
from .svg import read_svg

Extent = tuple[float, float, float, float]  # left, bottom, right and top

_MAX_BYTES = 50_000_000


class Plan(NamedTuple):
    image: bytes
    media_type: str
    extent_m: Extent


def read_plan(path: Path, place_m: Extent | float) -> Plan:
    """Load a floor plan for `LiveMap`.

    Args:
        path: An SVG drawing, or a PNG, JPEG, WebP, GIF, BMP or TIFF image.
        place_m: Its left, bottom, right and top, or its width with the lower left corner at 0, 0.
    """
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is over the limit of 50 MB for a floor plan. Export it smaller.")
    read = read_svg if path.suffix.lower() == ".svg" else read_raster
    image, media_type, aspect = read(path)
    extent_m = place_m if isinstance(place_m, tuple) else (0, 0, place_m, place_m / aspect)
    left, bottom, right, top = extent_m
    if not (left < right and bottom < top and all(abs(edge) < 1e8 for edge in extent_m)):
        raise UserError(
            "The floor plan needs a width and a height above zero, in metres. Its edges go in "
            "the order left, bottom, right, top: x grows to the right, and y upwards."
        )
    if not math.isclose(top - bottom, height_m := (right - left) / aspect, rel_tol=0.03):
        log.warning(
            "%s is stretched: at %g m wide it would be %.2f m high, not %g m. "
            "Give the edges of the whole image, margins included.",
            *(path, right - left, height_m, top - bottom),
        )
    return Plan(image, media_type, extent_m)
