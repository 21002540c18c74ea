"""The cascade as it is stored: readings to distances to a position, in the tag's integers."""

from typing import Literal

import numpy as np
from pydantic import Field

from sk2mpy import StoredProgram

from ..data.records import Record
from ..learning import Floats, Ints
from ..ranging.model import MM
from .method import Estimates, batches
from .survey import Channel

Kind = Literal["range_mm", "rssi_cdbm", "heard"]

MAX_ANCHORS = 16
# Each of a channel's inputs, and how many of its units make one of the channel's.
UNITS: dict[str, tuple[Kind, int]] = {"range_m": ("range_mm", 1000), "rssi_dbm": ("rssi_cdbm", 100)}


class Input(Record):
    """`heard` is 1 if the anchor gave any of its other inputs."""

    anchor: str
    kind: Kind
    unheard: int = Field(gt=-(2**24), lt=2**24)  # what stands in for a missing reading


class Cascade(Record):
    inputs: list[Input] = Field(max_length=64)
    ranging: StoredProgram  # from `inputs` to the distance of each of `anchors`, in mm
    placing: StoredProgram  # from those to the position, in mm from `origin_m`
    origin_m: list[int]

    @property
    def anchors(self) -> list[str]:
        return [*dict.fromkeys(each.anchor for each in self.inputs)]

    def check(self, channels: list[Channel], axes: int) -> None:
        known = {(anchor, name) for anchor, kind in channels for name in (UNITS[kind][0], "heard")}
        sizes = [len(self.ranging.inputs), len(self.ranging.output_steps), len(self.placing.inputs)]
        if (
            sizes != [len(self.inputs), len(self.anchors), len(self.anchors)]
            or {len(self.placing.output_steps), len(self.origin_m)} != {axes}
            or not known >= {(each.anchor, each.kind) for each in self.inputs}
        ):
            raise ValueError("the cascade does not fit the rest")

    def distances_mm(self, values: Floats, channels: list[Channel]) -> Ints:
        codes = codes_of(self.inputs, values, channels)
        parts = [self.ranging.predict_int(batch) for batch in batches(codes, 100)]
        return np.concatenate(parts).reshape(len(codes), -1)

    def predict(self, values: Floats, channels: list[Channel]) -> Estimates:
        distances_mm = self.distances_mm(values, channels)
        parts = [self.placing.predict_int(batch) for batch in batches(distances_mm, 100)]
        return Estimates(np.concatenate(parts) * MM + self.origin_m, np.zeros(len(values)))


def codes_of(inputs: list[Input], values: Floats, channels: list[Channel]) -> Ints:
    columns, heard = {}, {each.anchor: np.zeros(len(values)) for each in inputs}
    for (anchor, kind), column in zip(channels, values.T, strict=True):
        if anchor in heard:
            columns[anchor, UNITS[kind][0]] = np.rint(column * UNITS[kind][1])
            columns[anchor, "heard"] = heard[anchor] = np.maximum(heard[anchor], ~np.isnan(column))
    filled = [np.nan_to_num(columns[each.anchor, each.kind], nan=each.unheard) for each in inputs]
    return np.transpose(filled).astype(np.int64)
