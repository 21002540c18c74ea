"""Anchors and rooms as the pages hold them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..anchors import Position
from ..rooms import Room


def anchors_json(anchors: Mapping[str, Position | None]) -> list[dict[str, Any]]:
    return [{"name": name, "at_m": at} for name, at in anchors.items()]


def rooms_json(rooms: Iterable[Room]) -> list[dict[str, Any]]:
    return [room._asdict() for room in rooms]
