"""Other ways to run a scikit-learn model on a chip.

Each takes a `Pipeline` of an estimator, alone or behind a `StandardScaler`. It yields a title and
a .mpy for each way in which it can be built, or raises `Unsupported`. Every module has
`predict(x0, x1, ...)` for raw features, and a classifier's gives the index of the class. No peer
takes a scaler, so it is added in its cheapest form, without division.
"""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import joblib
import m2cgen
import numpy as np
from m2cgen.ast import BinNumExpr
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from building import GLUE, Unsupported, bytecode, native, step
from emulator import Chip

Builds = Iterator[tuple[str, bytes]]

NETS = MLPClassifier, MLPRegressor
FORESTS = RandomForestClassifier, RandomForestRegressor

# mpy-cross takes minutes over m2cgen's forests and SVRs, so its results are kept.
_CACHE = Path(__file__).resolve().parents[1] / "build" / "peers"
_kept_bytecode = joblib.Memory(_CACHE / version("mpy-cross"), verbose=0).cache(bytecode)

_LEVELS = "-Os", "-O2", "-O3"  # each with -ffast-math. The last may grow too large
# emlearn's square root takes distances below 2**15, so an input may lie well outside the box.
_NEIGHBOURS_BOX = 2**13


def emlearn_c(pipeline: Pipeline, chip: Chip) -> Builds:
    """emlearn's C as a native module, less the functions that `predict` does not call."""
    estimator, scaling, stored = pipeline[-1], _scaling(pipeline), 0
    if not isinstance(estimator, (BaseDecisionTree, KNeighborsClassifier, *FORESTS, *NETS)):
        return
    if isinstance(estimator, KNeighborsClassifier):
        estimator, scaling = _in_int16(estimator, scaling)
        stored = estimator.n_samples_fit_
    inputs = estimator.n_features_in_
    features = [f"(X({i}) - {mean:.9e}f) * {gain:.9e}f" for i, (mean, gain) in enumerate(scaling)]
    features = features or [f"X({i})" for i in range(inputs)]
    settings = {
        "NET": int(isinstance(estimator, NETS)),
        "NEIGHBOURS": stored,
        "CLASSIFIER": int(is_classifier(estimator)),
        "FEATURES": ", ".join(x if _reads(estimator, i) else "0" for i, x in enumerate(features)),
    }
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / "model.pickle").write_bytes(pickle.dumps(estimator))
        (work / "settings.h").write_text("".join(f"#define {k} {v}\n" for k, v in settings.items()))
        headers = step(work, sys.executable, GLUE / "export_emlearn.py")
        for level in _LEVELS:
            flags = level, "-ffast-math", f"-I{headers}", f"-I{work}"
            yield f"emlearn `{level}`", native(chip, "emlearn_module.c", inputs, *flags)


def m2cgen_python(pipeline: Pipeline, chip: Chip) -> Builds:
    """m2cgen's Python as bytecode, which also has its own `score(scaled)`."""
    estimator = pipeline[-1]
    if isinstance(estimator, (KNeighborsClassifier, *NETS)):
        return
    source = _m2cgen_source(estimator)
    arguments, score = "*x", "score(x)"
    if _scaling(pipeline):
        arguments = _names("x", pipeline.n_features_in_)
        score = f"score(({', '.join(_scaled(pipeline))},))"  # a tuple is made sooner than a list
    source += f"\ndef predict({arguments}):\n"
    if is_classifier(estimator):
        classes = len(estimator.classes_)
        source += f"    {_names('y', classes)} = {score}\n{_argmax(classes)}"
    else:
        source += f"    return {score}\n"
    if isinstance(estimator, BaseDecisionTree):  # faster, and builds where its own may not
        returning = source.replace("var0 = ", "return ").replace("return var0", "")
        yield "m2cgen, leaves return", _kept_bytecode(returning)
    yield "m2cgen", _kept_bytecode(source)


