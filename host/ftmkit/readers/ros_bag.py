"""The ROS 1 and ROS 2 bags of the paper's ROS packages, through the optional `rosbags`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ftmtag.session import MAX_FRAMES

from ..data.skips import Skips
from ..data.table import Session
from ..errors import NoSessions, UserError
from ..text import counted
from .frames import STAMPS, frame_columns

DESCRIPTION = "a ROS bag of the paper's tag"

_ROS1_START = b"#ROSBAG V"
_ROS2_SUFFIXES = {".db3", ".mcap"}
_METADATA = "metadata.yaml"
_ANCHOR_FIELDS = ("anchorId", "anchor_id", "anchorid")

# Before ROS 2 Iron, a bag held no definitions of its messages.
_FRAME_FIELDS = "int32 rssi\nint32 rtt\nint64 t1\nint64 t2\nint64 t3\nint64 t4"
_FIELDS = "string anchor_id\nint32 rtt_est\nint32 rtt_raw\nfloat32 dist_est\n{}int32 num_frames\n"
_DEFINITIONS = {
    "ESP32S2FTMRanging": _FIELDS.format("") + "ESP32S2FTMFrame[] frames",
    "ESP32S2FTMRangingExtra": _FIELDS.format("float32 own_est\n") + "ESP32S2FTMFrame[] frames",
}


def folder_of(path: Path) -> Path | None:
    """The ROS 2 bag that this file is a part of."""
    if path.name != _METADATA and not _is_storage(path):
        return None
    folder = path.parent if path.parent.name not in ("", "..") else path.parent.resolve()
    return folder if (folder / _METADATA).is_file() and storage_in(folder) else None


def storage_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _is_storage(path)]


def is_bag(path: Path) -> bool:
    """Whether an input is a bag. The only folders among the inputs are those of `folder_of`."""
    return path.is_dir() or path.suffix in _ROS2_SUFFIXES or _is_ros1(path)


def read(path: Path, skips: Skips) -> list[Session]:
    try:
        import rosbags.rosbag2  # noqa: F401
    except ImportError:
        raise UserError("it is a ROS bag. To read it: pip install 'ftmkit[ros]'") from None
    try:
        rows = [_row(message, time_ns, skips) for time_ns, message in _messages(path)]
    except (UserError, PermissionError):
        raise
    except Exception as error:  # each storage and compression library has errors of its own
        repair = "rosbag reindex" if _is_ros1(path) else "ros2 bag reindex"
        raise UserError(
            f"the bag cannot be read ({str(error).rstrip('.') or type(error).__name__}). "
            f"If its recording was cut off, `{repair}` may repair it."
        ) from None
    if bad := rows.count(None):
        skips.remarks.add(f"skipped {counted(bad, 'message')} with a value out of range")
    return [row for row in rows if row]


def _is_storage(path: Path) -> bool:
    return Path(path.name.removesuffix(".zstd")).suffix in _ROS2_SUFFIXES


def _is_ros1(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(_ROS1_START)) == _ROS1_START


def _messages(path: Path) -> Iterator[tuple[int, Any]]:
    from rosbags import rosbag1, rosbag2
    from rosbags.interfaces import MessageDefinitionFormat
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store, ros1 = get_typestore(Stores.EMPTY), _is_ros1(path)
    with rosbag1.Reader(path) if ros1 else rosbag2.Reader(path) as bag:
        ours = [c for c in bag.connections if c.msgtype.rpartition("/")[2] in _DEFINITIONS]
        if not ours:
            topics = ", ".join(sorted({c.topic for c in bag.connections})) or "none"
            raise NoSessions(
                f"no sessions found. No topic is of type ESP32S2FTMRanging; they are: {topics}."
            )
        for connection in ours:
            package, _, name = connection.msgtype.rpartition("/")
            if connection.msgdef.format is MessageDefinitionFormat.MSG:
                store.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
            else:
                store.register(get_types_from_msg(_FRAME_FIELDS, f"{package}/ESP32S2FTMFrame"))
                store.register(get_types_from_msg(_DEFINITIONS[name], connection.msgtype))
        deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr
        for connection, time_ns, data in bag.messages(ours):
            yield time_ns, deserialize(data, connection.msgtype)


def _row(message: Any, time_ns: int, skips: Skips) -> Session | None:
    if len(message.frames) > MAX_FRAMES:
        return None
    row: Session = {"time_s": round(time_ns / 1e9, 3), "status": "ok"}
    row |= {"rtt_est_ns": message.rtt_est, "rtt_raw_ns": message.rtt_raw}
    for name in _ANCHOR_FIELDS:
        if anchor := getattr(message, name, ""):
            row["anchor"] = anchor
    for column in ("dist_est_m", "own_est_m"):
        if abs(value := getattr(message, column.removesuffix("_m"), math.nan)) < 2**32:
            row[column] = round(value, 4)  # further digits are float32 noise
    frames = {name: [getattr(f, name) for f in message.frames] for name in ("rtt", "rssi", *STAMPS)}
    try:
        return row | frame_columns(frames, skips)
    except OverflowError:
        return None
