"""A trained correction, as the estimator calls it. Only a board that has one loads this."""

from array import array

from .features import FEATURE_VERSION, NAMES, need_frames
from .model import INTERVALS, OUTDOOR_INTERVALS
from .native import ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class Model:
    """The three arguments are what a module from `ftmkit compile` exports."""

    def __init__(
        self, inputs: "Sequence[str]", meta: "dict[str, Any]", predict_int: "Callable[[ptr32], int]"
    ) -> None:
        if meta["feature_version"] != FEATURE_VERSION:
            raise ValueError("made for other features")
        self.name: str = meta["name"]
        self.bounds_mm: Sequence[int] = meta["correction_mm"]
        self.predict_int = predict_int
        self.indices = bytes([len(inputs)] + [NAMES.index(name) for name in inputs])
        self.inputs = array("i", bytes(4 * len(inputs)))
        self.uses_frames = need_frames(inputs)
        self.rssi_only: bool = meta.get("rssi_only", False)
        self.whole: bool = self.rssi_only or meta.get("whole", False)  # a distance, no correction
        self.slack_mm: int = meta.get("slack_mm", 0)
        self.fences = array("i", meta.get("fences", (0,)))
        self.bars = INTERVALS if meta.get("version", 3) > 3 else OUTDOOR_INTERVALS
        self.bar: Sequence[int] = meta.get("error_bar", self.bars[self.uses_frames])
        self.wide_interval = tuple(map(max, self.bar, self.bars[self.uses_frames]))
        self.anchors: str = meta.get("anchors", "")  # the MACs that its site is known by
        self.transfer: int = meta.get("transfer", 0)  # the 32nds of it that apply at another
        # For each MAC: an offset in mm, a slope in 1024ths, and the distance at which that ends;
        # the built-in estimate's offset and slope; the interval. Version 3 lacks the last two.
        self.calibration: dict[str, Any] = meta.get("calibration", {})
        for mac, each in self.calibration.items():
            if len(each) == 4:
                self.calibration[mac] = tuple(each) + (0, None)
        # That of other anchors: at a new site, and at its own. It holds where it was made.
        each = self.calibration.get("", ())
        self.others = (each, ()) if meta.get("calibrated_elsewhere") else ((), each)
        self.trained_on: str | None = meta.get("trained_on")
        for check_inputs, expected in meta["checks"]:
            if predict_int(array("i", check_inputs)) != expected:
                raise ValueError("fails its check vectors")
