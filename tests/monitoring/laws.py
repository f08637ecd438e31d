"""Tables with a known law, and models watched without a database."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from baseliner.decisions.records import Costs, Matrix, OperatingPoint
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Reading
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.training import fit_runs
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.reference import build_reference
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.report import measure_rows

COSTS = Costs(prices=Matrix(fp=10, fn=40), currency="$")
MONDAY = date(2024, 1, 1)


def customers(rows, seed=0, *, shift=0.0, slope=1.2, base=-1.5, ids=None, week=None, blank=0.0):
    """The log-odds of churn are base + slope·tickets − 0.8·usage + 0.7·[plan is basic]."""
    rng = np.random.default_rng([seed, rows])
    tickets, usage = rng.normal(shift, 1, rows), rng.normal(size=rows)
    plan = rng.choice(3, rows, p=[0.5, 0.47, 0.03])
    log_odds = base + slope * tickets - 0.8 * usage + 0.7 * (plan == 0)
    table = pl.DataFrame(
        {
            "tickets": tickets,
            "usage": pl.Series(np.where(rng.random(rows) < blank, np.nan, usage), nan_to_null=True),
            "spend": pl.Series(
                np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3, 1, rows)), nan_to_null=True
            ),
            "calls": rng.poisson(0.3, rows).astype(float),
            "plan": pl.Series(["basic", "plus", "pro"]).gather(plan),
            "churned": pl.Series(["no", "yes"]).gather((rng.logistic(size=rows) < log_odds).astype(int)),
        }
    )
    if ids is not None:
        table = table.with_columns(customer_id=pl.format(f"{ids}-{{}}", pl.int_range(rows)))
    if week is not None:
        days = pl.Series([MONDAY + timedelta(weeks=week, days=day) for day in range(7)]).cast(
            pl.Datetime("us")
        )
        table = table.with_columns(day=days.gather(np.arange(rows) % 7))
    return table


def weeks(numbers, rows=600, **law):
    return pl.concat(customers(rows, 1000 + week, week=week, ids=f"w{week}", **law) for week in numbers)


def amounts(rows, seed, offset=0.0, shift=0.0):
    table, noise = customers(rows, seed, shift=shift), np.random.default_rng(seed).normal(size=rows)
    return table.with_columns(
        churned=50 + offset + 10 * pl.col("tickets") + noise * np.exp(table["tickets"] / 2)
    )


def tiers(rows, seed, shift=0.0, sign=1):
    table, luck = customers(rows, seed, shift=shift), np.random.default_rng(seed).gumbel(size=(rows, 3))
    pull = np.column_stack([sign * 1.5 * table["tickets"].to_numpy(), table["usage"], np.zeros(rows)])
    return table.with_columns(churned=pl.Series(["a", "b", "c"]).gather((pull + luck).argmax(axis=1)))


def outside(rows, seed):
    """Scores that rank well, and are far too high, as under class weights."""
    log_odds = 0.5 + 1.2 * pl.col("tickets") - 0.8 * pl.col("usage")
    return customers(rows, seed).with_columns(risk=1 / (1 + (-log_odds).exp()))


@dataclass(frozen=True)
class Watched:
    monitored: MonitoredModel
    reference: Reference

    def __call__(self, table, **options):
        return measure_rows(self.monitored, self.reference, table, **options)


def problem_of(table, target="churned", **settings):
    profile = profile_frame(table, Reading(format="parquet"))
    return prepare(table, profile, TrainingSettings(target=target, holdout=0, **settings))


def watched(table, target="churned", model="ridge", companions=(), **settings):
    problem = problem_of(table, target, models=(model,), **settings)
    (run,) = fit_runs(problem, [model], lambda *_: None)
    point = (
        OperatingPoint(run=1, threshold=0.2, costs=COSTS)
        if problem.task == "binary"
        else OperatingPoint(run=1)
    )
    monitored = MonitoredModel(run.model, point, target, settings.get("time"), settings.get("group"))
    return Watched(monitored, build_reference(monitored, table, run.predictions, run.metrics, companions))


def kinds(report):
    return {(alert.kind, alert.column) for alert in report.alerts}