def float_bytecode(pipeline: Pipeline, chip: Chip) -> Builds:
    """A network with one hidden layer, as one would write it in plain MicroPython."""
    net = pipeline[-1]
    if not isinstance(net, NETS):
        return
    if net.n_layers_ != 3 or net.activation != "relu":
        raise Unsupported("only for a network with one hidden layer of ReLU")
    inputs, outputs = net.n_features_in_, net.n_outputs_
    units = np.column_stack([net.coefs_[0].T, net.intercepts_[0], net.coefs_[1]])
    label = _argmax(outputs) if outputs > 1 else "    return 1 if y0 > 0.0 else 0"
    source = Template((GLUE / "float_mlp.py.in").read_text()).substitute(
        units=tuple(tuple(float(f"{each:.7g}") for each in unit) for unit in units),
        arguments=_names("x", inputs),
        scaling="; ".join(f"x{i} = {each}" for i, each in enumerate(_scaled(pipeline))),
        starts="; ".join(f"y{k} = {each}" for k, each in enumerate(net.intercepts_[1])),
        weights=_names("w", inputs),
        weights_out=_names("v", outputs),
        products=" + ".join(f"w{i} * x{i}" for i in range(inputs)),
        sums="; ".join(f"y{k} += v{k} * activation" for k in range(outputs)),
        answer=label if is_classifier(net) else "    return y0",
    )
    yield "Float bytecode", bytecode(source)


PEERS: dict[str, Callable[[Pipeline, Chip], Builds]] = {
    "emlearn": emlearn_c,
    "m2cgen": m2cgen_python,
    "Float bytecode": float_bytecode,
}


def _reads(estimator: Any, feature: int) -> bool:
    """An input that no tree tests need not be converted."""
    parts = getattr(estimator, "estimators_", [estimator])
    return any(not hasattr(each, "tree_") or feature in each.tree_.feature for each in parts)


def _in_int16(
    neighbours: Any, scaling: list[tuple[float, float]]
) -> tuple[Any, list[tuple[float, float]]]:
    """The same with whole coordinates, and the scaling that leads to them."""
    rows = neighbours._fit_X
    centres, zoom = rows.mean(axis=0), _NEIGHBOURS_BOX / np.linalg.norm(np.ptp(rows, axis=0))
    whole = clone(neighbours).fit(np.rint((rows - centres) * zoom), neighbours._y)
    pairs = zip(scaling or [(0.0, 1.0)] * len(centres), centres, strict=True)
    return whole, [(mean + centre / gain, gain * zoom) for (mean, gain), centre in pairs]


def _m2cgen_source(estimator: Any) -> str:
    # It recurses for each support vector, deeper than Python's limit and the main thread's stack.
    usual_limit, usual_stack = sys.getrecursionlimit(), threading.stack_size(512 << 20)
    sys.setrecursionlimit(1_000_000)
    try:
        with ThreadPoolExecutor() as pool, patch.object(BinNumExpr, "__hash__", _hash_once):
            return str(pool.submit(m2cgen.export_to_python, estimator).result())
    except NotImplementedError as error:
        raise Unsupported(str(error)) from error
    finally:
        sys.setrecursionlimit(usual_limit)
        threading.stack_size(usual_stack)


def _hash_once(term: Any) -> int:
    """m2cgen hashes a sum anew at each of its terms, which takes minutes for an SVR."""
    if "hashed" not in vars(term):
        term.hashed = hash((term.left, term.right, term.op))
    return int(term.hashed)


def _scaling(pipeline: Pipeline) -> list[tuple[float, float]]:
    """The mean and the gain of each input. Without a scaler it is empty."""
    if len(pipeline) == 1:
        return []
    scaler = pipeline[0]
    return [*zip(scaler.mean_.tolist(), (1 / scaler.scale_).tolist(), strict=True)]


def _scaled(pipeline: Pipeline) -> list[str]:
    scaled = [f"(x{i} - {mean}) * {gain}" for i, (mean, gain) in enumerate(_scaling(pipeline))]
    return scaled or [f"x{i}" for i in range(pipeline.n_features_in_)]


def _names(letter: str, count: int) -> str:
    return ", ".join(f"{letter}{i}" for i in range(count))


def _argmax(count: int) -> str:
    """Lines that return the index of the first largest of y0, y1, ..."""
    tests = (" and ".join(f"y{k} >= y{j}" for j in range(k + 1, count)) for k in range(count - 1))
    lines = (f"    if {test}:\n        return {k}\n" for k, test in enumerate(tests))
    return "".join(lines) + f"    return {count - 1}\n"
