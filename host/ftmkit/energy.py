"""Average current and battery life of a tag that sleeps between its sweeps."""

import math
from dataclasses import dataclass, replace

from .boards import Board, Power
from .errors import UserError


@dataclass(frozen=True)
class Budget:
    awake_s: float
    average_ma: float
    days: float


def figures(board: Board, **measured: float | None) -> Power:
    """The board's figures, with the user's own in their place."""
    given = {name: value for name, value in measured.items() if value is not None}
    if len(given) == len(measured):
        return Power("your figures", **given)
    if not board.power:
        raise UserError(
            f"There are no measured currents for {board.name}. "
            "Give your own with --sleep-ma, --active-ma and --session."
        )
    source = board.power.source + ", with your figures" * bool(given)
    return replace(board.power, source=source, **given)


def caveats(wake_given: bool, session_given: bool) -> list[str]:
    wake = (
        "Each wake-up also starts MicroPython and Wi-Fi. That cost is not measured and not "
        "included, so expect a shorter life: time it, and give it as --wake."
    )
    session = "Logs with ftmkit's default burst period show sessions of 1.5 s: try --session 1.5."
    rest = "Rescans, and the battery's own losses, are not included."
    return [wake] * (not wake_given) + [session] * (not session_given) + [rest]


def budget(
    power: Power, period_s: float, battery_mah: float, anchors: int = 1, wake_s: float = 0
) -> Budget:
    """The active current flows for `wake_s`, and for one session with each anchor."""
    positive = {
        "period": period_s,
        "battery's capacity": battery_mah,
        "sleep current": power.sleep_ma,
        "active current": power.active_ma,
        "session's length": power.session_s,
    }
    for name, value in positive.items():
        if not 0 < value < math.inf:
            raise UserError(f"The {name} must be a number above 0, not {value:g}.")
    if not wake_s >= 0:
        raise UserError(f"The wake-up must take 0 s or more, not {wake_s:g}.")
    awake_s = wake_s + anchors * power.session_s
    if awake_s > period_s:
        raise UserError(f"A sweep takes {awake_s:g} s, so the period cannot be {period_s:g} s.")
    average_ma = power.sleep_ma + (power.active_ma - power.sleep_ma) * awake_s / period_s
    return Budget(awake_s, average_ma, battery_mah / average_ma / 24)
