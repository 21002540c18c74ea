"""From features to `own_est`: time of flight, plus a model's bounded correction.

This is bytecode, in which a call, `max` or the truth of an instance costs 500 to 800 instructions.
"""

from . import features as f
from .model_loading import INTERVALS
from .native import const, ptr32
from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .model_adapter import Model

# What `own_flag` says. With any of the first three there is no estimate.
TOO_CLOSE = "too_close"
FEW_FRAMES = "few_frames"
NO_RTT = "no_rtt"
FALLBACK = "fallback"
UNFAMILIAR = "unfamiliar"
NEW_SITE = "new_site"

_MIN_FRAMES = const(4)
# Boards within a few metres hear each other far better than this, so zeros here are a fault.
_WEAK_CDBM = const(-7500)
# 20 m cost a signal 66 dB, so one this strong is from close by. There the chip can read 27 m.
_STRONG_CDBM = const(-3000)
_FAR_CM = const(2000)
_FAR_PS = const(133_426)  # the longest edge whose built-in estimate is 20 m


def rejection(values: ptr32, rssi_only: bool = False) -> str | None:
    """The flag that says why these features give no distance, if they give none."""
    count = values[f.FRAME_COUNT]
    if count >= _MIN_FRAMES:
        # The driver clips negative RTTs to 0, which cuts off the edge that is to be measured.
        if values[f.RTT_MIN_PS]:
            implausible = values[f.RSSI_CDBM] > _STRONG_CDBM and values[f.RTT_EDGE_PS] > _FAR_PS
            return TOO_CLOSE if implausible else None
    elif count != f.MISSING:
        return FEW_FRAMES
    elif values[f.DIST_EST_CM] > 0:
        implausible = values[f.RSSI_CDBM] > _STRONG_CDBM and values[f.DIST_EST_CM] > _FAR_CM
        return TOO_CLOSE if implausible else None
    elif values[f.DIST_EST_CM] == f.MISSING:
        return None if rssi_only else NO_RTT
    if f.MISSING < values[f.RSSI_CDBM] < _WEAK_CDBM:
        return None if rssi_only else NO_RTT
    return TOO_CLOSE


def builtin_mm(values: ptr32, use_frames: bool = True, calibration: "Any" = None) -> int:
    """The estimate that needs no training: the frames' leading edge, or else the chip's answer."""
    own_mm = values[f.RTT_EDGE_PS]
    if use_frames and own_mm >= 0:  # else it is missing
        own_mm = own_mm * 3 // 20 - own_mm // 9637  # c / 2 = 0.149896 mm/ps
    else:
        own_mm = 10 * values[f.DIST_EST_CM] if values[f.DIST_EST_CM] > 0 else 0
    if calibration:
        own_mm += calibration[3] + ((own_mm >> 5) * calibration[4] >> 5)
    return own_mm


class Estimator:
    """After `update`, `own_est_mm` is the distance or None, and `flag` a remark on it or None.

    `low_mm` and `high_mm` bound its 90% prediction interval.
    Make it before Wi-Fi starts. Its kernels take the executable RAM that the model has left.
    """

    def __init__(self, model: "Model | None" = None, native: bool = True) -> None:
        self.model = model
        self.features = f.Features(native)
        self.own_est_mm: int | None = None
        self.low_mm: int | None = None
        self.high_mm: int | None = None
        self.flag: str | None = None
        self.is_time_of_flight = not (model and model.rssi_only)  # only then may it be filtered
        self.at_site = not (model and model.anchors)  # a model that records none holds anywhere
        self.site_macs: Sequence[str] = ()  # those last heard at the site
        self._gather, self._trust = self.features.kernels.gather, self.features.kernels.trust

    def check_site(self, macs: "Sequence[str]", answered: "Sequence[str]" = ()) -> None:
        """Set `at_site` from the anchors in reach: true if one is known to be at the model's site.

        The others are remembered as being there only once that one has `answered`.
        """
        if macs and self.model and (known := self.model.anchors):
            self.at_site = any(mac in known or mac in self.site_macs for mac in answered or macs)
            if answered:
                self.site_macs = macs if self.at_site else ()

    def update(self, session: Session, mac: str = "") -> None:
        """`mac` is the anchor's. Allocates nothing."""
        values, model, flag = self.features.update(session), self.model, None
        if session.status:  # it failed
            pass
        elif (
            model is not None
            and self._gather(values, model.indices, model.inputs)
            and (model.uses_frames or model.rssi_only or values[f.DIST_EST_CM] != f.MISSING)
        ):
            if not (flag := rejection(values, model.rssi_only)):
                return self.correct(model.predict_int(model.inputs), values, mac)
        elif not (flag := rejection(values)):
            return self._built_in(values, mac)
        self.own_est_mm = self.low_mm = self.high_mm = None
        self.flag = flag

    def correct(self, own_mm: int, values: ptr32, anchor: "Any") -> None:
        """Make the estimate from `own_mm`, the model's raw output.

        One more variable would put each call's frame on the heap. So `each` is reused,
        and `anchor` is first a MAC and then its calibration.
        """
        model: Any = self.model
        if not (self.at_site or model.transfer) and builtin_mm(values):
            self._built_in(values, anchor)
            self.flag = NEW_SITE
            return None
        each = model.bounds_mm
        if own_mm < each[0]:
            own_mm = each[0]
        elif own_mm > each[1]:
            own_mm = each[1]
        if each := model.shrinkage_mm:  # only in a model of version 3, which records no site
            own_mm = own_mm - each if own_mm > each else own_mm + each if own_mm < -each else 0
        each = 0 if model.direct else builtin_mm(values, model.uses_frames)
        own_mm += each
        if anchor := model.calibration.get(anchor, model.defaults[self.at_site]):
            own_mm += ((own_mm if own_mm < anchor[2] else anchor[2]) >> 5) * anchor[1] >> 5
            own_mm += anchor[0]

        each >>= 8
        each = self._trust(model.ood_bounds, values, each)
        if not self.at_site:
            self.flag = NEW_SITE
            each = each * model.transfer >> 5
        elif each == f.FULL_TRUST:
            self.flag = None
            return self._set_estimate(own_mm, (anchor and anchor[5]) or model.interval)
        else:
            self.flag = UNFAMILIAR
        if not model.rssi_only:  # which may have no built-in estimate to fall back on
            own_mm += (builtin_mm(values, True, anchor) - own_mm) * (f.FULL_TRUST - each) >> 5
        self._set_estimate(own_mm, (anchor and anchor[5]) or model.wide_interval)

    def _built_in(self, values: ptr32, mac: str) -> None:
        self.flag, intervals, calibration = None, INTERVALS, None
        if self.model is not None:
            self.flag, intervals = FALLBACK, self.model.builtin_intervals
            calibration = self.model.calibration.get(mac, self.model.defaults[self.at_site])
        interval = (calibration and calibration[5]) or intervals[values[f.RTT_EDGE_PS] != f.MISSING]
        self._set_estimate(builtin_mm(values, True, calibration), interval)

    def _set_estimate(self, own_mm: int, interval: "Sequence[int]") -> None:
        self.own_est_mm = own_mm = own_mm if own_mm > 0 else 0
        below_mm, below, above_mm, above = interval
        self.high_mm = own_mm + above_mm + ((own_mm >> 6) * above >> 4)
        own_mm -= below_mm + ((own_mm >> 6) * below >> 4)
        self.low_mm = own_mm if own_mm > 0 else 0
