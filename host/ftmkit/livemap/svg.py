"""An SVG floor plan: validated, and set to stretch over its extent."""

import math
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from ..errors import UserError
from .raster import REMEDY

_MAX_PARTS = 1_000_000  # tags and attributes
_MAX_ADDED = 20_000_000  # characters, by entities and by the attributes' defaults
_SVG = "{http://www.w3.org/2000/svg}"
_PX_PER = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}


def read_svg(path: Path) -> tuple[bytes, str, float]:
    """The image, its media type and aspect ratio. The server's policy disables its scripts."""
    try:
        root = _parsed(path)
        if root.tag != f"{_SVG}svg":
            raise ValueError("it does not begin with <svg xmlns=...>")
        box = root.get("viewBox") or f"0 0 {_px(root.get('width'))} {_px(root.get('height'))}"
        _, _, width, height = map(float, box.replace(",", " ").split(maxsplit=4))
        if not (0 < width < math.inf and 0 < height < math.inf):
            raise ValueError("it has neither a viewBox nor a width and a height")
        root.attrib |= {"viewBox": box, "preserveAspectRatio": "none"}
        encoded = ElementTree.tostring(root, "utf-8")
    except (SyntaxError, expat.ExpatError, ValueError, LookupError, RecursionError) as error:
        raise UserError(f"{path} is no usable SVG: {error}. {REMEDY}") from None
    for picture in root.iter(f"{_SVG}image"):
        if any(k.endswith("href") and not v.startswith("data:") for k, v in picture.items()):
            raise UserError(f"{path} links to a picture that the map cannot show. Embed it.")
    return encoded, "image/svg+xml", width / height


def _parsed(path: Path) -> ElementTree.Element:
    content = path.read_bytes()  # fed in pieces, expat would scan a long picture anew for each
    if content.count(b"<") + content.count(b"=") > _MAX_PARTS:
        raise UserError(
            f"{path} is over the limit of {_MAX_PARTS:,} tags and attributes. Export it as PNG."
        )
    if _may_expand(content):
        raise UserError(
            f"The DOCTYPE of {path} could make it far larger than it is. "
            "Export it as plain SVG, or as PNG."
        )
    return ElementTree.fromstring(content)


def _may_expand(content: bytes) -> bool:
    """Detect an XML bomb. Plain entities must pass, as Illustrator declares some."""
    entities: list[str] = []
    defaults: list[str] = []

    def stop(*_: object) -> None:
        raise StopIteration

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = lambda _name, _kind, text, *_: entities.append(text or "")
    parser.AttlistDeclHandler = lambda _tag, name, _kind, text, _: defaults.append(f"{name} {text}")
    parser.EndDoctypeDeclHandler = parser.StartElementHandler = stop
    with suppress(StopIteration):
        parser.Parse(content, True)
    tags = content.count(b"<")
    added = max(map(len, entities), default=0) * content.count(b"&") + len("".join(defaults)) * tags
    nested = any(re.search("<|&(?!(amp|lt|gt|quot|apos);)", text) for text in entities)
    return nested or added > _MAX_ADDED


def _px(length: str | None) -> float:
    match = re.fullmatch(r"\s*([\d.]+)([a-z]*)\s*", length or "")
    return float(match[1]) * _PX_PER.get(match[2], 0) if match else 0
