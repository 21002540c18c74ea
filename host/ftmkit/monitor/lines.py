"""Sessions and positions as lines of text or of JSON."""

import json

from ..data.messages import PositionRow
from ..data.table import OF_TAG, Cells, Session, columns_of, succeeded
from ..positioning import fixes
from ..text import printable

LENGTHS = {"est_x_m": "x", "est_y_m": "y", "est_z_m": "z", "uncertainty_m": "±", "error_m": "error"}
_VELOCITY = ("est_vx_m_s", "est_vy_m_s")
_PLACES = {
    "dist_est_m": 2,
    "own_est_m": 3,
    "own_low_m": 2,
    "own_high_m": 2,
    "own_filtered_m": 3,
    "own_filtered_low_m": 2,
    "own_filtered_high_m": 2,
    "rssi_dbm": 1,
    "true_m": 2,
}


def session_json(row: Cells) -> str:
    return json.dumps({name: row[name] for name in columns_of([row])}, default=list)


def position_json(row: PositionRow) -> str:
    cells: Cells = row
    return json.dumps({name: cells[name] for name in fixes.columns_of([row]) if name in row})


def session_line(row: Session, with_tag: bool = False) -> str:
    words = [printable(row.get("anchor", "-"))]
    if not succeeded(row):
        words.append(f"status={printable(row['status'])}")
    words += [
        f"{name}={row.get(name):.{digits}f}" for name, digits in _PLACES.items() if name in row
    ]
    if "own_est_m" in row and "true_m" in row:
        words.append(f"error_m={row['own_est_m'] - row['true_m']:+.2f}")
    if "own_flag" in row:
        words.append(f"own_flag={printable(row['own_flag'])}")
    if with_tag:
        words += [printable(f"{name}={row.get(name)}") for name in ("tag", *OF_TAG) if name in row]
    return " ".join(words)


def position_line(row: PositionRow, by_tag: bool = False, with_tag: bool = False) -> str:
    """A position that was found `by_tag` is printed among sessions, and is marked as one."""
    figures = [name for name in (*LENGTHS, *_VELOCITY) if name in row]
    words = [f"{name}={row.get(name):.{2 + by_tag}f}" for name in figures]
    rest = ("flag", "anchors") if by_tag else ("anchors", "flag")
    words += [f"{name}={row.get(name)}" for name in (*rest, *["tag"] * with_tag) if name in row]
    words += [f"{name}={row.get(name)}" for name in ("est_room", "room_confidence") if name in row]
    return printable(" ".join(["position" if by_tag else row["tag"], *words]))
