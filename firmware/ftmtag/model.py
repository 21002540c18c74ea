"""A trained correction, as the firmware calls it."""

from array import array

from .features import DIST_EST_CM, FEATURE_VERSION, MISSING, NAMES, need_frames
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
        self._low_mm: int = meta["correction_mm"][0]
        self._high_mm: int = meta["correction_mm"][1]
        self._predict_int = predict_int
        self._indices = bytes(NAMES.index(name) for name in inputs)
        self._inputs = array("i", bytes(4 * len(inputs)))
        self.uses_frames = need_frames(inputs)
        for check_inputs, expected in meta["checks"]:
            if predict_int(array("i", check_inputs)) != expected:
                raise ValueError("fails its check vectors")

    def take(self, values: ptr32) -> bool:
        """Pick the model's inputs from the features. False if the session lacks what it needs."""
        for i in range(len(self._indices)):
            self._inputs[i] = values[self._indices[i]]
            if self._inputs[i] == MISSING:
                return False
        return self.uses_frames or values[DIST_EST_CM] != MISSING

    def correction_mm(self) -> int:
        return max(self._low_mm, min(self._high_mm, self._predict_int(self._inputs)))


def load() -> Model | None:
    """The board's model, or None if it has none. Raises if it has one that cannot be used."""
    try:
        module = __import__("model")
    except ImportError as error:
        if "'model'" not in str(error):  # the model is there, and something that it needs is not
            raise
        return None
    return Model(module.INPUTS, module.META, module.predict_int)
