"""What a board sends beside its sessions: positions, greetings, notes and what it relays."""

from typing import Literal, TypedDict, cast

from .table import COLUMNS, Session


class PositionRow(TypedDict, total=False):
    """A position, from a tag or from the host. The columns stand in the order of POSITIONS.csv."""

    scan: int | str
    time_s: float
    est_x_m: float
    est_y_m: float
    est_z_m: float
    uncertainty_m: float
    flag: str
    anchors: int
    est_room: str
    room_confidence: float
    run: str
    tag: str
    x_m: float
    y_m: float
    z_m: float
    room: str
    error_m: float
    period_s: float
    battery_v: float
    delay_s: float
    est_vx_m_s: float
    est_vy_m_s: float
    var_x_m2: float
    var_y_m2: float
    cov_xy_m2: float


class Hello(TypedDict, total=False):
    """A board's greeting. A field that the host only passes on need not be listed."""

    protocol: str
    version: str
    board: str
    chip: str
    micropython: str
    mpy: str
    role: str
    boot: str
    restart: str
    radio: str
    image: str
    features: str
    model: str
    trained_on: str
    site: str
    tag: str
    name: str
    preset: str
    frames_requested: int
    burst_period_ms: str
    period_s: str
    battery: str
    uplink: str
    mac: str
    channel: int
    motion: str
    window_s: str
    settings_error: str
    model_error: str
    site_error: str
    responder_error: str


class Note(TypedDict, total=False):
    """An event on a board. `text` says which, and decides the other fields."""

    text: str
    time_s: float
    anchor: str
    name: str
    reason: str
    unflagged: str
    filtered: str
    such_as: str
    sessions: str
    good: str
    trouble: str


class LinkState(TypedDict, total=False):
    """A board's route, if it is no gateway, and its counts since its start."""

    parent: str
    rssi_dbm: float
    dropped: str
    invalid: str
    replayed: str
    heard: str  # a relay's neighbours, each as MAC/SECONDS_AGO
    strangers: str  # the same for senders that failed the key


class RadioLine(TypedDict):
    """What a gateway has received, in Base64, and its own stamp at that line."""

    stamp: str
    data: str


# A line's kind and its fields. "other" is a session in another firmware's format.
Message = (
    tuple[Literal["ftm", "other"], Session]
    | tuple[Literal["hello"], Hello]
    | tuple[Literal["note"], Note]
    | tuple[Literal["position"], PositionRow]
    | tuple[Literal["link"], LinkState]
    | tuple[Literal["radio"], RadioLine]
)


def columns_in(hello: Hello) -> Session:
    """The fields of a greeting that hold for each of the board's sessions, such as `chip`."""
    values = {name: COLUMNS[name](str(value)) for name, value in hello.items() if name in COLUMNS}
    return cast(Session, {name: value for name, value in values.items() if value})
