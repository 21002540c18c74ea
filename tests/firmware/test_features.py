import random
from array import array

import numpy as np
import pytest
from hypothesis import given

from ftmkit.ranging.sessions import session_of
from ftmtag import features, kernels
from ftmtag.features import MISSING, NAMES, Features
from support import UINT32_MAX, row_of
from support.strategies import extreme_rows


def features_of(row):
    extractor = Features()
    extractor.update(session_of(row))
    return dict(zip(NAMES, extractor.values, strict=True))


def test_names_and_indices_agree():
    assert [getattr(features, name.upper()) for name in NAMES] == list(range(len(NAMES)))


def test_a_session_worked_out_on_paper():
    rtt_ps = [40_000, 30_000, 34_000, 32_000, 50_000, 36_000, 38_000, 60_000]
    row = row_of(rtt_ps, [-60] * 7 + [-61], rtt_raw_ns=40, dist_est_m=6.0)
    assert features_of(row) == {
        "rtt_raw_ns": 40,
        "dist_est_cm": 600,
        "rssi_cdbm": -6012,
        "rssi_range": pytest.approx(3184, rel=0.005),
        "frame_count": 8,
        "rtt_min_ps": 30_000,
        "rtt_p10_ps": 30_000,
        "rtt_p25_ps": 32_000,
        "rtt_p50_ps": 36_000,
        "rtt_spread_ps": 8_000,
        "rtt_edge_ps": 30_000 - 3 * 1500,
    }


@given(extreme_rows())
def test_statistics_are_those_of_the_valid_frames(row):
    rtt_ps = np.array(row["frame_rtt_ps"], dtype=np.int64)
    valid = rtt_ps < 2**24
    found = features_of(row)
    if not valid.any():
        assert found["rtt_edge_ps"] == found["rssi_cdbm"] == MISSING
        return
    p25, p50, p75 = np.percentile(rtt_ps[valid], [25, 50, 75], method="lower")
    assert found["frame_count"] == valid.sum()
    assert [found[f"rtt_{name}_ps"] for name in ("p25", "p50", "spread")] == [p25, p50, p75 - p25]
    assert 0 <= found["rtt_edge_ps"] <= found["rtt_min_ps"] <= found["rtt_p10_ps"] <= p25
    assert abs(found["rssi_cdbm"] - 100 * np.array(row["frame_rssi_dbm"])[valid].mean()) < 0.501


@pytest.mark.parametrize("count", range(1, 65))
def test_the_frames_are_ranked_whatever_their_number_and_order(count):
    rng, tree, losers = random.Random(count), array("i", bytes(512)), array("i", bytes(256))
    for choices in (range(2**24), [0, 0, 5], [2**24 - 1], [2**24 - 1, UINT32_MAX, 7]):
        frames = rng.choices(choices, k=count)
        rising, valid = sorted(frames), sorted(each for each in frames if each < 2**24)
        wanted = valid[: 3 * (len(valid) - 1) // 4 + 1]
        for order in (frames, rising, rising[::-1], rising[::2] + rising[1::2][::-1]):
            assert kernels.rank(count, 0, array("I", order), tree, losers) == len(valid)
            assert tree[: len(wanted)].tolist() == wanted


def test_rssi_range_follows_its_formula():
    for rssi_dbm in np.arange(-128, -10, 0.37):
        found = features_of({"rssi_dbm": rssi_dbm})["rssi_range"]
        assert found == pytest.approx(100 * 10 ** (-rssi_dbm / 40), rel=0.01)


def test_invalid_frames_change_nothing():
    clean = row_of([50_000, 52_000, 51_000, 53_000], dist_est_m=7.5)
    dirty = row_of([50_000, UINT32_MAX, 52_000, 51_000, 53_000], [-55, 0, -55, -55, -55])
    assert features_of(dirty | {"dist_est_m": 7.5}) == features_of(clean)


def test_nothing_stays_over_from_the_last_session():
    extractor = Features()
    extractor.update(session_of(row_of([50_000] * 64)))
    extractor.update(session_of({}))
    assert set(extractor.values) == {MISSING}
