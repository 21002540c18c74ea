from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVR

from ftmkit.csi import svr
from ftmkit.csi.angles import sighting_of
from ftmkit.csi.chain import Chain, fit_chain
from ftmkit.csi.fit import candidates, fit, trainer_of
from ftmkit.csi.places import folds_of, gap_m
from ftmkit.csi.references import Survey
from ftmkit.csi.simulation import Hardware, channel
from ftmkit.csi.site import Site
from ftmkit.errors import UserError
from support import ROOT
from support.channels import line

ACROSS_M = line(4)[:, [1, 0, 2]]
ANTENNAS_M = np.vstack([line(4), np.add(ACROSS_M, [-3, 3, 0]), np.add(ACROSS_M, [3, 3, 0])])
GRID_M = np.array([(x, y, 0) for x in np.linspace(-1, 1, 5) for y in np.linspace(2, 4, 5)])
OTHERS_M = np.array([(-0.8, 2.3, 0), (0.2, 3.1, 0), (0.7, 3.8, 0)])
RECEIVER = Hardware(40, 1, cable_ns=1, delay_ns=30)


def heard(places_m, antennas_m=ANTENNAS_M):
    return RECEIVER.measured([channel(antennas_m, at, reflection=0) for at in places_m])


def seen(places_m, antennas_m=ANTENNAS_M, reflection=0):
    return [sighting_of(channel(antennas_m, at, reflection), None) for at in places_m]


@pytest.fixture(scope="module")
def survey():
    return seen(GRID_M)


@pytest.fixture(scope="module")
def fitted():
    return fit(Survey(heard(GRID_M), GRID_M), inputs="angle")


@pytest.mark.parametrize(
    ("method", "inputs", "within_m"),
    [
        ("svr", ("amplitude",), 0.1),
        ("svr", ("amplitude", "angle", "delay"), 0.04),
        ("triangulation", ("angle",), 0.002),
        ("trilateration", ("amplitude",), 0.002),
        ("trilateration", ("delay",), 0.002),
    ],
)
def test_each_method_finds_other_places(survey, method, inputs, within_m):
    model = trainer_of(survey, GRID_M, method, inputs)(survey, GRID_M)
    assert model.locate(seen(OTHERS_M)) == pytest.approx(OTHERS_M[:, :2], abs=within_m)


def test_the_stored_svr_is_scikit_learns(survey):
    model = svr.fit_svr(survey, GRID_M, ["delay"], {"c": 10, "gamma": 0.5, "epsilon": 0.01})
    known, new = (np.array([e.direct[:, 3] for e in each]) for each in (survey, seen(OTHERS_M)))
    peer = SVR(C=10, gamma=0.5 / known.var(axis=0).sum(), epsilon=0.01).fit(known, GRID_M[:, 0])
    assert model.locate(seen(OTHERS_M))[:, 0] == pytest.approx(peer.predict(new), abs=2e-3)


def test_the_chain_learns_angles_and_places():
    chain = fit_chain(seen(GRID_M, line(6), 0.1), GRID_M, seed=0, channels=1500)
    chain, new = Chain.model_validate_json(chain.model_dump_json()), seen(OTHERS_M, line(6), 0.1)
    assert chain.angles_rad(new)[:, 0] == pytest.approx(np.arctan2(*OTHERS_M.T[:2]), abs=0.04)
    assert np.linalg.norm(chain.locate(new) - OTHERS_M[:, :2], axis=1).mean() < 0.5


