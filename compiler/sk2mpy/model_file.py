"""A saved model, known by its content."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import CompileError
from .estimators import lower, read_lightgbm, read_xgboost

# Plain, and compressed in the ways of joblib: zlib, gzip, bzip2, xz, LZMA and LZ4.
_PICKLE = re.compile(rb"\x80|x[\x01^\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\]\0\0|\x04\x22M\x18")

# What supported models hold, beside what skops trusts itself. None of it runs code from the file.
_TRUSTED = re.compile(
    r"""
    collections\.OrderedDict | numpy\.dtype
    | lightgbm\.(basic\.Booster | sklearn\.LGBM(Classifier|Regressor))
    | xgboost\.(core\.Booster | sklearn\.XGB(RF)?(Classifier|Regressor))
    | sklearn\.(
        _loss\.(link|loss)\.[A-Z]\w+
        | calibration\._(CalibratedClassifier|SigmoidCalibration)
        | compose\._column_transformer\.(make_column_selector|_RemainderColsList)
        | ensemble\._hist_gradient_boosting\.predictor\.TreePredictor
        | feature_selection\._univariate_selection\.(chi2|f_classif|[fr]_regression)
        | feature_selection\._mutual_info\.mutual_info_(classif|regression)
        | gaussian_process\.kernels\.(ConstantKernel|Matern|Product|RBF|Sum|WhiteKernel)
        | metrics\._(classification|ranking|regression)\.\w+_(error|loss|score)
        | metrics\._dist_metrics\.(Euclidean|Manhattan)Distance(32|64)
        | metrics\._scorer\._\w*Scorer
        | model_selection\._split\.\w*(Fold|Split|Out)
        | neighbors\.(_ball_tree\.BallTree | _kd_tree\.KDTree)
        | neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer
        | tree\._tree\.Tree
    )""",
    re.VERBOSE,
)


def load_model(file: Path, trusted: Sequence[str] = (), allow_pickle: bool = False) -> Any:
    """An estimator, or the `Graph` of XGBoost's or LightGBM's own file.

    Args:
        trusted: The full names of further types that a .skops file may use.
        allow_pickle: Without it, no code from the file is run.
    """
    content = file.read_bytes()
    if content.startswith(b"PK"):
        return _from_skops(file, content, trusted)
    if content.startswith(b"{L"):
        return lower(read_xgboost(_ubjson_as_json(file, content)))
    text = content.decode("utf-8-sig", errors="replace")
    if text.lstrip().startswith("{") and '"learner"' in text:
        return lower(read_xgboost(text))
    if re.match(r"tree\r?\n", text):
        return lower(read_lightgbm(text))
    if not _PICKLE.match(content):
        raise CompileError(
            f"{file} is no model that sk2mpy reads. Save it with skops.io.dump, with save_model "
            "of XGBoost (.json or .ubj) or LightGBM, or with joblib.dump."
        )
    if not allow_pickle:
        raise CompileError(
            f"{file} looks like a pickle, which runs code when it is loaded. "
            "If you trust it, add --allow-pickle."
        )
    with _loading(file):
        return import_module("joblib").load(io.BytesIO(content))


def _from_skops(file: Path, content: bytes, trusted: Sequence[str]) -> Any:
    skops = _library("skops.io", f"{file} is read with skops: pip install skops")
    with _loading(file):
        types = skops.get_untrusted_types(data=content)
    if others := [each for each in types if each not in trusted and not _TRUSTED.fullmatch(each)]:
        raise CompileError(
            f"{file} uses types that may run code when it is loaded. If you trust them, add "
            + " ".join(f"--trust {each}" for each in others)
        )
    with _loading(file):
        return skops.loads(content, trusted=types)


def _ubjson_as_json(file: Path, content: bytes) -> bytes:
    xgboost = _library(
        "xgboost",
        f"{file} is in XGBoost's binary form. Save it under a name that ends in .json, "
        "or pip install xgboost",
    )
    with _loading(file):
        return bytes(xgboost.Booster(model_file=bytearray(content)).save_raw("json"))


def _library(name: str, otherwise: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise CompileError(otherwise) from None


@contextmanager
def _loading(file: Path) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise CompileError(
            f"{file} needs the module {error.name}, which is not installed."
        ) from None
    except Exception as error:  # a loader passes on whatever the file's classes raise
        reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise CompileError(
            f"{file} cannot be loaded ({reason}). It is damaged, or needs the code and the "
            "library versions that saved it."
        ) from None
