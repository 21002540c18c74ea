import json

import pytest

from ftmkit.boards import board_named
from ftmkit.energy import budget


@pytest.mark.parametrize(
    ("period_s", "average_ma", "days"),
    [(10, 5.33, 15), (60, 1.36, 61), (600, 0.64, 130), (1800, 0.59, 142), (3600, 0.57, 145)],
)
def test_table_ii_of_the_paper(period_s, average_ma, days):
    result = budget(board_named("esp32s2").power, period_s, 2000)
    assert (round(result.average_ma, 2), result.days) == (average_ma, pytest.approx(days, abs=0.7))


def test_the_command_says_what_is_not_measured(cli):
    assert (
        "starts MicroPython and Wi-Fi. That cost is not measured"
        in cli("energy", "--period", 10, "--battery", 2000).stdout
    )
    own = ("--sleep-ma", 1, "--active-ma", 101, "--session", 2, "--anchors", 4, "--wake", 2)
    figures = json.loads(
        cli(
            "energy", "--period", 100, "--battery", 264, "--board", "esp32c3", *own, "--json"
        ).stdout
    )
    assert (figures["average_ma"], figures["days"]) == (11, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--period 0.5 --battery 1", "A sweep takes 0.636 s"),
        ("--period nan --battery 1", "period must be a number above 0"),
        ("--period 9 --battery -1", "capacity must be a number above 0"),
        ("--period 9 --battery 1 --board esp32c6", "no measured currents for esp32c6"),
    ],
)
def test_a_mistake(arguments, message, cli):
    assert message in cli("energy", *arguments.split(), ok=False).stderr
