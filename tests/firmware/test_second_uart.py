"""The lines for a robot's controller, on the test board's stand-in for UART 1."""

from itertools import pairwise

import pytest

from ftmkit.data.skips import Skips
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from ftmkit.readers.firmware_log import Decoder
from support.tag_sites import on_air
from tag_position import ring, simulated


@pytest.fixture(autouse=True)
def four(air):
    air.access_points = on_air(simulated(ring(4), 1))


def received(board, count):
    """The first messages on the UART, and what a reader of them skips."""

    def lines():
        data = bytes.fromhex("".join(each.words[1] for each in board.asked("uart_write")))
        return data.decode().split("\n")[:-1]

    board.until(lambda: len(lines()) >= count)
    decoder = Decoder(skips := Skips())
    return [decoder.decode(line) for line in lines()[:count]], skips


def without(fields, *names):
    return {name: value for name, value in fields.items() if not name.startswith(names)}


def test_a_tag_with_a_site_writes_its_positions_with_no_host(tag):
    board = tag(for_tag(Geometry(ring(4))).files, uart_pin=17, uart_baud=230_400)
    board.unplug()
    messages, skips = received(board, 3)
    expected = [("position", without(each, "scan", "tag")) for each in board.wait("position", 3)]
    assert (messages, str(skips)) == (expected, "")
    assert [each.words for each in board.asked("uart_open")] == [["1", "230400", "17", "17"]]
    assert board.said("hello")[0]["uart_pin"] == "17"


def test_a_tag_with_no_site_writes_its_sessions_without_their_frames(tag):
    board = tag(uart_pin=17, timestamps=True)
    messages, skips = received(board, 6)
    of_greeting = ("tag", "chip", "frames_requested")
    expected = [("ftm", without(each, "frame_", *of_greeting)) for each in board.wait("ftm", 6)]
    assert (messages, str(skips)) == (expected, "")


def test_a_slow_line_skips_whole_lines_and_does_not_slow_the_ranging(tag):
    board = tag(uart_pin=17, uart_baud=9600, preset="fast")
    messages, skips = received(board, 10)
    assert (all(messages), skips.counts.total(), skips.lost > 10) == (True, 0, True)
    times_s = [each["time_s"] for each in board.wait("ftm", 30)]
    assert max(b - a for a, b in pairwise(times_s)) < 0.2  # a line takes 0.3 s


def test_the_last_line_is_out_before_deep_sleep(tag):
    board = tag(uart_pin=17, uart_baud=9600, battery=True, period_s=600, SPEED=10**4)
    board.until(lambda: len(board.asked("deep_sleep")) > 1)
    requests = board.requests[:]
    sleep = [at for at, each in enumerate(requests) if each.name == "deep_sleep"][1]
    last = [each for each in requests[:sleep] if each.name == "uart_write"][-1]
    assert requests[sleep].time_ms >= last.time_ms + int(last.words[0])


@pytest.mark.parametrize(
    ("chosen", "reason"),
    [
        ({"uart_pin": 27}, "is_no_output_of_this_chip"),
        ({"uart_pin": 46}, "is_no_output_of_this_chip"),
        ({"uart_pin": 43}, "is_a_pin_of_the_console"),
        ({"uart_pin": 3, "battery_pin": 3}, "is_the_battery's_pin"),
        ({"uart_pin": 17, "IMAGE": "stock"}, "needs_ftmkit's_image"),
    ],
)
def test_a_pin_that_cannot_be_used_is_named_and_the_tag_goes_on(chosen, reason, tag):
    board = tag(**chosen)
    board.wait("ftm", 5)
    assert board.said("hello")[0]["settings_error"] == f"uart_pin_{reason}"
    assert board.asked("uart_open") == []
