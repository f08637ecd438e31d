"""Baseliner. The solver's public names load on first use, so that importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baseliner.modeling.estimators import LinearPathCV, LogisticPathCV
    from baseliner.modeling.solver.arrays import linear_path, logistic_path, softmax_path
    from baseliner.modeling.solver.warm import warm_up

__all__ = ["LinearPathCV", "LogisticPathCV", "linear_path", "logistic_path", "softmax_path", "warm_up"]

_MODULES = {
    "LinearPathCV": "estimators",
    "LogisticPathCV": "estimators",
    "linear_path": "solver.arrays",
    "logistic_path": "solver.arrays",
    "softmax_path": "solver.arrays",
    "warm_up": "solver.warm",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"baseliner.modeling.{_MODULES[name]}"), name)
