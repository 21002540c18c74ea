"""The model's parameters."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ...learning import Floats
from .density import Radio


class Area(NamedTuple):
    """Where the tag goes: a round normal distribution. An elliptic one would flatten the walk."""

    x_m: float = 0
    y_m: float = 0
    log_radius: float = 2


@dataclass(frozen=True)
class Layout:
    """One also holds the prior's standard deviations, where 0 pins a value."""

    places: Floats  # x and y of each anchor
    biases_m: Floats  # each anchor's own offset
    radio: Radio = field(default_factory=Radio)
    area: Area = field(default_factory=Area)

    @classmethod
    def around(cls, places: Floats) -> Self:
        """A radio that reads right, and a tag that keeps among the anchors."""
        x_m, y_m = places.mean(axis=0).tolist()
        area = Area(x_m, y_m, math.log(places.var(axis=0).mean() + 1) / 2)
        return cls(places, np.zeros(len(places)), area=area)

    @classmethod
    def of(cls, vector: Floats) -> Self:
        count = (len(vector) - len(Radio._fields + Area._fields)) // 3
        places, biases_m, radio, area = np.split(vector, [2 * count, 3 * count, -len(Area._fields)])
        return cls(places.reshape(-1, 2), biases_m, Radio(*radio.tolist()), Area(*area.tolist()))

    @property
    def vector(self) -> Floats:
        return np.hstack([self.places.ravel(), self.biases_m, self.radio, self.area])

    def corrected(self, ranges_m: Floats) -> Floats:
        scale = math.exp(self.radio.log_scale)
        return (ranges_m - self.radio.offset_m - self.biases_m) / scale

    def with_places(self, places: Floats) -> Self:
        return replace(self, places=places)

    def with_place(self, anchor: int, place: Floats) -> Self:
        places = self.places.copy()
        places[anchor] = place
        return self.with_places(places)

    def with_radio(self, **fields: float) -> Self:
        return replace(self, radio=self.radio._replace(**fields))


def aligned(points: Floats, source: Floats, target: Floats, scaled: bool = False) -> Floats:
    """`points` under the turn, mirror and shift that best take `source` to `target`: Procrustes."""
    start, end = source.mean(axis=0), target.mean(axis=0)
    left, values, right = np.linalg.svd((source - start).T @ (target - end))
    scale = values.sum() / ((source - start) ** 2).sum() if scaled else 1
    return np.asarray(scale * (points - start) @ left @ right + end)
