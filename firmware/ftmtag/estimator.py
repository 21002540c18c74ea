"""From features to `own_est`: time of flight, plus a model's bounded correction."""

from . import features as f
from .model import Model
from .native import const, ptr32
from .session import OK, Session

# What `own_flag` says. With any of the first three there is no estimate.
TOO_CLOSE = "too_close"
FEW_FRAMES = "few_frames"
NO_RTT = "no_rtt"
FALLBACK = "fallback"

_MIN_FRAMES = const(4)
# Boards within a few metres hear each other far better than this, so zeros here are a fault.
_WEAK_CDBM = const(-7500)
# 20 m cost a signal 66 dB, so one this strong is from close by. There the chip can read 27 m.
_STRONG_CDBM = const(-3000)
_FAR_MM = const(20_000)


def obstacle(values: ptr32, rssi_only: bool = False) -> str | None:
    """The flag that says why these features give no distance, if they give none."""
    no_rtt = None if rssi_only else NO_RTT
    if values[f.FRAME_COUNT] == f.MISSING:
        if values[f.DIST_EST_CM] == f.MISSING:
            return no_rtt
        clipped = values[f.DIST_EST_CM] <= 0
    elif values[f.FRAME_COUNT] < _MIN_FRAMES:
        return FEW_FRAMES
    else:
        # The driver clips negative RTTs to 0, which cuts off the edge that is to be measured.
        clipped = values[f.RTT_MIN_PS] == 0
    if not clipped:
        absurd = values[f.RSSI_CDBM] > _STRONG_CDBM and builtin_mm(values) > _FAR_MM
        return TOO_CLOSE if absurd else None
    return no_rtt if f.MISSING < values[f.RSSI_CDBM] < _WEAK_CDBM else TOO_CLOSE


def builtin_mm(values: ptr32, use_frames: bool = True) -> int:
    """The estimate that needs no training: the frames' leading edge, or else the chip's answer."""
    edge_ps = values[f.RTT_EDGE_PS]
    if use_frames and edge_ps != f.MISSING:
        return edge_ps * 3 // 20 - edge_ps // 9637  # c / 2 = 0.149896 mm/ps
    return 10 * max(0, values[f.DIST_EST_CM])


class Estimator:
    """After `update`, `own_est_mm` is the distance or None, and `flag` a remark on it or None."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model
        self.features = f.Features()
        self.own_est_mm: int | None = None
        self.flag: str | None = None

    def update(self, session: Session) -> None:
        """Allocates nothing."""
        self.features.update(session)
        values = self.features.values
        self.own_est_mm = self.flag = None
        if session.status != OK:
            return
        model = self.model if self.model and self.model.take(values) else None
        self.flag = obstacle(values, model.rssi_only if model else False)
        if self.flag:
            return
        if model:
            base_mm = 0 if model.rssi_only else builtin_mm(values, model.uses_frames)
            self.own_est_mm = max(0, base_mm + model.correction_mm())
        else:
            self.own_est_mm = builtin_mm(values)
            self.flag = FALLBACK if self.model else None
