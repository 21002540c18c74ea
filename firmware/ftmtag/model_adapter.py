"""A compiled model and its metadata, as the estimator uses them. Loaded only with a model."""

from array import array

from .features import FEATURE_VERSION, NAMES, need_frames
from .model_loading import INTERVALS, OUTDOOR_INTERVALS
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
        if meta["feature_version"] != FEATURE_VERSION or any(name not in NAMES for name in inputs):
            raise ValueError("made for other features")
        self.name: str = meta["name"]
        self.bounds_mm: Sequence[int] = meta["correction_mm"]
        self.predict_int = predict_int
        self.indices = bytes([len(inputs)] + [NAMES.index(name) for name in inputs])
        self.inputs = array("i", bytes(4 * len(inputs)))
        self.uses_frames = need_frames(inputs)
        self.rssi_only: bool = meta.get("rssi_only", False)
        # A direct model predicts the distance, and any other a correction to the built-in estimate.
        self.direct: bool = self.rssi_only or meta.get("whole", False)
        self.shrinkage_mm: int = meta.get("slack_mm", 0)
        self.ood_bounds = array("i", meta.get("fences", (0,)))  # out-of-distribution bounds
        self.builtin_intervals = INTERVALS if meta.get("version", 3) > 3 else OUTDOOR_INTERVALS
        builtin = self.builtin_intervals[self.uses_frames]
        self.interval: Sequence[int] = meta.get("error_bar", builtin)  # 90% prediction interval
        self.wide_interval = tuple(map(max, self.interval, builtin))
        self.anchors: str = meta.get("anchors", "")  # the MACs that identify its site
        self.transfer: int = meta.get("transfer", 0)  # its weight at a new site, in 32nds
        # For each MAC: an offset in mm, a slope in 1024ths, and the distance at which that ends;
        # the built-in estimate's offset and slope; the interval. Version 3 lacks the last two.
        self.calibration: dict[str, Any] = meta.get("calibration", {})
        for mac, each in self.calibration.items():
            if len(each) == 4:
                self.calibration[mac] = tuple(each) + (0, None)
        # For all other anchors: at a new site, and at the model's. It applies where it was made.
        each = self.calibration.get("", ())
        self.defaults = (each, ()) if meta.get("calibrated_elsewhere") else ((), each)
        self.trained_on: str | None = meta.get("trained_on")
        for check_inputs, expected in meta["checks"]:
            if predict_int(array("i", check_inputs)) != expected:
                raise ValueError("fails its check vectors")
