"""own_est.c and own_est.h: the whole estimate for a C or C++ program."""

import re
from collections.abc import Iterable
from textwrap import wrap

from ftmtag import estimator as firmware
from ftmtag import features, kernels, presets
from ftmtag.range_filter import MAX_WINDOW_S, TIME_MASK, WINDOW_S, RangeFilter, new_history
from ftmtag.session import MAX_FRAMES
from ftmtag.standalone import MAX_ANCHORS

from ..ranging.model import Model
from ..ranging.predict import estimator_of
from .c_constants import Constants
from .c_translation import Translation
from .text import bare_answer, filled

NAMES = ("own_est.h", "own_est.c")

_FLAGS = {k: v for k, v in vars(firmware).items() if k.isupper() and isinstance(v, str)}


def c_files(model: Model, compiled: dict[str, bytes]) -> dict[str, bytes]:
    """`compiled` has the files of the compiler's C target."""
    estimator = estimator_of(model, in_batches=True)
    assert estimator.model
    translation = Translation(constants := Constants(estimator.model))
    for entry in (estimator.update, estimator.check_site, RangeFilter(kernels).update):
        translation.add(entry)
    parts = {
        "name": model.name,
        "bare_answer": bare_answer(model),
        "frames": presets.frames_of(None, estimator.model.trained_on, presets.DEFAULT),
        "window_ms": 1000 * WINDOW_S,
        "max_window_ms": 1000 * MAX_WINDOW_S,
        "max_frames": MAX_FRAMES,
        "max_anchors": MAX_ANCHORS,
        "time_mask": hex(TIME_MASK),
        "feature_count": len(features.NAMES),
        "input_count": len(model.inputs),
        "history_size": len(new_history()),
        "flags": ",\n".join(f"    OWN_EST_{name}" for name in _FLAGS),
        "flag_names": ", ".join(f'"{text}"' for text in _FLAGS.values()),
        "at_site": int(estimator.at_site),
        "is_time_of_flight": int(estimator.is_time_of_flight),
        "model": _model_source(compiled),
        "functions": "\n\n".join(map(_wrapped, translation.functions.values())),
        "constants": _wrapped(constants.lines()),
    }
    return {name: filled(name, parts) for name in NAMES}


def _model_source(compiled: dict[str, bytes]) -> str:
    """With other names, so that a program may link model.c too."""
    header, source = compiled["model.h"].decode(), compiled["model.c"].decode()
    _, include, rest = source.partition('#include "model.h"')
    assert include
    return re.sub(r"\bmodel_", "own_est_model_", header + rest).strip()


def _wrapped(lines: Iterable[str]) -> str:
    def wrapped(line: str) -> str:
        if len(line) <= 100 or "//" in line:
            return line
        margin = " " * (len(line) - len(line.lstrip()) + 8)
        glued = re.sub(r"(?<=[^ ,+])(?<!&&|\|\|) (?![?:])", "\0", line)  # no break at these spaces
        parts = wrap(glued, 90, break_long_words=False, break_on_hyphens=False)
        return f"\n{margin}".join(parts).replace("\0", " ")

    return "\n".join(map(wrapped, lines))
