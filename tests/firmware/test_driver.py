"""What ESP-IDF's Wi-Fi library does and its headers do not say, against the fake driver."""

from contextlib import closing
from itertools import islice, pairwise

import pytest

from ftmkit.device import bundle
from ftmkit.monitor.sources import from_port
from ftmkit.positioning import on_tag
from ftmkit.positioning.geometry import Geometry
from ftmkit.readers import read
from sk2mpy.mpycross import cross_compile
from support.air import NO_VALID_MSMT, ROUTER_CHANNEL, Report, anchor, at
from support.board import POWER_ON
from tag_position import ring

PRELUDE = "import ftm, time, _ftm, network\n"


@pytest.fixture
def prompt(tag):
    with tag({"/main.py": b""}).prompt() as prompt:
        prompt.exec(PRELUDE)
        yield prompt


@pytest.fixture
def files(models, monkeypatch):
    """A model and a site. The one that is named holds 50 KB more."""

    def with_ballast(source, *more):
        return cross_compile(source + "\nballast = [bytes(500) for _ in range(100)]", *more)

    def files(heavy):
        with monkeypatch.context() as patch:
            patch.setattr({"model": bundle, "site": on_tag}[heavy], "cross_compile", with_ballast)
            return on_tag.for_tag(Geometry(ring(4))).files | bundle.model_files(
                models["linear"], None
            )

    return files


def test_a_stored_burst_period_of_100_ms_gives_way_to_one_that_the_driver_takes(air, tag):
    air.access_points = [anchor(1)]
    board = tag(burst_period_ms=100, frames=64)
    [row] = board.wait("ftm")
    assert (row["status"], len(row["frame_rtt_ps"])) == ("ok", 63)
    assert board.said("hello")[0]["burst_period_ms"] == "200"


@pytest.mark.parametrize(
    ("frames", "session_ms"), [(8, 16), (16, 340), (24, 740), (32, 1540), (64, 1540)]
)
def test_each_frame_count_takes_its_time(frames, session_ms, air, tag):
    air.access_points = [anchor(1)]
    board = tag(frames=frames)
    row, _ = board.wait("ftm", 2)
    assert (row["frames_requested"], len(row["frame_rtt_ps"])) == (frames, frames - 1)
    first, second = board.asked("session")[:2]
    assert 0 <= second.time_ms - first.time_ms - session_ms < 120  # the line takes up to 100


@pytest.mark.parametrize("chip", ["ESP32S2", "ESP32C6"])
def test_the_station_takes_each_anchors_bandwidth_and_the_rows_have_it(chip, air, tag):
    air.access_points = [anchor(1), anchor(2, bandwidth_mhz=40), anchor(3)]
    board = tag(CHIP=chip)
    labels = [row["bandwidth_mhz"] for row in board.wait("ftm", 6)]
    asked = [int(request.words[4]) for request in board.asked("session")[:6]]
    assert labels == asked == [20, 40, 20] * 2


@pytest.mark.parametrize("chip", ["ESP32S2", "ESP32C6"])
@pytest.mark.parametrize("bandwidth_mhz", [20, 40])
def test_a_responders_bandwidth_is_set_once_wifi_runs(bandwidth_mhz, chip, air, tag):
    [hello] = tag(role="responder", bandwidth_mhz=bandwidth_mhz, CHIP=chip).wait("hello")
    assert hello["bandwidth_mhz"] == air.access_points[0].bandwidth_mhz == bandwidth_mhz


def test_a_responder_ranges_too_and_its_station_follows_it(air, prompt):
    air.access_points = [anchor(1, channel=6, bandwidth_mhz=40), anchor(2, channel=1)]
    prompt.exec("ftm.respond(channel=6); ranger = ftm.Ranger(16); found = sorted(ranger.scan())")
    prompt.exec("readings = [ranger.measure(each) for each in found[:2]]")
    assert prompt.eval("[(r.bandwidth_mhz, len(r.frames)) for r in readings]") == [
        (20, 15),
        (20, 7),
    ]
    assert prompt.eval("network.WLAN(1).active() and _ftm.responder_state()[1]")


def test_joined_to_a_router_another_channel_gives_one_burst(air, prompt):
    air.access_points = [anchor(1, channel=ROUTER_CHANNEL), anchor(2)]
    prompt.exec("ranger = ftm.Ranger(64); network.WLAN(0).connect('home', 'key')")
    assert prompt.eval("[len(ranger.measure(r).frames) for r in sorted(ranger.scan())]") == [63, 7]


