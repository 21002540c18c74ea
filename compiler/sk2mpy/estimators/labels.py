"""A classifier's labels."""

from typing import Any

import numpy as np

from ..errors import CompileError
from ..heads import Classes, Label


def plain(label: Any) -> Label:
    label = label.item() if isinstance(label, np.bool_ | np.integer | np.floating) else label
    return label if type(label) in (bool, int, float) else str(label)


def classes_of(model: Any, probabilities: Any = None, **fields: Any) -> Classes:
    binarizer = getattr(model, "_label_binarizer", None)
    if np.ndim(model.classes_[0]) or "multilabel" in getattr(binarizer, "y_type_", ""):
        raise several_labels(type(model).__name__)
    return Classes(labels=[*map(plain, model.classes_)], probabilities=probabilities, **fields)


def several_labels(name: str) -> CompileError:
    return CompileError(
        f"A multi-label or multi-output {name} is not supported: fit a classifier for each output."
    )
