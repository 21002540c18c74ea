"""An anchor's identity: its MAC in any spelling, or its network's name."""

import re
import unicodedata
from binascii import crc32
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ftmtag import NAME_PREFIX
from ftmtag.anchors import key_of

from .table import Session

_MAC = re.compile("[:-]?".join(["([0-9a-f]{2})"] * 6))


@lru_cache(4096)
def anchor_key(anchor: str) -> str:
    """The canonical spelling. Like the firmware's `key_of`, but it keeps non-ASCII letters."""
    name = unicodedata.normalize("NFC", anchor).lower().removeprefix(NAME_PREFIX)
    mac = _MAC.fullmatch(name)
    return ":".join(mac.groups()) if mac else re.sub(r'[ *,"\\]', "_", name)


def is_mac(anchor: str) -> bool:
    return _MAC.fullmatch(anchor_key(anchor)) is not None


@lru_cache(4096)
def mac_of(anchor: str) -> str:
    """The anchor as a board spells it. A name that holds no MAC gets a locally administered one."""
    key = anchor_key(anchor)
    return key if is_mac(key) else "02:00:" + crc32(key.encode()).to_bytes(4).hex(":")


def by_mac(anchors: Iterable[str]) -> dict[str, str]:
    return {mac_of(anchor): anchor for anchor in anchors}


def anchor_in(row: Session, known: Mapping[str, str]) -> str | None:
    """The session's anchor among `known`, from `by_mac`: by `anchor`, or else `anchor_name`."""
    found = known.get(mac_of(row.get("anchor", "")))
    if found is None and (name := row.get("anchor_name")):
        alike = (each for each in known.values() if not each.isascii() and key_of(each) == name)
        return known.get(mac_of(name)) or next(alike, None)
    return found
