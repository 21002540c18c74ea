"""Telling a scan from beyond the survey. tests/firmware/test_position.py has the tag's side."""

import numpy as np
import pytest

from ftmkit.positioning.reference_training import fit_references
from ftmkit.positioning.references import References
from ftmkit.positioning.survey import Channel, survey_of
from support.sites import ROOM, grid, scans_at
from tag_position import ring, simulated

CHANNELS = [Channel("a", "range_m"), Channel("a", "rssi_dbm")]
# At 2 m and -50 dBm in the survey, and at 3 m and -54 dBm outside it.
PAIR = References(
    lows=[2000, -5400],
    steps=[100, 100],
    fingerprints=[[0, 4], [10, 0]],
    beyond_cm=[0, 300],
    tolerance_cm=20,
    most_novelty=100,
    most_beyond_cm=200,
)


@pytest.mark.parametrize(
    ("scan", "novelty", "steps", "beyond_cm", "is_unfamiliar"),
    [
        ((2, -50), 0, 0, 0, False),
        ((2.5, -52), (25 + 4) // 2, 3, 150 - 20, False),
        ((3, -54), (100 + 16) // 2, 7, 300 * 32 // 33 - 20, True),
        ((np.nan, -50), 0, 0, 150 - 20, False),
        ((2, -10), 16**2 // 2, 20, 0, True),
    ],
    ids=["inner", "midway", "outer", "no range", "outlier"],
)
def test_scores(scan, novelty, steps, beyond_cm, is_unfamiliar):
    scores = PAIR.scores(np.array([scan]), CHANNELS)
    assert np.ravel(scores).tolist() == [novelty, steps, beyond_cm]
    assert scores.margins_m == pytest.approx([2 * beyond_cm / 100])
    assert PAIR.are_unfamiliar(scores, np.array([False])).tolist() == [is_unfamiliar]


def test_an_ambiguous_scan_is_unfamiliar_only_if_it_matches_no_inner_reference():
    scores = PAIR.scores(np.array([(3, -54), (2, -10)]), CHANNELS)
    assert PAIR.are_unfamiliar(scores, np.array([True, True])).tolist() == [False, True]


def test_references_need_one_in_the_survey():
    with pytest.raises(ValueError, match="none in the survey"):
        PAIR.model_copy(update={"beyond_cm": [1, 300]}).check(CHANNELS, 2)


def test_the_margin_grows_with_the_distance_from_the_survey():
    half = survey_of(scans_at([at for at in grid(1) if at[0] < 6], noise_m=0.3), ROOM)
    references, _ = fit_references(half, for_tag=True)
    walk = survey_of(scans_at([(x_m, 4.5) for x_m in (1, 3, 7.5, 9)]), ROOM)
    scores = references.scores(walk.values, walk.channels)
    assert scores.margins_m[:2].tolist() == [0, 0]
    assert (scores.margins_m[2:] > [2, 3.5]).all()
    assert references.are_unfamiliar(scores, np.zeros(4, bool)).tolist() == [0, 0, 1, 1]


def test_the_largest_table_for_a_tag_takes_2_kb():
    references, _ = fit_references(survey_of(simulated(ring(16), 100), ring(16)), for_tag=True)
    assert np.size(references.fingerprints) == 2048
