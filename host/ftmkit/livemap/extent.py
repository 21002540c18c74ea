"""A floor plan's extent in metres, and the file beside the image that keeps it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ..data.outputs import replacing
from ..data.text_files import text_of
from ..errors import UserError

Extent = tuple[float, float, float, float]  # left, bottom, right and top

_MAX_BYTES = 10_000


class _ExtentFile(BaseModel):
    format: Literal["ftmkit-plan"]
    version: Literal[1]
    extent_m: Extent


def extent_path(image: Path) -> Path:
    return image.with_name(f"{image.name}.extent.json")


def read_extent(image: Path) -> Extent | None:
    """The extent that is saved beside `image`, if there is one."""
    if not (path := extent_path(image)).exists():
        return None
    try:
        return checked_extent(_ExtentFile.model_validate_json(text_of(path, _MAX_BYTES)).extent_m)
    except ValidationError as error:
        is_newer = any(
            e["loc"] == ("version",) and e["input"] in range(2, 99) for e in error.errors()
        )
        if is_newer:
            raise UserError(f"{path} is from a newer ftmkit. Update this one.") from None
        raise UserError(f"{path} is not a floor plan's extent. Rename or delete it.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def write_extent(extent_m: Extent, path: Path) -> None:
    content = _ExtentFile(format="ftmkit-plan", version=1, extent_m=extent_m)
    with replacing(path) as file:
        file.write(content.model_dump_json() + "\n")


def checked_extent(extent_m: Extent) -> Extent:
    left, bottom, right, top = extent_m
    if not (left < right and bottom < top and all(abs(edge) < 1e8 for edge in extent_m)):
        raise UserError(
            "The floor plan needs a width and a height above zero, in metres. Its edges go in "
            "the order left, bottom, right, top: x grows to the right, and y upwards."
        )
    return extent_m
