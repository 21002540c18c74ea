"""From features to `own_est`: time of flight, plus a model's bounded correction.

This is bytecode, in which a call, `max` or the truth of an instance costs 500 to 800 instructions.
"""

from . import features as f
from .model import Model
from .native import const, ptr32
from .session import Session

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
_FAR_CM = const(2000)
_FAR_PS = const(133_426)  # the longest edge whose built-in estimate is 20 m


def obstacle(values: ptr32, rssi_only: bool = False) -> str | None:
    """The flag that says why these features give no distance, if they give none."""
    count = values[f.FRAME_COUNT]
    if count >= _MIN_FRAMES:
        # The driver clips negative RTTs to 0, which cuts off the edge that is to be measured.
        if values[f.RTT_MIN_PS]:
            absurd = values[f.RSSI_CDBM] > _STRONG_CDBM and values[f.RTT_EDGE_PS] > _FAR_PS
            return TOO_CLOSE if absurd else None
    elif count != f.MISSING:
        return FEW_FRAMES
    elif values[f.DIST_EST_CM] > 0:
        absurd = values[f.RSSI_CDBM] > _STRONG_CDBM and values[f.DIST_EST_CM] > _FAR_CM
        return TOO_CLOSE if absurd else None
    elif values[f.DIST_EST_CM] == f.MISSING:
        return None if rssi_only else NO_RTT
    if f.MISSING < values[f.RSSI_CDBM] < _WEAK_CDBM:
        return None if rssi_only else NO_RTT
    return TOO_CLOSE


def builtin_mm(values: ptr32, use_frames: bool = True) -> int:
    """The estimate that needs no training: the frames' leading edge, or else the chip's answer."""
    edge_ps = values[f.RTT_EDGE_PS]
    if use_frames and edge_ps != f.MISSING:
        return edge_ps * 3 // 20 - edge_ps // 9637  # c / 2 = 0.149896 mm/ps
    chip_cm = values[f.DIST_EST_CM]
    return 10 * chip_cm if chip_cm > 0 else 0


class Estimator:
    """After `update`, `own_est_mm` is the distance or None, and `flag` a remark on it or None.

    Make it before Wi-Fi starts. Its kernels take the executable RAM that the model has left.
    """

    def __init__(self, model: Model | None = None, native: bool = True) -> None:
        self.model = model
        self.features = f.Features(native)
        self.own_est_mm: int | None = None
        self.flag: str | None = None
        self._pick = self.features.kernels.pick

    def update(self, session: Session) -> None:
        """Allocates nothing."""
        self.features.update(session)
        values, model = self.features.values, self.model
        flag = own_mm = None
        if session.status:  # it failed
            pass
        elif (
            model is not None
            and self._pick(values, model.indices, model.inputs)
            and (model.uses_frames or model.rssi_only or values[f.DIST_EST_CM] != f.MISSING)
        ):
            if not (flag := obstacle(values, model.rssi_only)):
                own_mm = model.predict_int(model.inputs)
                if own_mm < model.low_mm:
                    own_mm = model.low_mm
                elif own_mm > model.high_mm:
                    own_mm = model.high_mm
                if not model.rssi_only:
                    own_mm += builtin_mm(values, model.uses_frames)
                if own_mm < 0:
                    own_mm = 0
        elif not (flag := obstacle(values)):
            own_mm = builtin_mm(values)
            flag = None if model is None else FALLBACK
        self.own_est_mm, self.flag = own_mm, flag
