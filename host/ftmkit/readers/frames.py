"""A session's frames, as the table holds them."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import compress

from ftmtag.features import RTT_BITS
from ftmtag.kernels import mean_rssi_cdbm

from ..data.skips import Skips
from ..data.table import Session

STAMPS = ("t1", "t2", "t3", "t4")


def frame_columns(frames: Mapping[str, Sequence[int]], skips: Skips) -> Session:
    """The valid frames and their mean RSSI, from any of `rtt`, `rssi` and `t1` to `t4`.

    Raises OverflowError for a value that no chip gives.
    """
    rtts_ps, stamps = frames.get("rtt"), [frames[t] for t in STAMPS if t in frames]
    stamped_ps = []
    if len(stamps) == len(STAMPS):
        stamped_ps = [(t4 - t1) - (t3 - t2) for t1, t2, t3, t4 in zip(*stamps, strict=True)]
    if rtts_ps is None and stamped_ps:
        # The driver clips an RTT that is a little below zero.
        rtts_ps = [0 if -(2**RTT_BITS) < ps < 0 else ps for ps in stamped_ps]
    if not rtts_ps:
        rssis_dbm = array("b", frames.get("rssi", ()))
        return _rssi_columns(rssis_dbm, array("I", [0] * len(rssis_dbm)))
    valid = _valid(rtts_ps, stamped_ps, skips)
    if not any(valid):
        return {"status": "no_valid_msmt"}
    kept_ps = array("I", compress(rtts_ps, valid))
    row = _rssi_columns(array("b", compress(frames.get("rssi", ()), valid)), kept_ps)
    if stamps:
        t1, t2, t3, t4 = (array("Q", compress(each, valid)) for each in stamps)
        row |= {"frame_t1_ps": t1, "frame_t2_ps": t2, "frame_t3_ps": t3, "frame_t4_ps": t4}
    return {"frame_rtt_ps": kept_ps, **row}


def _valid(rtts_ps: Sequence[int], stamped_ps: Sequence[int], skips: Skips) -> list[bool]:
    """These lines have no checksum, but an RTT that lost a digit disagrees with its stamps."""
    valid = [rtt_ps >> RTT_BITS == 0 for rtt_ps in rtts_ps]
    agree = [rtt_ps == max(0, ps) for rtt_ps, ps in zip(rtts_ps, stamped_ps, strict=False)]
    telling = [*compress(compress(agree, valid), compress(rtts_ps, valid))]
    if 2 * sum(telling) <= len(telling):  # not every firmware prints the stamps that it uses
        return valid
    sound = [*map(min, valid, agree)]
    skips.frames += sum(valid) - sum(sound)
    return sound


def _rssi_columns(rssis_dbm: "array[int]", rtts_ps: "array[int]") -> Session:
    if not rssis_dbm:
        return {}
    mean_dbm = mean_rssi_cdbm(len(rssis_dbm), rssis_dbm, rtts_ps) / 100
    return {"rssi_dbm": mean_dbm, "frame_rssi_dbm": rssis_dbm}
