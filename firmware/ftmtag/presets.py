"""The presets, and the settings that they imply. docs/measurements.md has their figures."""

from .range_filter import WINDOW_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Settings

# The frames that the driver can be asked for, and the seconds of a sweep over four anchors.
SWEEP_S = {8: 0.25, 16: 1.5, 24: 3, 32: 6, 64: 6}
# How a tag moves, and the range filter's window. Above 3 m/s, the filter lags by up to a window.
MOTIONS = {"still": 30, "walking": WINDOW_S, "driving": 0.5}
# Frames, and the motion.
PRESETS = {"precise": (64, "still"), "moving": (16, "walking"), "fast": (8, "walking")}
DEFAULT = "moving"


def frames_of(given: int | None, trained_on: str | None, preset: str) -> int:
    """A model's bias belongs to its frames, so they come before the preset's."""
    if given is not None:
        return given
    usual, spelled = PRESETS[preset][0], (trained_on or "").split("/")[-1].split("+")
    of_model = sorted([count for count in SWEEP_S if str(count) in spelled])
    return of_model[0] if of_model and usual not in of_model else usual


def motion_of(given: str | None, preset: str) -> str:
    return PRESETS[preset][1] if given is None else given


def window_of(given: float | None, motion: str) -> float:
    return MOTIONS[motion] if given is None else given


def complete(settings: "Settings", trained_on: str | None) -> None:
    """Fill in what was not set. Rescans and backoff are counted in sweeps, but meant in time."""
    preset = settings["preset"]
    settings["frames"] = frames = frames_of(settings["frames"], trained_on, preset)
    settings["motion"] = motion = motion_of(settings["motion"], preset)
    settings["window_s"] = window_of(settings["window_s"], motion)
    sweep_s = max(SWEEP_S[frames], settings["period_s"])
    settings["max_backoff"] = max(7, int(45 / sweep_s))
    if settings["rescan_sweeps"] is None:
        settings["rescan_sweeps"] = max(30, int(180 / sweep_s))
