"""Fitted models. They are stored as JSON and plain arrays, so they outlive the libraries that fitted them."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.errors import UserError
from baseliner.modeling.features import Features, Floats, numbers
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.records import Task

Link = Literal["identity", "log", "logistic", "softmax", "one-vs-rest"]

FORMAT = 2
CHUNK_ROWS = 1 << 16  # the working arrays of this many rows stay in the processor's cache
LARGEST_EXPONENT = 700.0
SUREST = 1e-9  # a score of 0 or 1 is taken to be this near to it
ROWS_FOR_A_FEATURE = 10  # with fewer, a linear model scores its own rows more surely than new ones


def respond(link: Link, predictor: Floats) -> Floats:
    """Scores from a linear predictor, which has the classes on its last axis where there are many."""
    if link == "identity":
        return predictor
    if link == "log":
        return np.asarray(np.exp(np.minimum(predictor, LARGEST_EXPONENT)))
    if link == "logistic":
        return 1 / (1 + respond("log", -predictor))
    if link == "softmax":
        chances = np.exp(predictor - predictor.max(axis=-1, keepdims=True))
    else:
        chances = respond("logistic", predictor)
    shares: Floats = chances / chances.sum(axis=-1, keepdims=True)
    return shares


def log_odds(chances: Floats) -> Floats:
    chances = chances.clip(SUREST, 1 - SUREST)
    return np.log(chances / (1 - chances))


@dataclass(frozen=True)
class Breakdown:
    """Rows' predictors, split by column. With many classes, each array has a last axis for them."""

    base: Floats  # the average training row's
    parts: Floats  # (rows, the model's columns)

    @property
    def total(self) -> Floats:
        return np.asarray(self.base + self.parts.sum(axis=1))


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """What any fitted model can be asked. The fields that a subclass adds are arrays, and are stored."""

    trained_elsewhere: ClassVar[bool] = False  # its column holds scores, and its features are unknown

    features: Features
    classes: tuple[str, ...]
    link: Link

    @property
    def task(self) -> Task:
        if not self.classes:
            return "regression"
        return "binary" if self.link == "logistic" else "multiclass"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.features.columns

    @property
    def coefficients(self) -> dict[str, float] | None:
        return None

    @property
    def intercept(self) -> float | dict[str, float] | None:
        return None

    @abstractmethod
    def predict(self, frame: pl.DataFrame) -> Floats: ...

    @abstractmethod
    def strength(self) -> Floats:
        """How much it leans on each feature, read from the model alone. It picks what to show first."""

    @abstractmethod
    def shifted(self, offset: Floats) -> Self:
        """The same model, with an offset added to each output of its predictor."""

    def breakdown(self, frame: pl.DataFrame) -> Breakdown | None:
        """None where the predictor is no sum over the columns."""
        return None

    def scorable(self, frame: pl.DataFrame) -> NDArray[np.bool_]:
        return np.ones(frame.height, bool)

    def flatters(self, rows: int) -> bool:
        """Whether, fitted on so many rows, it scores them more surely than new ones."""
        return not self.trained_elsewhere

    def capped(self, predictor: Floats) -> Floats:
        return predictor

    def respond(self, predictor: Floats) -> Floats:
        return respond(self.link, self.capped(predictor))

    def to_bytes(self) -> bytes:
        values: dict[str, Any] = {one.name: getattr(self, one.name) for one in fields(self)}
        header = Header(FORMAT, type(self).__name__, *map(values.pop, ("features", "classes", "link")))
        buffer = io.BytesIO()
        text = np.frombuffer(msgspec.json.encode(header), np.uint8)
        np.savez(buffer, allow_pickle=False, header=text, **values)
        return buffer.getvalue()

    def _chunks(self, frame: pl.DataFrame) -> Iterator[tuple[slice, pl.DataFrame]]:
        present = set(frame.columns)
        if absent := [repr(column) for column in self.columns if column not in present]:
            raise UserError(f"The model needs columns that these rows lack: {', '.join(absent)}. Add them.")
        if frame.height <= CHUNK_ROWS:
            yield slice(None), frame
            return
        for start in range(0, frame.height, CHUNK_ROWS):
            yield slice(start, start + CHUNK_ROWS), frame.slice(start, CHUNK_ROWS)

    def _by_task(self, values: Floats) -> Floats:
        """Drop the last axis, of outputs, unless there are many classes."""
        return values if self.task == "multiclass" else values[..., 0]


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    coef: Floats  # (outputs, features), per unit
    bias: Floats  # (outputs,)
    fill: Floats  # (terms,): what a missing term is taken to be
    mean: Floats  # (features,), over the training rows once filled
    sd: Floats
    ceiling: Floats = field(default_factory=lambda: np.array(np.inf))  # (): of the predictor of a log target

    @property
    def coefficients(self) -> dict[str, float]:
        names = self.features.names
        if self.task == "multiclass":
            names = [f"{label}: {name}" for label in self.classes for name in names]
        return dict(zip(names, self.coef.ravel().tolist(), strict=True))

    @property
    def intercept(self) -> float | dict[str, float]:
        if self.task == "multiclass":
            return dict(zip(self.classes, self.bias.tolist(), strict=True))
        return float(self.bias[0])

    @cached_property
    def base(self) -> Floats:
        """The mean linear predictor over the training rows, to which contributions are added."""
        return self._by_task(self.bias + self.coef @ self.mean)

    def capped(self, predictor: Floats) -> Floats:
        return np.minimum(predictor, self.ceiling) if self.link == "log" else predictor

    def strength(self) -> Floats:
        return np.asarray(np.abs(self.coef * self.sd).sum(axis=0))

    def shifted(self, offset: Floats) -> Self:
        return replace(self, bias=self.bias + offset, ceiling=np.asarray(self.ceiling + offset[0]))

    def flatters(self, rows: int) -> bool:
        return self.features.size * ROWS_FOR_A_FEATURE > rows

    def breakdown(self, frame: pl.DataFrame) -> Breakdown:
        return Breakdown(self.base, self.contributions(frame))

    def predict(self, frame: pl.DataFrame) -> Floats:
        return self.respond(self.linear_predictor(frame))

    def linear_predictor(self, frame: pl.DataFrame) -> Floats:
        total = np.zeros((frame.height, len(self.bias)))
        for rows, chunk in self._chunks(frame):
            part = total[rows]
            for _, effect in self._effects(chunk):
                part += effect
        return self._by_task(total) + self.base

    def contributions(self, frame: pl.DataFrame) -> Floats:
        """Each source column's share of the linear predictor. Two columns halve their interaction."""
        places = {column: place for place, column in enumerate(self.columns)}
        total = np.zeros((frame.height, len(places), len(self.bias)), order="F")
        for rows, chunk in self._chunks(frame):
            for sources, effect in self._effects(chunk):
                for column in sources:
                    total[rows, places[column]] += effect / len(sources)
        return self._by_task(total)

    def _effects(self, frame: pl.DataFrame) -> Iterator[tuple[tuple[str, ...], Floats]]:
        """The centred effect, as (rows, outputs), of each term and category that has any."""
        for place in self._active_terms:
            centred = self.features.terms[place].values(frame) - self.mean[place]
            centred[np.isnan(centred)] = self.fill[place] - self.mean[place]
            yield self.features.sources[place], centred[:, None] * self.coef[:, place]
        for category, effects in zip(self.features.categories, self._level_effects, strict=True):
            if effects is not None:
                yield (category.column,), effects.take(category.codes(frame), axis=0)

    @cached_property
    def _active_terms(self) -> list[int]:
        return np.flatnonzero(self.coef[:, : len(self.fill)].any(axis=0)).tolist()

    @cached_property
    def _level_effects(self) -> list[Floats | None]:
        """For each category, the effect of each code. The reference comes last, where −1 finds it."""
        return [
            np.vstack([coef.T, np.zeros(len(coef))]) - coef @ self.mean[span] if coef.any() else None
            for span in self.features.spans
            for coef in [self.coef[:, span]]
        ]


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    """A forest or boosted trees, with the calibration that turns the sum of their leaves into a score."""

    centre: Floats  # (terms,): trees see (term − centre) / scale in single precision
    scale: Floats
    ranks: NDArray[np.float32]  # the number that trees see for each code of each category, −1 first
    roots: NDArray[np.int32]
    outputs: NDArray[np.int32]  # (trees,): the first output to which a tree's leaves add
    nodes: NDArray[np.void]  # see `trees.NODE`
    leaves: Floats  # (leaves, values)
    start: Floats  # (outputs,): the sum before any tree
    floor: Floats  # (): above 0 where the sums are shares, which are kept this far from 0 and 1
    slope: Floats  # (): the calibration
    bias: Floats  # (outputs,)

    def predict(self, frame: pl.DataFrame) -> Floats:
        return self.respond(self._by_task(self.slope * self.margins(frame) + self.bias))

    def strength(self) -> Floats:
        """The number of splits. Those on a category, which is one input, are shared among its levels."""
        sizes = np.array(
            [1] * len(self.features.terms) + [category.size for category in self.features.categories]
        )
        splits = self.nodes["input"][self.nodes["left"] != self.nodes["right"]]
        return np.repeat(np.bincount(splits, minlength=len(sizes)) / np.maximum(sizes, 1), sizes)

    def shifted(self, offset: Floats) -> Self:
        return replace(self, bias=self.bias + offset)

    def margins(self, frame: pl.DataFrame) -> Floats:
        """The trees' verdict on the link's scale, before calibration, as (rows, outputs)."""
        from baseliner.modeling.trees import add_leaves, tree_inputs

        sums = np.tile(self.start, (frame.height, 1))
        for rows, chunk in self._chunks(frame):
            inputs = tree_inputs(self.features, self.centre, self.scale, self.ranks, chunk)
            add_leaves(inputs, self.roots, self.outputs, self.nodes, self.leaves, sums[rows])
        if not self.floor:
            return sums
        rest = 1 - sums + self.floor if self.link == "logistic" else 1.0
        return np.log((sums + self.floor) / rest)