def test_ctrl_c_stops_the_chain(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPRegressor._backprop", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit_chain(seen(GRID_M, line(3)), GRID_M, seed=0, channels=100)


def test_a_method_that_cannot_work_on_an_array_says_so(survey):
    with pytest.raises(UserError, match="one line"):
        fit_chain(survey, GRID_M, 0)
    with pytest.raises(UserError, match="One antenna"):
        fit(Survey(heard(GRID_M, line(1)), GRID_M))
    with pytest.raises(UserError, match="fixes no place"):
        trainer_of(small := seen(GRID_M, line(3)), GRID_M, "triangulation", ("angle",))(
            small, GRID_M
        )


def test_a_site_is_stored_and_flags_what_its_survey_did_not_see(fitted, tmp_path):
    fitted.site.save(path := tmp_path / "site.json")
    site = Site.load(path)
    assert site == fitted.site
    *inside, outside = heard([*OTHERS_M, np.array([-2.2, 7, 0])])
    restarted = replace(inside[0], csi=inside[0].csi * (-1) ** np.arange(12)[:, None])
    louder = replace(inside[0], csi=inside[0].csi * 10)
    places = site.locate(
        [sighting_of(e, site.calibration) for e in (*inside, outside, restarted, louder)]
    )
    assert np.array(places)[:3, :2] == pytest.approx(OTHERS_M[:, :2], abs=0.04)
    assert [each.unfamiliar for each in places] == [False] * 3 + [True] * 3


def test_the_best_subset_is_kept_with_its_own_uncertainty():
    noisy = Hardware(40, 1, packet_gain_db=2).measured([channel(ANTENNAS_M, p, 0) for p in GRID_M])
    site, found = fit(Survey(noisy, GRID_M), "trilateration")
    assert (site.method, site.model.input) == ("trilateration on delay", "delay")
    assert found["trilateration on amplitude"].errors_m.mean() > 3 * site.uncertainty_m
    assert site.uncertainty_m == np.quantile(found[site.method].errors_m, 0.9) > 0


def test_the_search_improves_on_its_start(survey):
    start = {"c": 10, "gamma": 0.5, "epsilon": 5e-3}
    searched = svr.tune(survey, GRID_M, ["delay"], seed=0)
    start_m, searched_m = (
        abs(svr.fit_svr(survey, GRID_M, ["delay"], each).locate(seen(OTHERS_M)) - OTHERS_M[:, :2])
        for each in (start, searched)
    )
    assert searched_m.mean() < 0.8 * start_m.mean()


def test_grating_lobes_mislead_neither_the_calibration_nor_triangulation():
    antennas_m = np.vstack([line(4, 2), np.add(line(4, 2), [2.5, 0, 0])])
    site, found = fit(Survey(heard(GRID_M, antennas_m), GRID_M), "triangulation")
    assert found[site.method].errors_m.max() < 0.05


def test_a_site_of_version_1_answers_as_it_did():
    site = Site.load(ROOT / "tests/stored/csi-site-v1.json")
    places = site.locate([sighting_of(each, site.calibration) for each in heard(OTHERS_M)])
    assert np.array(places)[:, :2] == pytest.approx(OTHERS_M[:, :2], abs=0.04)


def test_held_out_places_are_not_seen(fitted):
    """The grid's corners lie outside what is left, so they cannot be as good as those learnt."""
    [held_out] = fitted.held_out.values()
    site = fitted.site
    learnt = site.locate([sighting_of(each, site.calibration) for each in heard(GRID_M)])
    assert held_out.errors_m.max() > 2 * abs(np.array(learnt)[:, :2] - GRID_M[:, :2]).max()


def test_the_captures_of_one_place_share_a_fold():
    jitter_m = np.random.default_rng(0).uniform(-0.005, 0.005, (3, *GRID_M.shape))
    folds = np.argmax(folds_of(np.vstack(GRID_M + jitter_m), 0), axis=0).reshape(3, -1)
    assert (folds == folds[0]).all()
    assert gap_m(np.vstack(GRID_M + jitter_m)) == pytest.approx(0.5, abs=0.01)
    assert np.bincount(folds[0]).tolist() == [5] * 5
    with pytest.raises(UserError, match="has 1 place"):
        folds_of(GRID_M[:1], 0)


def test_inputs_are_named_in_any_order():
    assert len(candidates("svr", None)) == 7
    assert candidates("svr", "delay, angle") == [("angle", "delay")]
    with pytest.raises(UserError, match="amplitude or delay"):
        candidates("trilateration", "angle")
