"""Validating an untrusted message as a session."""

from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from ..data.table import COLUMNS, NUMBER_COLUMNS, Session, succeeded
from ..ranging.sessions import RSSI_COLUMNS, RTT_COLUMNS
from .topics import MAX_NAME, tag_of

MAX_BYTES = 16_384  # a session with all its time stamps has 6 KB

_OBJECT = TypeAdapter(dict[str, Any])
_MEASURED = RTT_COLUMNS | RSSI_COLUMNS | {"own_est_m", "own_flag"}


def session_in(topic: str, payload: bytes) -> Session:
    """Only the table's columns are kept. A ValueError gives the reason, quoting no payload."""
    tag = tag_of(topic)
    if len(payload) > MAX_BYTES:
        raise ValueError("it is over 16 KB")
    try:
        fields = _OBJECT.validate_json(payload)
    except ValidationError:
        raise ValueError("it is not a JSON object") from None
    known = {n: _value(n, v) for n, v in fields.items() if n in COLUMNS and v not in (None, "")}
    row = cast(Session, known)
    if row.setdefault("tag", tag) != tag:
        raise ValueError("its tag is not the topic's")
    if "anchor" not in row:
        raise ValueError("it names no anchor")
    if succeeded(row) and not row.keys() & _MEASURED:
        raise ValueError("it has no measurement, such as dist_est_m")
    return row


def _value(name: str, value: object) -> object:
    try:
        return COLUMNS[name](_cell(name, value))
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None


def _cell(name: str, value: object) -> str:
    """A JSON value as a table's cell. With `repr`, no string passes for a number."""
    if name in NUMBER_COLUMNS:
        return repr(value)
    if name.startswith("frame_"):
        if not isinstance(value, list):
            raise ValueError("is not a list")
        return " ".join(map(repr, value))
    if type(value) not in (str, int, float) or len(text := str(value)) > MAX_NAME:
        raise ValueError(f"is not a text of up to {MAX_NAME} characters")
    return text
