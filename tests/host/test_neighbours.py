"""What `neighbours` makes of an anchor that was not heard."""

import numpy as np
import pytest

from ftmkit.positioning.neighbours import Neighbours, imputed
from ftmkit.positioning.survey import Channel, Survey
from positioning import sparse_site, surveyed, textbook_error_m


def corridor(*columns, kind="rssi_dbm"):
    """A place at every metre, and a column of readings for each anchor."""
    channels = [Channel(f"n{i}", kind) for i in range(len(columns))]
    positions = np.array([(x_m, 0.0) for x_m in range(len(columns[0]))])
    return Survey(channels, {}, np.array(columns, dtype=float).T, positions)


def test_a_failed_session_gets_the_mean_of_the_places_nearby():
    assert imputed(corridor([-50, -52, -54, None, -58, -60, -62]))[3, 0] == pytest.approx(-56)


@pytest.mark.parametrize(
    ("kind", "heard", "faint"), [("rssi_dbm", [-70, -80], -90), ("range_m", [5, 9], 11)]
)
def test_an_anchor_out_of_reach_is_fainter_than_any_reading(kind, heard, faint):
    values = imputed(corridor(heard + [None] * 10, kind=kind))[:, 0]
    assert values[[0, 1, -1]].tolist() == [*heard, faint]


def test_the_chance_of_hearing_follows_the_reach_and_not_a_chance_failure():
    fading, failing = [-70] * 10 + [None] * 10, [-60] * 10 + [None] + [-60] * 9
    chances = np.array(Neighbours.fit(corridor(fading, failing)).chances)
    assert chances[[0, 9, 10, 19], 0].tolist() == [0.95, 0.56, 0.44, 0.05]
    assert set(chances[:, 1]) == {0.95}


def test_a_place_that_shares_no_anchor_with_a_scan_loses_to_a_poor_match():
    survey = corridor([-60] * 9 + [-90] + [None] * 30, [None] * 10 + [-60] * 30)
    found = Neighbours.fit(survey, 3).predict(np.array([[-73, np.nan]]), survey.channels)
    assert found.positions[0, 0] < 12


def test_on_a_large_site_it_is_as_good_as_the_textbook_method():
    train, test = sparse_site(1, 150), sparse_site(2, 300)
    figures = surveyed([(train, test)], {}, "neighbours").figures()
    assert figures["mean_m"] <= textbook_error_m(train, test)
    assert figures["coverage"] >= 0.85
