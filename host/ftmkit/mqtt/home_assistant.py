"""Home Assistant's discovery: a device for each tag, whose sensors read its positions."""

import json
import math
import time
from collections.abc import Mapping
from hashlib import sha256

from .. import __version__
from ..data.messages import PositionRow
from ..data.table import number_in
from ..errors import log
from ..rooms import AWAY
from ..text import printable
from .connection import ONLINE, Connection
from .topics import POSITIONS, STATUS, topic_of

EXPIRE_S = 60
_MISSED_SWEEPS = 2  # that a tag with a period is forgiven
MAX_DEVICES = 2000

_METRES = {"device_class": "distance", "unit_of_measurement": "m", "suggested_display_precision": 1}
_DIAGNOSTIC = {"entity_category": "diagnostic"}
_SPEED = _METRES | {"device_class": "speed", "unit_of_measurement": "m/s"}
_COVARIANCE = {"unit_of_measurement": "m²", "enabled_by_default": False} | _DIAGNOSTIC
_SENSORS: dict[str, Mapping[str, object]] = {
    "est_room": {"name": "Room", "icon": "mdi:floor-plan"},
    "room_confidence": {"name": "Room confidence", "suggested_display_precision": 2} | _DIAGNOSTIC,
    "est_x_m": {"name": "X"} | _METRES,
    "est_y_m": {"name": "Y"} | _METRES,
    "est_z_m": {"name": "Z"} | _METRES,
    "uncertainty_m": {"name": "Uncertainty"} | _METRES,
    "est_vx_m_s": {"name": "Velocity X"} | _SPEED,
    "est_vy_m_s": {"name": "Velocity Y"} | _SPEED,
    "var_x_m2": {"name": "Variance X"} | _COVARIANCE,
    "var_y_m2": {"name": "Variance Y"} | _COVARIANCE,
    "cov_xy_m2": {"name": "Covariance XY"} | _COVARIANCE,
    "battery_v": {"name": "Battery", "device_class": "voltage", "unit_of_measurement": "V"}
    | {"suggested_display_precision": 2}
    | _DIAGNOSTIC,
    "anchors": {"name": "Anchors"} | _DIAGNOSTIC,
    "flag": {"name": "Flag"} | _DIAGNOSTIC,
}
_TRACKER = {  # home or not, as a person in Home Assistant takes it
    "name": "Presence",
    "platform": "device_tracker",
    "source_type": "router",
    "value_template": f"{{{{ 'not_home' if value_json.est_room == '{AWAY}' else 'home' }}}}",
}
_OPTIONAL = {  # the sensors that are announced once any position has had this column
    "est_x_m": ("est_x_m", "est_y_m", "uncertainty_m"),
    "est_z_m": ("est_z_m",),
    "est_vx_m_s": ("est_vx_m_s", "est_vy_m_s", "var_x_m2", "var_y_m2", "cov_xy_m2"),
    "est_room": ("est_room", "room_confidence"),
}


class Discovery:
    """It is told each position before that is published. `source` tells this process from others.

    Nothing of a tag is retained. It is announced with its next position instead, whenever Home
    Assistant or the broker has started.
    """

    def __init__(
        self, connection: Connection, prefix: str, source: str, root: str = "homeassistant"
    ) -> None:
        self._connection, self._prefix, self._root = connection, prefix, root
        self._status_topic = topic_of(prefix, STATUS, _digest(source)[:12])
        self._births = 0
        self._announced: dict[str, tuple[tuple[object, ...], float]] = {}
        self._expire_s: dict[str, int] = {}
        self._on_battery: set[str] = set()
        self._columns: set[str] = set()
        self._refused = False
        connection.show_status(self._status_topic)
        connection.listen([f"{root}/status"], self._receive)

    def add_position(self, row: PositionRow) -> None:
        tag, now_s = row["tag"], time.monotonic()
        if not row.keys() & _OPTIONAL or not self._can_announce(tag):
            return
        self._columns |= row.keys() & _OPTIONAL
        self._on_battery.update([tag] if "battery_v" in row else [])
        expire_s = EXPIRE_S + math.ceil((1 + _MISSED_SWEEPS) * number_in(row, "period_s"))
        if "delay_s" in row:  # a late row may be from before the tag was given its period
            expire_s = max(expire_s, self._expire_s.get(tag, 0))
        self._expire_s[tag] = expire_s
        has = {each: name in self._columns for name in _OPTIONAL for each in _OPTIONAL[name]}
        has["battery_v"] = tag in self._on_battery
        state = self._connection.connects, self._births, expire_s, has
        then, heard_s = self._announced.get(tag, (None, now_s))
        # While the tag was not heard here, another process may have announced it as its own.
        if (then == state and now_s - heard_s < expire_s) or self._announce(tag, expire_s, has):
            self._announced[tag] = state, now_s

    def _can_announce(self, tag: str) -> bool:
        if tag in self._announced or len(self._announced) < MAX_DEVICES:
            return True
        if not self._refused:
            log.warning("One process announces %s tags at most.", f"{MAX_DEVICES:,}")
        self._refused = True
        return False

    def _announce(self, tag: str, expire_s: int, has: Mapping[str, bool]) -> bool:
        state_topic = topic_of(self._prefix, POSITIONS, tag)
        device_id = f"ftmkit_{_digest(state_topic)}"  # an id has few letters, and a name any
        sensors = {
            column: {
                **options,
                "platform": "sensor",
                "unique_id": f"{device_id}_{column}",
                "value_template": f"{{{{ value_json.{column} | default(none) }}}}",
                "expire_after": expire_s,
            }
            for column, options in _SENSORS.items()
            if has.get(column, True)
        }
        if has["est_room"]:
            del sensors["est_room"]["expire_after"]  # a silent tag is told away, and stays so
            sensors["presence"] = {**_TRACKER, "unique_id": f"{device_id}_presence"}
        config = {
            "device": {"identifiers": [device_id], "name": printable(tag), "model": "ftmkit tag"},
            "origin": {"name": "ftmkit", "sw_version": __version__},
            "state_topic": state_topic,
            "availability_topic": self._status_topic,
            "components": sensors,
        }
        topic = f"{self._root}/device/{device_id}/config"
        return self._connection.publish(topic, json.dumps(config))

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        self._births += topic == f"{self._root}/status" and payload == ONLINE.encode()


def _digest(text: str) -> str:
    return sha256(ascii(text).encode()).hexdigest()[:32]
