"""Better Wi-Fi FTM distances and positions from an ESP32.

table = ftmkit.read("logs/")
model = ftmkit.train(table)
model.save("model.json")

The API is imported on first use, so that the command line does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ftmtag import VERSION as __version__

from .errors import UserError

if TYPE_CHECKING:
    from .api.boards import flash
    from .api.models import RangeModel, calibrate, features, load_model, predict
    from .api.positions import SiteModel, fit_site, load_site, locate, locate_anchors
    from .api.regressor import RangeRegressor
    from .api.tables import read
    from .api.training import evaluate, folds, train

__all__ = [
    "RangeModel",
    "RangeRegressor",
    "SiteModel",
    "UserError",
    "__version__",
    "calibrate",
    "evaluate",
    "features",
    "fit_site",
    "flash",
    "folds",
    "load_model",
    "load_site",
    "locate",
    "locate_anchors",
    "predict",
    "read",
    "train",
]
_MODULES = ("tables", "models", "positions", "training", "regressor", "boards")  # lightest first


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or mypy would accept any name

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if found := getattr(import_module(f".api.{module}", __name__), name, None):
                return found
        raise AttributeError(f"module 'ftmkit' has no attribute {name!r}")
