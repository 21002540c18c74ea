"""A tag that tracks, on the test board."""

import math
from collections import Counter

import pytest

from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from support.tag_sites import on_air, ring_site
from tag_position import ring, simulated

FOLLOW = """
import asyncio, ftm
ranger, found, ticks = ftm.Ranger(preset="fast", motion="driving"), [], [0]

async def tick():
    while True:
        await asyncio.sleep_ms(10)
        ticks[0] += 1

async def follow(count):
    other = asyncio.create_task(tick())
    async for position in ranger.track(ranger.scan()):
        found.append((tuple(position), ticks[0]))
        if len(found) == count:
            break
    other.cancel()
"""
UNDER_LOCK = """
import micropython
from ftmtag.locator import Locator
locator = Locator("walking", True, %s)
tracker = locator._method.tracker
i = now_ms = flag = None
micropython.heap_lock()
for i in range(300):  # it is carried about, loses an anchor, and pauses
    now_ms = 100 * i + 20_000 * (i // 200)
    if i %% 50 > 40 and i %% 4 == 1:
        tracker.heard.fail(1)
    else:
        tracker.add(now_ms, i %% 4, 1000 + 4000 * ((i + i // 40) %% 4), 500)
    flag = tracker.locate(now_ms)
micropython.heap_unlock()
"""


@pytest.fixture
def standing(air):
    """Puts so many anchors on the air, and gives the site's files and the tag's place."""

    def among(count):
        air.access_points = on_air(sweep := simulated(ring(count), 1))
        return for_tag(Geometry(ring(count))).files, (sweep[0]["x_m"], sweep[0]["y_m"])

    return among


def test_the_fast_preset_gives_eight_positions_a_second(standing, tag):
    positions = tag(standing(4)[0], preset="fast", SPEED=10**5).wait("position", 200)
    assert 199 / (positions[-1]["time_s"] - positions[0]["time_s"]) >= 8


def test_a_tag_that_leaves_is_lost_within_a_sweep_and_found_on_its_return(air, standing, tag):
    files, truth = standing(4)
    (board := tag(files, SPEED=1000)).wait("position", 8)
    in_reach, air.access_points = air.access_points, []
    [lost] = board.wait("position", flag="no_anchors")
    failed = [each for each in board.said("ftm") if each.get("status", "ok") != "ok"]
    assert (lost["time_s"], lost["anchors"], "est_x_m" in lost) == (failed[3]["time_s"], 0, False)
    board.forget()
    air.access_points = in_reach
    back = board.wait("position", 4, anchors=4)[-1]
    assert math.dist((back["est_x_m"], back["est_y_m"]), truth) < 1.5


def test_of_many_anchors_the_nearest_are_ranged_most_and_none_is_forgotten(standing, tag):
    files, truth = standing(12)
    (board := tag(files, preset="fast", SPEED=10**5)).wait("position", 400)
    counts = Counter(each["anchor"] for each in board.said("ftm")[:400])
    nearest, *_, farthest = sorted(ring(12), key=lambda mac: math.dist(ring(12)[mac], truth))
    assert counts[nearest] > 2 * counts[farthest]
    assert min(counts[mac] for mac in ring(12)) >= 12


def test_a_program_gets_a_position_after_each_range_while_its_other_tasks_run(standing, tag):
    files, truth = standing(4)
    with tag(files | {"/main.py": b""}).prompt() as prompt:
        prompt.exec(FOLLOW + "asyncio.run(follow(10))")
        positions, ticks = zip(*prompt.eval("found"), strict=True)
    x_mm, y_mm, z_mm, radius_mm, flag, _, vx, vy, var_x, var_y, _ = positions[-1]
    assert [each[5] for each in positions] == [1, 2, 3] + [4] * 7
    assert (z_mm, flag, len(set(ticks))) == (None, None, 10)
    assert math.dist((x_mm / 1000, y_mm / 1000), truth) < 1.5
    assert math.hypot(vx, vy) < 1
    assert radius_mm == pytest.approx(1500 * math.sqrt(var_x + var_y), rel=0.03)


def test_with_a_cascade_a_program_gets_one_position_a_sweep(standing, tag):
    standing(5)
    with tag(for_tag(ring_site(5, "both")).files | {"/main.py": b""}).prompt() as prompt:
        prompt.exec(FOLLOW + "asyncio.run(follow(2))")
        assert [each[5:7] for each, _ in prompt.eval("found")] == [(5, None)] * 2


@pytest.mark.parametrize("native", [True, False])
def test_the_tracker_allocates_nothing(native, standing, tag):
    with tag(standing(4)[0] | {"/main.py": b""}, CODE_BYTES=20_000).prompt() as prompt:
        prompt.exec("import ftm\n" + UNDER_LOCK % native)
        assert prompt.eval("(flag, tracker._kalman.__name__ == 'ftmtag.kalman')") == (
            None,
            not native,
        )


def test_a_tag_with_a_long_period_gives_one_position_a_sweep(standing, tag):
    positions = tag(standing(4)[0], period_s=60, SPEED=10**5).wait("position", 3)
    assert [(each["scan"], each["anchors"]) for each in positions] == [(0, 4), (1, 4), (2, 4)]
