"""Scores, decisions and reasons for new rows, under a promotion."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from msgspec import UNSET
from numpy.typing import NDArray

from baseliner.decisions.control import in_control
from baseliner.decisions.costs import Flags, Floats
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Promotion, Reason, ScoredRow
from baseliner.ingest.cells import as_text
from baseliner.modeling.model import Model

REASONS = 3
DECIMALS = 3  # of a reason's effect


@dataclass(frozen=True)
class Scores:
    score: Floats
    decision: NDArray[Any] | None
    control: Flags | None
    by_class: dict[str, Floats]
    causes: NDArray[np.int64] | None  # (rows, reasons): places among the model's columns
    effects: Floats | None  # the same shape, with 0 where a row has fewer reasons


def needed_columns(model: Model, promotion: Promotion) -> list[str]:
    needed = (*model.columns, *policy_of(promotion.point).columns, promotion.id_column)
    return [name for name in dict.fromkeys(needed) if name]


def score(model: Model, promotion: Promotion, frame: pl.DataFrame) -> Scores:
    if breakdown := model.breakdown(frame):
        values, shares = model.respond(breakdown.total), breakdown.parts
    else:
        values, shares = model.predict(frame), None
    decision, control, by_class = None, None, {}
    upwards = None if shares is None else shares.sum(axis=1) >= 0
    if model.task == "binary":
        upwards = decision = policy_of(promotion.point).decide(values, frame)
        if promotion.id_column:
            control = in_control(frame[promotion.id_column], promotion.control, promotion.project)
            decision = decision & ~control
    elif model.task == "multiclass":
        by_class, likeliest = dict(zip(model.classes, values.T, strict=True)), values.argmax(axis=1)
        decision, values = np.array(model.classes)[likeliest], values.max(axis=1)
        if shares is not None:
            # What lifts every class alike lifts none of them.
            shares = shares[np.arange(len(values)), :, likeliest] - shares.mean(axis=2)
            upwards = np.ones(len(values), dtype=bool)
    if shares is None or upwards is None:
        return Scores(values, decision, control, by_class, None, None)
    return Scores(values, decision, control, by_class, *_strongest(shares, upwards))


def as_frame(model: Model, promotion: Promotion, frame: pl.DataFrame) -> pl.DataFrame:
    scores = score(model, promotion, frame)
    columns: dict[str, Any] = {
        "score": scores.score,
        "decision": pl.lit(None, pl.String) if scores.decision is None else scores.decision,
        "reasons": _reason_text(model, frame, scores),
        "promotion": promotion.id,
    }
    if scores.control is not None:
        columns["control"] = scores.control
    columns |= {f"score_{label}": values for label, values in scores.by_class.items()}
    scored: pl.DataFrame = pl.select(**columns)
    return scored


def as_rows(model: Model, promotion: Promotion, frame: pl.DataFrame) -> list[ScoredRow]:
    scores, blank = score(model, promotion, frame), [None] * frame.height
    reasons: list[Any] = blank
    if scores.causes is not None and scores.effects is not None:
        names = model.columns
        cited = np.unique(scores.causes[scores.effects != 0]).tolist()
        cells = {place: as_text(frame[names[place]]).to_list() for place in cited}
        reasons = [
            [Reason(names[k], cells[k][row], size) for k, size in zip(causes, effects, strict=True) if size]
            for row, (causes, effects) in enumerate(
                zip(scores.causes.tolist(), scores.effects.tolist(), strict=True)
            )
        ]
    decisions = blank if scores.decision is None else scores.decision.tolist()
    return [
        ScoredRow(
            value,
            decisions[row],
            reasons[row],
            promotion.id,
            UNSET if scores.control is None else bool(scores.control[row]),
            {label: float(values[row]) for label, values in scores.by_class.items()} or UNSET,
        )
        for row, value in enumerate(scores.score.tolist())
    ]


def _strongest(shares: Floats, upwards: Flags) -> tuple[NDArray[np.int64], Floats]:
    """The columns that push hardest towards each row's decision, and their effects."""
    push = np.multiply(shares, np.where(upwards, 1.0, -1.0)[:, None], order="C")
    rows, count = np.arange(len(push)), min(REASONS, push.shape[1])
    causes, effects = np.empty((len(push), count), np.int64), np.empty((len(push), count))
    for rank in range(count):
        causes[:, rank] = cause = push.argmax(axis=1)
        effects[:, rank] = np.maximum(push[rows, cause], 0)
        push[rows, cause] = -np.inf
    return causes, np.where(upwards[:, None], effects, -effects).round(DECIMALS)


def _reason_text(model: Model, frame: pl.DataFrame, scores: Scores) -> pl.Expr:
    if scores.causes is None or scores.effects is None:
        return pl.lit(None, pl.String)
    # Only the cells that are cited are turned into text, a column at a time.
    causes, effects = scores.causes.ravel(), scores.effects.ravel()
    places = np.zeros(len(causes), np.int64)  # among the texts, of which the first stands for no reason
    texts, done = [pl.LazyFrame({"text": [None]}, {"text": pl.String})], 1
    sign = pl.when(pl.col("effect") > 0).then(pl.lit(" (+")).otherwise(pl.lit(" ("))
    for column, name in enumerate(model.columns):
        cited = np.flatnonzero((causes == column) & (effects != 0))
        if len(cited):
            places[cited] = done + np.arange(len(cited))
            done += len(cited)
            cells = as_text(frame[name].gather(cited // scores.causes.shape[1])).fill_null("blank")
            text = pl.concat_str(pl.lit(f"{name} = "), "cell", sign, "effect", pl.lit(")"))
            texts.append(pl.LazyFrame({"cell": cells, "effect": effects[cited]}).select(text=text))
    every = pl.concat(texts).collect().to_series()
    parts = [pl.lit(every.gather(rank)) for rank in places.reshape(scores.causes.shape).T]
    return pl.concat_str(parts, separator="; ", ignore_nulls=True)
