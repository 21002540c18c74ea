"""Average current and battery life of a tag that sleeps between its sweeps."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from ftmtag import presets
from ftmtag.settings import with_defaults

from .boards import Board, Power
from .errors import UserError

BURSTS = {8: 1, 16: 2, 24: 4, 32: 8, 64: 8}  # into which the driver splits so many frames

_ASAP_S = 0.016
_BESIDE_PERIODS_S = 0.14  # 16 frames take 0.34 s in a real log
_LINE_S, _LINE_S_PER_FRAME = 0.02, 0.001  # the wait for the UART, on the test board
WAKE_S = 0.5  # a guess at the start of MicroPython, the frozen firmware and Wi-Fi
SCAN_S = 2.5


@dataclass(frozen=True)
class Tag:
    """A tag's duty cycle: what it does in each period. The active current flows throughout."""

    anchors: int
    session_s: float  # with its line
    wake_s: float = 0
    rescan_s: float = 0  # a sweep's share
    frames: int | None = None

    @classmethod
    def of(cls, chosen: dict[str, Any]) -> Self:
        """This firmware's, with these settings and four anchors."""
        presets.complete(settings := with_defaults(chosen), None)
        frames = settings["frames"]
        with_line_s = round(session_s(frames) + _LINE_S + frames * _LINE_S_PER_FRAME, 3)
        return cls(4, with_line_s, WAKE_S, SCAN_S / settings["rescan_sweeps"], frames)


@dataclass(frozen=True)
class Budget:
    awake_s: float
    average_ma: float
    days: float


def session_s(frames: int, burst_period_s: float = 0.2) -> float:
    periods = BURSTS[frames] - 1
    return periods * burst_period_s + _BESIDE_PERIODS_S if periods else _ASAP_S


def papers_tag(board: Board) -> Tag:
    """One anchor, and no time to wake up or to scan."""
    if not (board.power and board.power.session_s):
        raise UserError(f"The paper measured no {board.name}. Leave out `board` or `paper`.")
    return Tag(1, board.power.session_s)


def currents(board: Board, **measured: float) -> Power:
    """The board's currents, with the user's own in their place."""
    if measured.keys() == {"sleep_ma", "active_ma"}:
        return Power("your figures", **measured)
    if not board.power:
        raise UserError(
            f"There are no measured currents for {board.name}. "
            "Give your own with `sleep_ma` and `active_ma`."
        )
    source = board.power.source + ", with your figures" * bool(measured)
    return replace(board.power, source=source, **measured)


def caveats(paper: bool, wake_given: bool) -> list[str]:
    if paper:
        return ["This is the paper's tag. Leave out `paper` for ftmkit's firmware."]
    wake = "The wake-up is a guess, since nobody has measured it: time it, and give it as `wake`."
    rest = "No current of this firmware is measured. The battery's own losses are not included."
    return [wake] * (not wake_given) + [rest]


def budget(power: Power, tag: Tag, period_s: float, battery_mah: float) -> Budget:
    positive = {
        "period": period_s,
        "battery's capacity": battery_mah,
        "sleep current": power.sleep_ma,
        "active current": power.active_ma,
        "session's length": tag.session_s,
    }
    for name, value in positive.items():
        if not 0 < value < math.inf:
            raise UserError(f"The {name} must be a number above 0, not {value:g}.")
    if not tag.wake_s >= 0:
        raise UserError(f"The wake-up must take 0 s or more, not {tag.wake_s:g}.")
    awake_s = tag.wake_s + tag.anchors * tag.session_s + tag.rescan_s
    if awake_s > period_s:
        raise UserError(f"A sweep takes {awake_s:.3g} s, so the period cannot be {period_s:g} s.")
    average_ma = power.sleep_ma + (power.active_ma - power.sleep_ma) * awake_s / period_s
    return Budget(awake_s, average_ma, battery_mah / average_ma / 24)
