import json
from dataclasses import replace

import pytest

from ftmkit.boards import board_named
from ftmkit.energy import Tag, budget, papers_tag
from support.air import anchor


@pytest.mark.parametrize(
    ("period_s", "average_ma", "days"),
    [(10, 5.33, 15), (60, 1.36, 61), (600, 0.64, 130), (1800, 0.59, 142), (3600, 0.57, 145)],
)
def test_table_ii_of_the_paper(period_s, average_ma, days):
    board = board_named("esp32s2")
    result = budget(board.power, papers_tag(board), period_s, 2000)
    assert (round(result.average_ma, 2), result.days) == (average_ma, pytest.approx(days, abs=0.7))


@pytest.mark.parametrize("frames", [8, 16, 64])
def test_the_sessions_are_as_long_as_the_firmwares(frames, air, tag):
    air.access_points = [anchor(i) for i in range(4)]
    board = tag(frames=frames, battery=True, period_s=60, SPEED=10**4)
    board.until(lambda: len(board.asked("deep_sleep")) > 1)
    awake_ms = board.asked("deep_sleep")[1].time_ms - board.asked("session")[4].time_ms
    modelled = replace(Tag.of({"frames": frames}), wake_s=0, rescan_s=0)
    expected_s = budget(board_named("esp32s2").power, modelled, 60, 1).awake_s
    assert awake_ms / 1000 == pytest.approx(expected_s, abs=0.06)


def test_the_command_states_what_it_assumes(cli):
    command = ("energy", "--period", 60, "--battery", 2000)
    said = cli(*command).stdout
    assert "4 anchors at 0.376 s (16 frames and their line), 0.5 s to wake up" in said
    assert ("26.3 days" in said, "The wake-up is a guess" in said) == (True, True)
    assert "61.5 days" in cli(*command, "--paper").stdout
    own = ("--sleep-ma", 1, "--active-ma", 101, "--session", 2, "--anchors", 4, "--wake", 2)
    figures = json.loads(cli(*command, "--preset=", "--board", "esp32c3", *own, "--json").stdout)
    assert figures["average_ma"] == pytest.approx(1 + 100 * (10 + 2.5 / 30) / 60)
    assert figures["days"] == pytest.approx(4.68, abs=0.005)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--period 0.5 --battery 1 --paper", "A sweep takes 0.636 s"),
        ("--period 5 --battery 1 --preset precise", "A sweep takes 7.08 s"),
        ("--period nan --battery 1", "period must be a number above 0"),
        ("--period 9 --battery -1", "capacity must be a number above 0"),
        ("--period 9 --battery 1 --frames 12", "frames must be 8, 16"),
        ("--period 9 --battery 1 --board esp32c6", "no measured currents for esp32c6"),
    ],
)
def test_a_mistake(arguments, message, cli):
    assert message in cli("energy", *arguments.split(), ok=False).stderr
