"""The set-up that a model belongs to: chip, bandwidth and frames in a session."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from ftmtag import lines, presets

from ..data.messages import Hello
from ..data.table import Session
from ..errors import log

Key = Literal["chip", "bandwidth_mhz", "frames_requested"]
# The values that occur, of each column that has any.
SetUp = dict[Key, Annotated[list[Annotated[str, Field(max_length=24)]], Field(max_length=4)]]

_PHRASES: dict[Key, str] = {
    "chip": "the chip {}",
    "bandwidth_mhz": "{} MHz",
    "frames_requested": "{} frames",
}
_TELLING_SESSIONS = 10
_REMEDY = "Its bias may differ: `ftmkit calibrate` adapts it, or train again."


def of_rows(rows: Sequence[Session]) -> SetUp:
    found = {key: {row[key] for row in rows if key in row} for key in _PHRASES}
    # Where a log does not say how many frames were asked for, its longest session shows it.
    counts = [len(r["frame_rtt_ps"]) for r in rows if "frame_rtt_ps" in r]
    if not found["frames_requested"] and len(counts) >= _TELLING_SESSIONS:
        found["frames_requested"] = {min(n for n in presets.SWEEP_S if n >= max(counts))}
    return {key: sorted({*map(_spelled, values)})[:4] for key, values in found.items() if values}


def described(set_up: SetUp) -> str:
    return ", ".join(_phrase(key, values, "and") for key, values in set_up.items())


def mixture(set_up: SetUp) -> str | None:
    if not (mixed := [_phrase(key, values, "and") for key, values in set_up.items() if values[1:]]):
        return None
    return (
        f"The data mix set-ups: {'; '.join(mixed)}. Each has a bias of its own, which a model "
        "cannot tell apart. Make one for each."
    )


def warn_of_mixture(set_up: SetUp) -> None:
    if text := mixture(set_up):
        log.warning("%s", text)


def mismatch(model: SetUp, here: SetUp, remedy: str = _REMEDY) -> str | None:
    differing = [key for key in model if not {*here.get(key, ())} <= {*model[key]}]
    if not differing:
        return None
    made, used = (", ".join(_phrase(k, each[k], "or") for k in differing) for each in (model, here))
    return f"The model was made with {made}, and is used with {used}. {remedy}"


def joined(one: SetUp, other: SetUp) -> SetUp:
    return {key: sorted({*one.get(key, ()), *other.get(key, ())})[:4] for key in one | other}


def word(set_up: SetUp) -> str:
    """As a field of the board's greeting, such as ESP32-S2/20+40/64."""
    return "/".join("+".join(map(_plain, set_up.get(key, ()))) for key in _PHRASES)


def of_model_on(hello: Hello) -> SetUp:
    """That of the model on a board, from its greeting."""
    parts = zip(_PHRASES, hello.get("trained_on", "").split("/"), strict=False)
    return {key: part.split("+") for key, part in parts if part}


def _spelled(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return _plain(lines.chip_name(value) if value.upper().startswith("ESP32") else value)[:24]


def _plain(text: str) -> str:
    return lines.word(text.replace("/", " ").replace("+", " "))


def _phrase(key: Key, values: list[str], joint: str) -> str:
    return _PHRASES[key].format(f" {joint} ".join(values))