@dataclass(frozen=True, eq=False)
class ExternalModel(Model):
    """A model trained elsewhere, whose scores arrive in its one column, and their calibration."""

    trained_elsewhere = True

    # With these defaults, which older stored runs have, the column passes through as it is.
    slope: Floats = field(default_factory=lambda: np.array(1.0))
    bias: Floats = field(default_factory=lambda: np.zeros(1))

    def shifted(self, offset: Floats) -> Self:
        return replace(self, bias=self.bias + offset)

    def strength(self) -> Floats:
        return np.zeros(self.features.size)

    def scorable(self, frame: pl.DataFrame) -> NDArray[np.bool_]:
        return frame[self.columns[0]].is_between(0, 1).fill_null(False).to_numpy()

    def predict(self, frame: pl.DataFrame) -> Floats:
        if self.slope == 1 and not self.bias.any():
            return self._scores(frame)
        return self.respond(self._by_task(self.slope * self.margins(frame) + self.bias))

    def margins(self, frame: pl.DataFrame) -> Floats:
        """The log-odds of its scores, before calibration, as (rows, 1)."""
        return log_odds(self._scores(frame))[:, None]

    def _scores(self, frame: pl.DataFrame) -> Floats:
        (column,) = self.columns
        scores = np.concatenate([numbers(chunk[column]) for _, chunk in self._chunks(frame)])
        if wrong := np.count_nonzero(~((scores >= 0) & (scores <= 1))):
            raise UserError(
                f"{column!r} is blank or outside 0 to 1 in {wrong:,} of {len(scores):,} rows. "
                "Give every row a probability."
            )
        return scores


class Header(msgspec.Struct):
    format: int
    kind: str
    features: Features
    classes: tuple[str, ...]
    link: Link


def load_model(data: bytes) -> Model:
    arrays = dict(np.load(io.BytesIO(data)))
    header = msgspec.json.decode(arrays.pop("header").tobytes(), type=Header)
    if header.format > FORMAT:
        raise UserError("This model was stored by a newer Baseliner. Upgrade to use it.")
    (name,) = {kind.stored_as for kind in MODEL_KINDS.values() if kind.stored_as.endswith(f":{header.kind}")}
    stored_as: type[Model] = resolve_name(f"{__package__}.{name}")
    return stored_as(header.features, header.classes, header.link, **arrays)
