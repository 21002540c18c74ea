"""How often a tag ranges and how soon it starts, by the test board's own clock."""

from collections import Counter

import pytest

from ftmkit.device import bundle
from ftmtag.presets import PRESETS
from rates import sweep_s
from support.air import CONF_REJECTED, Report, anchor
from support.board import POWER_ON


@pytest.fixture
def four(air):
    air.access_points = [anchor(i) for i in range(4)]


@pytest.fixture
def made_with(models):
    def files(*frames):
        model = models["linear"].changed(set_up={"frames_requested": [*frames]})
        return bundle.model_files(model, "x86")

    return files


@pytest.mark.usefixtures("four")
@pytest.mark.parametrize(("chosen", "most_s"), [({}, 1.6), ({"preset": "fast"}, 0.4)])
def test_a_sweep_over_four_anchors_with_its_share_of_rescans(chosen, most_s, tag):
    assert sweep_s(tag(SPEED=10**5, **chosen)) <= most_s


@pytest.mark.slow
@pytest.mark.usefixtures("four")
@pytest.mark.parametrize(
    ("presets", "apart_ms"),
    [
        (["moving"] * 8, 0),
        (["fast"] * 8, 0),
        (["precise"] * 8, 0),
        (["moving"] * 7 + ["fast"], 0),
        (["moving"] * 7 + ["fast"], 211),  # so that no anchor is ever idle
    ],
)
def test_each_of_eight_tags_gets_half_its_share_of_each_anchor(presets, apart_ms, air, tag):
    """A fair share is at most what the first would get with the anchors to itself."""
    until_ms = 10_000 if presets[0] == "fast" else 60_000
    with air.shared_by(8):
        boards = [
            tag(
                {"/boot.py": b"import time; time.sleep_ms(%d)" % (i * apart_ms)},
                preset=each,
                SPEED=10**5,
            )
            for i, each in enumerate(presets)
        ]
        boards[0].until(
            lambda: all(b.requests and b.requests[-1].time_ms > until_ms for b in boards)
        )
        rows = [board.said("ftm", status="ok") for board in boards]
    counts = [Counter(r["anchor"] for r in each if r["time_s"] < until_ms / 1000) for each in rows]
    session_ms = {"moving": 370, "fast": 50, "precise": 1640}[presets[0]]
    alone = (until_ms - 2500) / session_ms / 4  # sessions with each anchor
    assert min(each[ap.mac] for each in counts for ap in air.access_points) >= alone / 2
    assert sum(len(board.asked("random")) for board in boards) > 8  # so they did meet
    assert {len(row["frame_rtt_ps"]) + 1 for row in rows[-1]} == {PRESETS[presets[-1]][0]}


@pytest.mark.slow
@pytest.mark.usefixtures("four")
def test_fast_tags_are_fast_again_after_a_slower_one_has_been(air, tag):
    with air.shared_by(9):
        boards = [tag(preset="fast", SPEED=10**5) for _ in range(8)]
        tag(period_s=10, SPEED=10**5).wait("ftm", 5)
    rows = [row for board in boards for row in board.said("ftm", status="ok")]
    assert sum(6 <= row["time_s"] < 9 for row in rows) > 8 * 3 * 15


def test_an_anchor_that_always_refuses_costs_no_scan_and_no_restart(air, tag):
    air.access_points = [anchor(1, usually=Report(status=CONF_REJECTED, after_ms=5))]
    board = tag(SPEED=1000)
    rows = board.wait("ftm", 7, status="conf_rejected")
    assert rows[-1]["time_s"] - rows[-2]["time_s"] < 2
    assert (len(board.asked("scan")), board.said("note", text="wifi_restarted")) == (1, [])


@pytest.mark.parametrize(
    ("of_model", "chosen", "frames", "window_s"),
    [
        (None, {}, 16, 6),
        (None, {"preset": "precise"}, 64, 30),
        (None, {"preset": "fast", "window_s": 0}, 8, 0),
        (["32"], {}, 32, 6),
        (["32"], {"preset": "fast"}, 32, 6),
        (["32"], {"frames": 8}, 8, 6),
        (["16", "64"], {"preset": "precise"}, 64, 30),
        (["0"], {}, 16, 6),
    ],
)
def test_the_frames_are_those_given_or_the_models_or_the_presets(
    of_model, chosen, frames, window_s, air, tag, made_with
):
    air.access_points = [anchor(1)]
    board = tag(of_model and made_with(*of_model), **chosen)
    assert len(board.wait("ftm")[0]["frame_rtt_ps"]) == frames - 1
    [hello] = board.said("hello")
    assert (hello["frames_requested"], hello["window_s"]) == (frames, str(window_s))
    with board.prompt() as prompt:  # and so in a program of one's own
        prompt.exec(f"import ftm; ranger = ftm.Ranger(**{chosen})")
        assert prompt.eval("len(ranger.measure(ranger.scan()[0]).frames)") == frames - 1


@pytest.mark.parametrize(
    ("chosen", "motion", "window_s"),
    [
        ({}, "walking", "6"),
        ({"preset": "precise"}, "still", "30"),
        ({"preset": "precise", "motion": "walking"}, "walking", "6"),
        ({"motion": "still"}, "still", "30"),
        ({"preset": "fast", "motion": "driving"}, "driving", "0.5"),
        ({"motion": "driving", "window_s": 2}, "driving", "2"),
    ],
)
def test_the_preset_gives_the_motion_and_the_motion_the_window(chosen, motion, window_s, tag):
    [hello] = tag(**chosen).wait("hello")
    assert (hello["motion"], hello["window_s"]) == (motion, window_s)


@pytest.mark.usefixtures("four")
def test_frozen_it_holds_20_kb_and_starts_with_few_look_ups(tag):
    board = tag(rescan_sweeps=2, SPEED=1000)
    board.until(lambda: len(board.asked("scan")) > 1)
    _, heap_bytes, look_ups = map(int, board.asked("scan")[1].words)
    assert (board.said("hello")[0]["code"], board.starts) == ("frozen", [POWER_ON])
    assert heap_bytes <= 20_000
    assert look_ups <= 19  # a tenth of those that plain imports of files take


def test_importing_ftm_leaves_a_programs_own_modules_within_reach(tag):
    files = {"/main.py": b"", "/time.py": b"mine = True", "/ftmtag.py": b"1 / 0"}
    with tag(files).prompt() as prompt:
        prompt.exec("import sys; before = sys.path[:]; import ftm; ftm.Ranger(); import time")
        assert prompt.eval("(time.mine, sys.path == before)") == (True, True)