def test_no_answer_takes_three_tries_and_is_no_time_out(air, prompt):
    air.access_points = [anchor(1)]
    prompt.exec("ranger = ftm.Ranger(8); [gone] = ranger.scan()")
    air.access_points.clear()
    prompt.exec("t = time.ticks_ms(); status = ranger.measure(gone).status; t -= time.ticks_ms()")
    assert prompt.eval("(status, -t // 100)") == ("no_response", 15)


def test_a_start_during_a_session_ends_that_and_waits_until_the_responder_has_too(air, prompt):
    air.access_points = [anchor(1, first=[at(99)])]
    prompt.exec("ranger = ftm.Ranger(16); [it] = ranger.scan()")
    program = "_ftm.start(b'\\2\\0\\0\\0\\0\\1', 1, 64, 2); t = time.ticks_ms()\n"
    prompt.exec(program + "reading = ranger.measure(it); t -= time.ticks_ms()")
    assert prompt.eval("(round(reading.own_est_m), -t > 1540)") == (10, True)


@pytest.mark.parametrize(
    ("distance_m", "said"), [(-3, "too_close"), (-4, "no_valid_msmt"), (1501, "no_valid_msmt")]
)
def test_round_trips_that_the_driver_clips_give_no_distance(distance_m, said, air, tag):
    air.access_points = [anchor(1, distance_m)]
    [row] = tag().wait("ftm")
    assert (row.get("own_flag", row["status"]), "own_est_m" in row) == (said, False)


def test_reports_without_readings_are_freed(air, tag):
    air.access_points = [anchor(1, first=[Report(status=NO_VALID_MSMT), at(10)] * 10)]
    board = tag(SPEED=1000)
    board.wait("ftm", 21)
    assert len({request.words[-1] for request in board.asked("session")[2:21:2]}) == 1


@pytest.mark.parametrize("line_format", ["ftmkit", "paper"])
def test_the_drivers_error_line_is_no_session(line_format, air, tag, tmp_path):
    air.access_points = [anchor(1), anchor(2, usually=Report(status=NO_VALID_MSMT))]
    board = tag(format=line_format, SPEED=300)
    with closing(from_port(board.port)) as sessions:
        live = [*islice(sessions, 20)]
    (log := tmp_path / "tag.log").write_text("\n".join(board.lines[:]) + "\n")
    assert "wifi:No valid FTM Measurements" in log.read_text()
    for rows in (live, read([log])):
        assert {row.get("anchor", "")[-1:] for row in rows} == {"1", "2"}


@pytest.mark.parametrize(
    ("heard", "options", "pause_ms"), [([], {}, 2500), ([anchor(1)], {"IMAGE": "stock"}, 500)]
)
def test_scans_leave_time_for_native_usb(heard, options, pause_ms, air, tag):
    air.access_points = heard
    board = tag(SPEED=1000, **options)
    board.until(lambda: len(board.asked("scan")) > 4)
    starts_ms = [request.time_ms for request in board.asked("scan")]
    assert min(later - first - 2500 for first, later in pairwise(starts_ms)) >= pause_ms


@pytest.mark.parametrize("part", ["site", "model"])
def test_what_grows_the_heap_into_wifis_is_left_out(part, air, tag, files, models):
    """A model is loaded before Wi-Fi starts, and a site after."""
    air.access_points = [anchor(1)]
    board = tag(files(part), SPEED=1000)
    assert {row["status"] for row in board.wait("ftm", 10)} == {"ok"}
    [hello] = board.said("hello")
    assert hello[f"{part}_error"] == "there_is_no_room_for_it"
    assert hello["model"] == ("builtin" if part == "model" else models["linear"].name)


def test_a_heap_that_grows_and_leaves_wifi_enough_costs_nothing(air, tag, files, models):
    air.access_points = [anchor(1)]
    board = tag(files("model"), IDF_HEAP_BYTES=187 * 1024)  # as on a C3
    assert {row["status"] for row in board.wait("ftm", 3)} == {"ok"}
    assert (board.said("hello")[0]["model"], board.starts) == (models["linear"].name, [POWER_ON])


def test_little_room_for_wifi_costs_no_model_unless_the_heap_has_grown(air, tag, models):
    air.access_points = [anchor(1)]
    board = tag(bundle.model_files(models["linear"], "x86"), IDF_HEAP_BYTES=55 * 1024)
    assert {row["status"] for row in board.wait("ftm", 3)} == {"ok"}
    assert (board.said("hello")[0]["model"], board.starts) == (models["linear"].name, [POWER_ON])
