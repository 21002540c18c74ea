"""Cross-validation folds, hyperparameter search, metrics and small networks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Advance = Callable[[float], object]  # it is told each share of the work that is done
