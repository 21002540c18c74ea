"""Flash, collect, calibrate, flash and monitor: the commands, on the whole firmware."""

import json

import pytest

from support.air import anchor


@pytest.mark.slow
def test_an_anchors_calibration_shows_in_the_boards_own_estimate(air, new_board, cli, tmp_path):
    long, sound = (anchor(number).mac for number in (1, 2))

    def stand_at(true_m):
        air.access_points = [anchor(1, true_m + 2.5), anchor(2, true_m)]

    def own_est_m():
        result = cli("monitor", *port, "--count", 6, "--json")
        assert "on the host" not in result.stderr
        rows = [*map(json.loads, result.stdout.splitlines())]
        assert all(row["own_low_m"] < row["own_est_m"] < row["own_high_m"] for row in rows)
        return {row["anchor"]: row["own_est_m"] for row in rows}, result.stderr

    stand_at(4)
    port = ("--port", new_board().port)
    cli("flash", *port, "--role", "initiator")
    cli(
        "collect", *port, "--distance", 4, "--anchor", long, "--sessions", 5, "--yes", "-o", "t.csv"
    )
    assert "ftmkit calibrate" in cli("train", "t.csv", "-o", "m.json", ok=False).stderr
    assert "error was 2.50 m" in cli("calibrate", "t.csv", "-o", "m.json").stdout

    stand_at(12)
    assert "made with" not in cli("flash", *port, "--model-file", "m.json").stderr
    assert own_est_m()[0] == pytest.approx({long: 12, sound: 12}, abs=0.3)

    mismatch = "made with 16 frames, and is used with 64 frames"
    assert mismatch in cli("flash", *port, "--set", "frames=64").stderr
    assert mismatch in own_est_m()[1]

    (tmp_path / "named.csv").write_text("anchor,true_m,dist_est_m\ndoor,3,5\n")
    cli("calibrate", "named.csv", "-o", "named.json")
    assert "by their MAC" in cli("flash", *port, "--model-file", "named.json", ok=False).stderr
