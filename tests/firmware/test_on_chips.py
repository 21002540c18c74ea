"""The features and the estimator as `flash` installs them, on 32-bit Xtensa and RISC-V."""

import json

import pytest
from hypothesis import given, settings

import sk2mpy
from estimate import worst_cost
from ftmkit.device import feed
from ftmkit.device.bundle import write_bundle
from ftmkit.ranging import selection
from ftmkit.ranging.examples import examples_of
from ftmkit.ranging.families import FAMILIES
from ftmkit.ranging.fit import Candidate, Fitted
from ftmkit.ranging.predict import estimator_of
from ftmkit.ranging.sessions import session_of
from ftmkit.readers import read
from ftmtag import kernels
from ftmtag.range_filter import RangeFilter, new_history
from sk2mpy import DEFAULT_BUDGET
from support.strategies import CORNER_ROWS, extreme_rows

pytestmark = pytest.mark.targets

CODE_BYTES = 6050  # of executable RAM, for the kernels and a model


# With the heap locked, bytecode fails on any value of 2**30 or more. So it also fails on merely
# reading so long an invalid frame, and only those sessions go unlocked.
ESTIMATE = """
import json, micropython, sys
sys.modules["select"] = sys.modules["time"] = sys  # the emulator has neither, and neither is used
from ftmtag import estimator, model_loading, range_filter, session, virtual

tag, held = estimator.Estimator(model_loading.load()), session.Session()
print(tag.features.native)
radio = virtual.VirtualRadio("feed")
filtering, history = range_filter.RangeFilter(tag.features.kernels), range_filter.new_history()
for count in range(%d):
    radio.measure(None, held)
    if tag.features.native or max(held.rtt_ps[: held.rtt_count], default=0) < 2**30:
        micropython.heap_lock()
        tag.update(held, "02:00:00:00:00:01")
        micropython.heap_unlock()
    else:
        tag.update(held, "02:00:00:00:00:01")
    if tag.own_est_mm is not None:
        micropython.heap_lock()
        filtering.update(history, 1_072_000_000 + 400 * count, tag)
        micropython.heap_unlock()
    answers_mm = [tag.own_est_mm, tag.low_mm, tag.high_mm] + list(filtering.result_mm)
    print(json.dumps([list(tag.features.values)] + answers_mm + [tag.flag]))
"""


@pytest.fixture(scope="module")
def made_up(survey):
    extremes = []

    @settings(max_examples=150)
    @given(extreme_rows())
    def draw(row):
        extremes.append(row)

    draw()
    bare = [{}, {"rssi_dbm": -55}, {"dist_est_m": 4.35, "rssi_dbm": -50}, {"status": "fail"}]
    return survey + CORNER_ROWS + extremes + bare


@pytest.fixture(scope="module")
def bike(dataset):
    return read([dataset("esp32s3-bike")])


def on_the_host(rows, model):
    estimator = estimator_of(model)
    filtering, history = RangeFilter(kernels), new_history()
    for count, row in enumerate(rows):
        estimator.update(session_of(row), "02:00:00:00:00:01")
        if estimator.own_est_mm is not None:
            filtering.update(history, 1_072_000_000 + 400 * count, estimator)
        answers_mm = estimator.own_est_mm, estimator.low_mm, estimator.high_mm, *filtering.result_mm
        yield [list(estimator.features.values), *answers_mm, estimator.flag]


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("data", "name"),
    [("made_up", name) for name in ("builtin", "tree", "paper", "rssi", "calibrated")]
    + [("bike", "linear")],
)
def test_a_chip_answers_as_the_host_and_allocates_nothing(
    data, name, native, chip, models, request, tmp_path
):
    rows = request.getfixturevalue(data)
    write_bundle(tmp_path, models[name], chip.arch if native else None)
    (tmp_path / "feed").write_bytes(b"".join(map(feed.session_message, rows)))
    ran_native, *answers = chip.run(tmp_path, ESTIMATE % len(rows)).splitlines()
    assert ran_native == str(native)
    assert [*map(json.loads, answers)] == [*on_the_host(rows, models[name])]


@pytest.mark.parametrize("chip", ["xtensawin"], indirect=True)
@pytest.mark.parametrize(
    "site", [{}, {"anchors": ["x"], "transfer": 16, "shrinkage_mm": 0}], ids=str
)
def test_a_whole_estimate_leaves_a_model_its_share_in_any_order(site, chip, models):
    cost = worst_cost(models["calibrated"].changed(**site), chip)
    assert cost.instructions - cost.model_instructions <= 50_000 - selection.MAX_INSTRUCTIONS
    assert worst_cost(None, chip, climbs=0).code_bytes <= CODE_BYTES - selection.MAX_CODE_BYTES


@pytest.mark.parametrize("chip", ["xtensawin"], indirect=True)
@pytest.mark.parametrize("features", ["paper", "frames"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_takes_no_more_than_training_reckons(family, features, chip, survey):
    examples = examples_of(survey, features)
    fitted = Fitted(Candidate(family, examples.feature_sets[0]), examples, DEFAULT_BUDGET)
    cost = worst_cost(model := fitted.model(fastest=True), chip, climbs=0)
    assert cost.model_instructions <= sk2mpy.instructions(model.integer_form)
    assert selection.suits_a_board(model) == (cost.code_bytes <= CODE_BYTES)


def test_bytecode_needs_no_executable_ram(chip, models):
    assert worst_cost(models["linear"], chip, native=False, climbs=0).code_bytes == 0
