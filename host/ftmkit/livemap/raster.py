"""A photo or a scan, shrunk for a browser within a bounded amount of memory."""

import io
import warnings
from pathlib import Path
from typing import Any

from PIL import Image, ImageMode, ImageOps, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff
from PIL.ExifTags import Base

from ..errors import UserError

REMEDY = "Export the plan as PNG, JPEG or SVG."
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_LOSSY = ("JPEG", "WEBP")
_PHOTOS = ("JPEG", "MPO")
_MAX_DECODING_BYTES = 300_000_000  # an A3 sheet in colour at 600 dpi takes 280 MB
_MAX_SIDE_PX = 65_535
_MAX_SCANS = 500  # of a JPEG. Each is a pass over the whole image, and ten are usual
_SERVED_PX = 4096  # a side, for a phone's sake
_DRAFT_PX = 4000  # a little less, so that a photo of 48 megapixels is decoded at half its size
_BAND_PX = 64
_START_OF_SCAN = b"\xff\xda"
_SMALLER = f"Export it as PNG with {_SERVED_PX:,} pixels a side, which is all that the map shows."


def read_raster(path: Path) -> tuple[bytes, str, float]:
    """The image, upright and without its EXIF metadata; its media type; its aspect ratio."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # of odd metadata, and of size
            Image.open(path, formats=_FORMATS) as opened,
        ):
            kind, mode = ("jpeg", "RGB") if opened.format in _PHOTOS else ("png", "RGBA")
            width, height = _load(opened, path)
            image = _shrunk(opened, mode)
            image.getexif()[Base.Orientation] = turn = opened.getexif().get(Base.Orientation, 1)
            opened.close()  # which frees its pixels
    except UnidentifiedImageError:
        kind = "a PDF, not an image" if path.suffix.lower() == ".pdf" else "no image of known type"
        raise UserError(f"{path} is {kind}. {REMEDY}") from None
    except Image.DecompressionBombError:
        raise UserError(f"{path} is over the limit of 178 megapixels. {_SMALLER}") from None
    except PermissionError:
        raise
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} is damaged: {error}. {REMEDY}") from None
    ImageOps.exif_transpose(image, in_place=True)
    image.save(encoded := io.BytesIO(), kind, quality=90)
    aspect = height / width if turn in (5, 6, 7, 8) else width / height
    return encoded.getvalue(), f"image/{kind}", aspect


def converted(image: bytes, suffix: str) -> bytes:
    """An image from `read_raster` in the format of one of `SUFFIXES`."""
    kind = Image.registered_extensions()[suffix.lower()]
    with Image.open(io.BytesIO(image)) as opened:
        if opened.format == kind:
            return image
        paper = Image.new("RGBA", opened.size, "white")  # as a JPEG has no transparency
        paper.alpha_composite(opened.convert("RGBA"))
    paper.convert("RGB").save(
        encoded := io.BytesIO(), kind, **{"quality": 90} if kind in _LOSSY else {}
    )
    return encoded.getvalue()


def _load(image: Image.Image, path: Path) -> tuple[float, float]:
    """Decodes it, unless its header shows that to be too costly. Gives its exact size."""
    width, height = image.size
    if (side := max(width, height)) > _MAX_SIDE_PX:
        raise UserError(f"{path} is over the limit of {_MAX_SIDE_PX:,} pixels a side. {_SMALLER}")
    drafted = image.draft(None, (-(-width * _DRAFT_PX // side), -(-height * _DRAFT_PX // side)))
    if _decoding_bytes(image, width * height) > _MAX_DECODING_BYTES:
        raise UserError(
            f"{path} has {width:,} by {height:,} pixels, and decoding them would take over the "
            f"limit of {_MAX_DECODING_BYTES // 10**6} MB of memory. {_SMALLER}"
        )
    if drafted and _has_scans(image) and path.read_bytes().count(_START_OF_SCAN) > _MAX_SCANS:
        raise UserError(f"{path} is over the limit of {_MAX_SCANS} progressive scans. {_SMALLER}")
    image.load()
    return drafted[1][2:] if drafted else image.size


def _decoding_bytes(image: Any, stored_pixels: int) -> float:
    """The decoded pixels, and what the format's decoder holds beside them."""
    mode, pixels = ImageMode.getmode(image.mode), int(image.width * image.height)
    decoded: int = pixels * (4 if len(mode.bands) > 1 else int(mode.typestr[-1]))
    # libwebp keeps copies of the canvas. Run lengths are decoded in Python, and cost time too.
    if image.format == "WEBP" or image.tile[0][0] == "bmp_rle":
        return 16 * pixels
    if image.format in _PHOTOS and _has_scans(image):  # two bytes a sample, whatever the draft
        samples = [across * down for _, across, down, _ in image.layer]
        return float(decoded + 2 * stored_pixels * sum(samples) / max(1, *samples))
    if image.format == "TIFF":
        packed = image.tile[0][0] == "libtiff"
        turned = image.tag_v2.get(Base.Orientation, 1) != 1
        return decoded * (2 if turned else 1) + (_block_bytes(image) if packed else 0)
    # An animation keeps a copy, with which to undo its first frame.
    return decoded * (1 + bool(image.info.get("disposal") or getattr(image, "dispose", None)))


def _has_scans(jpeg: Any) -> bool:
    """Whether a JPEG has several scans. Pillow has just read the header of the first."""
    jpeg.fp.seek(-(size := 8 + 2 * jpeg.layers), io.SEEK_CUR)
    return not jpeg.fp.read(size).startswith(_START_OF_SCAN) or "progressive" in jpeg.info


def _block_bytes(tiff: Any) -> float:
    """The size of a TIFF's strip or tile, which may be the whole image."""
    tags = tiff.tag_v2
    height = tags[Tiff.IMAGELENGTH]
    rows = tags.get(Tiff.TILELENGTH, min(int(tags.get(Tiff.ROWSPERSTRIP, height)), height))
    columns = tags.get(Tiff.TILEWIDTH, tags[Tiff.IMAGEWIDTH])
    bits = max(tags.get(Tiff.BITSPERSAMPLE, [1])) * tags.get(Tiff.SAMPLESPERPIXEL, 1)
    return float(int(rows) * int(columns) * bits / 8)


def _shrunk(image: Image.Image, mode: str) -> Image.Image:
    """A band at a time, since converting or resizing the whole would copy it, at four bytes."""
    scale = max(1, max(image.size) / _SERVED_PX)
    shrunk = Image.new(mode, [max(1, round(side / scale)) for side in image.size])
    for top in range(0, shrunk.height, _BAND_PX):
        rows = min(_BAND_PX, shrunk.height - top)
        start, end = (row * image.height / shrunk.height for row in (top, top + rows))
        # The filter reaches two rows of the result beyond the band.
        first, last = max(0, int(start - 2 * scale)), min(image.height, int(end + 2 * scale) + 1)
        band = image.crop((0, first, image.width, last))
        if band.mode.startswith("I;16"):  # a scanner's greys, which `convert` would clip to white
            band = band.convert("I").point(lambda grey: grey / 256)
        box = 0, start - first, image.width, end - first
        shrunk.paste(band.convert(mode).resize((shrunk.width, rows), box=box), (0, top))
    return shrunk
