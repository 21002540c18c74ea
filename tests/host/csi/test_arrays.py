import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from ftmkit.csi.arrays import degrees_of, subarrays_of
from ftmkit.errors import UserError
from support.channels import line, square


@pytest.mark.parametrize(
    ("antennas_m", "shape"),
    [
        (line(1), (1, 1, 1)),
        (line(2), (1, 1, 2)),
        (line(12), (1, 1, 12)),
        (line(64), (57, 1, 8)),
        (square(2), (1, 2, 2)),
        (square(8), (9, 6, 6)),
        (square(4) * [1, 1, 1.6], (1, 4, 4)),
        (np.vstack([line(8), np.add(line(8)[:, [1, 0, 2]], [3, 3, 0])]), (2, 1, 8)),
    ],
)
def test_the_shape_is_found(antennas_m, shape):
    assert subarrays_of(antennas_m).members.shape == shape


@settings(max_examples=25)
@given(st.integers(0, 999), st.sampled_from([line(3), line(16), square(3), square(4)[:8]]))
def test_neighbours_are_found_however_the_array_is_turned_numbered_and_measured(seed, antennas_m):
    random = np.random.default_rng(seed)
    antennas_m = Rotation.random(rng=random).apply(random.permutation(antennas_m)) + 5
    found = subarrays_of(antennas_m + random.uniform(-4e-4, 4e-4, antennas_m.shape))
    steps_m = np.diff(antennas_m[found.members], axis=2)
    assert np.allclose(steps_m, found.axes[0, 1] * 0.0282, atol=1e-3)


def test_millimetres_are_refused():
    with pytest.raises(UserError, match="in metres"):
        subarrays_of(line(3) * 1000)


def test_angles_grow_towards_the_last_antenna_and_upwards():
    place_m = np.array([1, 1, np.sqrt(2)])
    assert np.allclose(degrees_of(subarrays_of(square(3)).towards(place_m)), 45)
    assert np.allclose(degrees_of(subarrays_of(square(3)[::-1]).towards(place_m)), [[-45], [45]])
    assert np.allclose(degrees_of(subarrays_of(line(3)).towards(place_m)), [[30], [0]])


@pytest.mark.parametrize(
    "antennas_m",
    [
        line(5)[[0, 1, 2, 4]],
        line(4) * [[1], [1], [1.6], [1]],
        square(3)[:-1],
        0.03 * np.array([[np.cos(t), np.sin(t), 0] for t in np.arange(6) * np.pi / 3]),
        np.vstack([line(3), line(4) + 2]),
    ],
)
def test_other_shapes_are_refused(antennas_m):
    with pytest.raises(UserError, match="evenly spaced line or rectangle"):
        subarrays_of(antennas_m)
