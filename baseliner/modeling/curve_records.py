"""Thinned curves, small enough to store with a run and send to a page. Imports nothing heavy."""

from msgspec import Struct


class Calibration(Struct, frozen=True):
    """Bins of about equal count: the mean score in each, and the share that was positive."""

    predicted: tuple[float, ...]
    observed: tuple[float, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]
    rows: tuple[int, ...]


class Curve(Struct, frozen=True):
    """Points from the highest threshold down. They give the ROC, precision-recall, gain and lift curves."""

    index: int  # of the fold or the class
    rows: int
    base_rate: float
    threshold: tuple[float, ...]
    fpr: tuple[float, ...]
    recall: tuple[float, ...]
    precision: tuple[float, ...]
    flagged: tuple[float, ...]  # as a share of all rows
    calibration: Calibration


class Curves(Struct, frozen=True):
    overall: Curve | None = None  # two classes: all folds pooled
    folds: tuple[Curve, ...] = ()  # two classes: each fold that holds both
    classes: tuple[Curve, ...] = ()  # many classes: each against the rest
