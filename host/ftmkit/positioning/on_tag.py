"""Anchors or a cascade, as the files from which a tag finds its own position.

ftmtag/locator.py loads them. They are bytecode, and so run on every chip.
"""

from binascii import crc32
from io import BytesIO
from typing import NamedTuple, get_args

import numpy as np

from ftmtag.anchors import key_of
from ftmtag.locator import SITE_VERSION
from ftmtag.model_loading import SITE_FILES, checksum
from sk2mpy import Built, Footprint, Program, cross_compile

from ..data.identity import is_mac, mac_of
from ..errors import UserError
from .cascade import Cascade, Kind
from .geometry import Geometry
from .references import References
from .site import Site

MAX_ANCHORS = 64
MAX_HEAP_BYTES = 32_000

_LONGEST_NAME = 32  # bytes of a network's name


class TagSite(NamedTuple):
    name: str  # as the tag announces it
    needs_ranges: bool
    files: dict[str, bytes]


def for_tag(locator: Geometry | Site) -> TagSite:
    programs: list[Program] = []
    if isinstance(locator, Site) and locator.rooms:
        if not locator.shares:
            raise UserError(
                "The site has rooms and no positions, and rooms are found on the host. "
                "Leave it off the tag, and run `ftmkit locate live --site`."
            )
        locator = Site(
            **{name: getattr(locator, name) for name in {*Site.model_fields} - {"rooms"}}
        )
    keys = _keys([*locator.macs.values()])
    if isinstance(locator, Geometry):
        constants = _of_geometry(locator)
    elif [*locator.shares] == ["cascade"] and (cascade := locator.cascade):
        constants, programs = _of_cascade(locator, cascade), [cascade.ranging, cascade.placing]
    else:
        raise UserError(
            f"A tag runs only the cascade, and the site's method is {locator.method}. "
            "Fit one with `ftmkit locate fit --method cascade`."
        )
    networks = [*map(_source, programs)]
    constants |= {"VERSION": SITE_VERSION, "KEYS": f" {' '.join(keys)} "}
    name = f"{locator.method}-{crc32(ascii([constants, networks]).encode()):08x}"
    source = "".join(f"{key} = {value!a}\n" for key, value in (constants | {"NAME": name}).items())
    modules = [cross_compile(each, "site.py", None) for each in (source, *networks)]
    if (heap_bytes := sum(Footprint.of(each).heap_bytes for each in modules)) > MAX_HEAP_BYTES:
        raise UserError(
            f"The site would take {heap_bytes:,} bytes of the tag's heap, and {MAX_HEAP_BYTES:,} "
            "are the limit. Fit it on fewer anchors, or with `inputs` ranges or `inputs` rssi."
        )
    checksums = b"".join(checksum(BytesIO(each)) for each in modules)
    files = dict(zip(SITE_FILES, [checksums, *modules], strict=False))
    return TagSite(name, bool(constants["NEEDS_RANGES"]), files)


def _source(program: Program) -> str:
    return Built(program, "python", meta=None, floats=False).files()["model.py"].decode()


def _keys(names: list[str]) -> list[str]:
    if len(names) > MAX_ANCHORS:
        raise UserError(
            f"A tag holds {MAX_ANCHORS} anchors, and there are {len(names):,}. "
            "Give it those of its own part of the site."
        )
    keys: dict[str, str] = {}
    for name in names:
        key = mac_of(name) if is_mac(name) else key_of(name)
        if not key or len(name.encode()) > _LONGEST_NAME:
            raise UserError(f"{name!r} is neither a MAC nor a network's name. Give its MAC.")
        if keys.setdefault(key, name) != name:
            raise UserError(f"A tag cannot tell {keys[key]!r} from {name!r}. Give their MACs.")
    return [*keys]


def _of_geometry(geometry: Geometry) -> dict[str, object]:
    return {
        "METHOD": "by_geometry",
        "NEEDS_RANGES": True,
        "ORIGIN_MM": geometry.in_mm.origin,
        "PLACES_MM": geometry.in_mm.places,
        "SPAN_MM": geometry.in_mm.span,
        "GIVES_HEIGHT": geometry.gives_height,
    }


def _of_cascade(site: Site, cascade: Cascade) -> dict[str, object]:
    numbers = {mac: number for number, mac in enumerate(site.macs)}
    channels = bytearray(len(numbers))
    for anchor, kind in site.channels:
        channels[numbers[mac_of(anchor)]] |= 1 if kind == "range_m" else 2
    unheard = tuple(each.unheard for each in cascade.inputs)
    heard = tuple(1 if each.kind == "heard" else each.unheard * 7 // 8 for each in cascade.inputs)
    distances_mm = cascade.ranging.predict_int(np.array([unheard, heard])).reshape(2, -1)
    answers = map(tuple, cascade.placing.predict_int(distances_mm).tolist())
    constants = {
        "METHOD": "by_cascade",
        "NEEDS_RANGES": any(each & 1 for each in channels),
        "ORIGIN_MM": tuple(1000 * m for m in cascade.origin_m),
        "CHANNELS": bytes(channels),
        "SOURCES": bytes(
            3 * numbers[mac_of(each.anchor)] + get_args(Kind).index(each.kind)
            for each in cascade.inputs
        ),
        "UNHEARD": unheard,
        "DISTANCES": len(cascade.anchors),
        "USUAL_ANCHORS": site.usual_anchors,
        "UNCERTAINTY_MM": round(1000 * site.least_uncertainty_m),
        "CHECKS": tuple(zip((unheard, heard), answers, strict=True)),
    }
    if site.references:
        sources = [3 * numbers[mac_of(name)] + (kind != "range_m") for name, kind in site.channels]
        constants["REFERENCES"] = _of_references(site.references, sources)
    return constants


def _of_references(references: References, sources: list[int]) -> tuple[object, ...]:
    """The table is by channel, so that the tag skips an unheard one at once."""
    return (
        bytes(sources),
        tuple(references.lows),
        tuple(references.steps),
        np.array(references.fingerprints, np.uint8).T.tobytes(),
        tuple(references.beyond_cm),
        references.tolerance_cm,
        references.most_novelty,
        references.most_beyond_cm,
    )
