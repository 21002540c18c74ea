"""The whole estimate without the radio, for the package that `ftmkit compile` writes."""

from binascii import hexlify
from collections import namedtuple

from .estimator import Estimator
from .model_adapter import Model
from .range_filter import MAX_WINDOW_S, TIME_MASK, WINDOW_S, RangeFilter, new_history
from .session import MAX_FRAMES, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .native import ptr32

MAX_ANCHORS = 32  # one more restarts the filters of all

Estimate = namedtuple(
    "Estimate",
    (
        "own_est_m",
        "own_low_m",
        "own_high_m",
        "own_filtered_m",
        "own_filtered_low_m",
        "own_filtered_high_m",
        "own_flag",
    ),
)


class OwnEst:
    """`model` is the module from `ftmkit compile`. `window_s` is the range filter's, or 0."""

    def __init__(self, model: "Any", window_s: float = WINDOW_S) -> None:
        if not 0 <= window_s <= MAX_WINDOW_S:
            raise ValueError("window_s is from 0 to %d" % MAX_WINDOW_S)
        self._estimator = Estimator(_adapted(model))
        self._filter = RangeFilter(self._estimator.features.kernels, window_s)
        self._histories: dict[str, ptr32] = {}
        self._session = Session()

    def update(
        self,
        mac: str | bytes,
        time_ms: int,
        rtt_raw_ns: int | None = None,
        dist_est_cm: int | None = None,
        rtt_ps: "Sequence[int]" = (),
        rssi_dbm: "Sequence[int] | float" = (),
        status: int = 0,
    ) -> Estimate:
        """A session's distance. The lengths are None if it gives none.

        `mac` is the anchor's, as 6 bytes or as text. `time_ms` is from any clock that counts up.
        The rest are from the driver's report: `rtt_ps` and `rssi_dbm` have an item for each frame,
        though `rssi_dbm` may be one number. `status` is 0 unless the session failed.
        """
        mac, estimator, session = _spelled(mac), self._estimator, self._session
        session.status, session.rtt_raw_ns, session.dist_est_cm = status, rtt_raw_ns, dist_est_cm
        _set_frames(session, rtt_ps, rssi_dbm)
        if not (status or estimator.at_site):
            estimator.check_site([mac], [mac])
        estimator.update(session, mac)
        if estimator.own_est_mm is None:
            return Estimate(None, None, None, None, None, None, estimator.flag)
        if mac not in self._histories and estimator.is_time_of_flight:
            if len(self._histories) == MAX_ANCHORS:
                self._histories.clear()
            self._histories[mac] = new_history()
        self._filter.update(self._histories.get(mac), int(time_ms) & TIME_MASK, estimator)
        lengths_mm: list[Any] = [estimator.own_est_mm, estimator.low_mm, estimator.high_mm]
        lengths_mm.extend(self._filter.result_mm[:3])
        return Estimate(*([mm / 1000 for mm in lengths_mm] + [estimator.flag]))

    def scanned(self, macs: "Sequence[str | bytes]") -> None:
        """Take the responders of a scan of all channels, to notice that the tag left the site."""
        spelled = [_spelled(mac) for mac in macs[:MAX_ANCHORS]]
        self._estimator.check_site(spelled, spelled)


def _adapted(module: "Any") -> Model:
    if hasattr(module, "predict_int"):
        return Model(module.INPUTS, module.META, module.predict_int)
    meta = dict(module.META)
    meta["checks"] = ()  # they are the integer form's, and m2cgen's module computes in floats
    return Model(module.INPUTS, meta, lambda inputs: round(1000 * module.predict(*inputs)))


def _spelled(mac: str | bytes) -> str:
    digits = (
        mac.replace(":", "").replace("-", "") if isinstance(mac, str) else hexlify(mac).decode()
    )
    if len(digits) != 12:
        raise ValueError("a MAC has 6 bytes")
    return ":".join([digits[at : at + 2] for at in range(0, 12, 2)]).lower()


def _set_frames(
    session: Session, rtt_ps: "Sequence[int]", rssi_dbm: "Sequence[int] | float"
) -> None:
    session.rtt_count, session.mean_rssi_cdbm = min(len(rtt_ps), MAX_FRAMES), None
    if isinstance(rssi_dbm, (int, float)):
        session.mean_rssi_cdbm, rssi_dbm = round(100 * rssi_dbm), ()
    elif len(rssi_dbm) not in (0, len(rtt_ps)):
        raise ValueError("rssi_dbm needs an item for each of rtt_ps")
    session.rssi_count = min(len(rssi_dbm), MAX_FRAMES)
    for at in range(session.rtt_count):
        session.rtt_ps[at] = rtt_ps[at]
    for at in range(session.rssi_count):
        session.rssi_dbm[at] = rssi_dbm[at]
