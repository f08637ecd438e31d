"""The demo's year: a column breaks and is repaired, customers change, the model ages and is retrained."""

import io
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from baseliner.db.schema import now
from baseliner.decisions.records import Costs, Matrix, PromotionRequest
from baseliner.ingest.records import ReadOptions
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.sample import churn_table
from baseliner.services.deployment.promotions import promote
from baseliner.services.monitoring.intake import take_in
from baseliner.services.monitoring.requests import FileKind, ProjectRequest, receive
from baseliner.services.retraining.remedies import retraining_request
from baseliner.services.retraining.retraining import retrain
from baseliner.services.training.trainings import train_file

ROWS_A_WEEK = 2000
TRAINING_WEEKS, WEEKS = 20, 52
BLANK_WEEKS = range(11, 14)
MORE_TICKETS_FROM, RIVAL_FROM, RETRAINED_AT, WALLETS_FROM = 22, 31, 39, 50
COSTS = Costs(prices=Matrix(fp=40, fn=120, tp=40), currency="$", volume=10_000, unit="customers")


def week_table(week: int) -> pl.DataFrame:
    """Week 0 is the first under watch, and the last ended on the latest Sunday."""
    rng = np.random.default_rng(seed := week + TRAINING_WEEKS)
    table = churn_table(2 * ROWS_A_WEEK, 1000 + seed)
    # Choosing customers by their tickets changes who they are, and leaves the law of churn as it was.
    odds = 1.5 ** table["support_tickets"].to_numpy() if week >= MORE_TICKETS_FROM else np.ones(table.height)
    table = table[rng.choice(table.height, ROWS_A_WEEK, replace=False, p=odds / odds.sum())]
    today = now().date()
    monday = datetime.combine(today, datetime.min.time()) - timedelta(
        days=today.weekday(), weeks=WEEKS - week
    )
    days = pl.Series("scored_on", [(monday + timedelta(days=day)).date() for day in range(7)])
    table = table.with_columns(days.gather(rng.integers(0, 7, ROWS_A_WEEK)))
    luck = pl.Series(rng.random(ROWS_A_WEEK))
    if week in BLANK_WEEKS:
        table = table.with_columns(pl.when(luck > 0.7).then("tenure_months"))
    if week >= RIVAL_FROM:  # a rival buys out long contracts, whose holders the model takes for safe
        lured = (pl.col("contract") == "two years") & (luck < 0.55)
        table = table.with_columns(churned=pl.when(lured).then(pl.lit("yes")).otherwise("churned"))
    if week >= WALLETS_FROM:
        table = table.with_columns(payment=pl.when(luck > 0.88).then(pl.lit("wallet")).otherwise("payment"))
    return table


def play_year(workspace: Workspace, attempt: Attempt, project: str) -> str:
    def weeks(start: int, end: int) -> pl.DataFrame:
        return pl.concat(week_table(week) for week in range(start, end))

    def as_file(table: pl.DataFrame) -> io.BytesIO:
        return io.BytesIO(table.write_csv().encode())

    def send(table: pl.DataFrame, name: str, kind: FileKind, start: float, end: float) -> None:
        take_in(workspace, Step(attempt, start, end), receive(workspace, project, as_file(table), name, kind))

    given = {
        "target": "churned",
        "id": "customer_id",
        "time": "scored_on",
        "models": ["dummy", "ridge", "lasso"],
    }
    history = as_file(weeks(-TRAINING_WEEKS, 0))
    runs = train_file(
        workspace, Step(attempt, 0, 0.2), project, history, "history.csv", ReadOptions(), given
    ).runs
    (run,) = (run for run in runs if run.model == "ridge")
    promote(workspace, Step(attempt, 0.2, 0.3), PromotionRequest(run=run.id, costs=COSTS, by="the demo"))
    send(weeks(0, RETRAINED_AT), f"weeks 1 to {RETRAINED_AT}.csv", "batch", 0.3, 0.6)
    retraining = retrain(
        workspace, Step(attempt, 0.6, 0.75), ProjectRequest(project, "alert", RETRAINED_AT - RIVAL_FROM)
    )
    promote(
        workspace, Step(attempt, 0.75, 0.8), retraining_request(workspace, project, retraining.id, "the demo")
    )
    latest = weeks(RETRAINED_AT, WEEKS)
    send(latest.drop("churned"), f"weeks {RETRAINED_AT + 1} to {WEEKS}.csv", "batch", 0.8, 0.9)
    known = latest.head(-ROWS_A_WEEK).select("customer_id", "scored_on", "churned")
    send(known, "outcomes.csv", "outcomes", 0.9, 1.0)
    return project
