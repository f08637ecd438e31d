"""How often automatic retraining promotes a model that turns out worse, and how often a better one.

Each history is played through the product's own services, in a home of its own. A period's outcomes come
at each turn, and set off a retraining. The truth is the cost that the world's own chances lead one to expect.
"""

import argparse
import io
import json
import math
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, Matrix, OperatingPoint, PromotionRequest
from baseliner.ingest.records import ReadOptions
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import Workspace, open_workspace
from baseliner.services.deployment.live import promotion_history
from baseliner.services.deployment.promotions import promote
from baseliner.services.monitoring.intake import take_in
from baseliner.services.monitoring.requests import FileOptions, ProjectRequest, receive
from baseliner.services.monitoring.settings import change_settings
from baseliner.services.retraining.remedies import list_retrainings
from baseliner.services.retraining.retraining import take_turn
from baseliner.services.training.runs import get_run, load_model
from baseliner.services.training.trainings import train_file
from baseliner.settings import Settings
from benchmarks.worlds import PERIODS_A_YEAR, World, draw_world

TURNS = 8
CLEAR_GAIN = 0.05  # of the live model's cost
ANGLES = (0, 60, 150)  # by which a column that matters turns into one that does not, from the second turn
WINDOWS = (0, 4)
USUAL = World(customers=3000, periods=6, log_odds=-3.2)
WORLDS = {
    "Independent rows": replace(USUAL, returning=False),
    "Monthly, delay 1": USUAL,
    "Monthly, delay 2": replace(USUAL, delay=2),
    "Monthly, delay 4": replace(USUAL, delay=4, periods=10),
    "Weekly, delay 1": replace(USUAL, step="1w"),
    "Weekly, delay 3": replace(USUAL, step="1w", delay=3, periods=8),
    "Seasons": replace(USUAL, periods=12, season=0.5),
    "0.3% positives": replace(USUAL, customers=15_000, periods=4, log_odds=-6.2, returning=False),
}


@dataclass(frozen=True)
class History:
    """Gains are shares of the true cost of the model that was live."""

    world: str
    seed: int
    angle: int
    window: int
    promoted: list[tuple[float, float]]  # each automatic promotion's gain, over a quarter and over a year
    challengers: list[tuple[float, bool]]  # each one's gain over a quarter, and whether it ever went live


def turned(rows: pl.DataFrame, degrees: int) -> pl.DataFrame:
    """Concept drift, with each row's true chance and each column's distribution as they were."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    usage, age = pl.col("usage"), pl.col("age")
    return rows.with_columns(usage=(cos * usage + sin * age).round(2), age=(cos * age - sin * usage).round(2))


def as_file(rows: pl.DataFrame) -> io.BytesIO:
    return io.BytesIO(rows.drop("chance", strict=False).write_csv().encode())


def play(workspace: Workspace, name: str, seed: int, angle: int, window: int, model: str) -> History:
    world, direct, project = WORLDS[name], Direct(workspace), f"history-{seed}"
    drawn, year = draw_world(world, seed, TURNS + world.delay), PERIODS_A_YEAR[world.step]
    first, *rest = drawn.later.with_columns(chance=drawn.chance).iter_slices(world.customers)
    periods = [first, *(turned(rows, angle) for rows in rest)]
    costs = Costs(prices=Matrix(fp=10, fn=round(10 / (1.5 * drawn.chance.mean()))))

    def gain(new: OperatingPoint, old: OperatingPoint, turn: int, ahead: int) -> float:
        rows = pl.concat(periods[turn + world.delay :][:ahead])

        def cost(point: OperatingPoint) -> float:
            policy, scores = (
                policy_of(point),
                load_model(workspace, get_run(workspace, point.run)).predict(rows),
            )
            return float(np.mean(policy.row_costs(rows["chance"].to_numpy(), policy.flag(scores), None)))

        return 1 - cost(new) / cost(old)

    given = {"target": "left", "positive": "1", "models": [model]}
    (run,) = train_file(workspace, direct, project, as_file(drawn.table), "t.csv", ReadOptions(), given).runs
    live = promote(workspace, direct, PromotionRequest(run=run.id, costs=costs))
    change_settings(workspace, project, {"retrain_window": window, "promote_automatically": True})
    promoted, gains = [], {}
    for turn in range(TURNS):
        batch = receive(workspace, project, as_file(periods[turn]), "batch.csv", "batch", FileOptions())
        take_in(workspace, direct, batch)
        take_turn(workspace, direct, ProjectRequest(project, "outcomes"))
        history = {one.id: one for one in promotion_history(workspace, project)}
        for one in (history[id] for id in sorted(history) if id > live.id):
            promoted.append(
                (gain(one.point, live.point, turn, year // 4), gain(one.point, live.point, turn, year))
            )
            live = one
        for made in list_retrainings(workspace, project, 1):
            found = made.challenge
            gains.setdefault(made.id, gain(found.point, history[found.promotion].point, turn, year // 4))
    challengers = [(gains[one.id], bool(one.promoted)) for one in list_retrainings(workspace, project, TURNS)]
    return History(name, seed, angle, window, promoted, challengers)


def histories(names: list[str], repeats: range, model: str) -> Iterator[History]:
    for repeat, (number, (name, angle, window)) in product(
        repeats, enumerate(product(WORLDS, ANGLES, WINDOWS))
    ):
        if name in names:
            with tempfile.TemporaryDirectory() as folder:
                urls = {"database_url": f"sqlite:///{folder}/db.sqlite", "storage_url": f"{folder}/files"}
                workspace = open_workspace(replace(Settings.from_environment(), home=Path(folder), **urls))
                yield play(workspace, name, 1000 * repeat + number, angle, window, model)
                workspace.database.engine.dispose()


def table_row(name: str, played: list[History]) -> str:
    promoted = np.array([gains for one in played for gains in one.promoted]).reshape(-1, 2)
    better = [[went for gain, went in one.challengers if gain >= CLEAR_GAIN] for one in played]
    mended = [bool(one.promoted) for one, found in zip(played, better, strict=True) if found]
    cells = (
        name,
        sum(len(one.challengers) for one in played),
        len(promoted),
        *(promoted < 0).sum(axis=0),
        f"{np.median(promoted[:, 0]):.0%}" if len(promoted) else "",
        f"{sum(map(sum, better))} of {sum(map(len, better))}",
        f"{sum(mended)} of {len(mended)}",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="histories of each world, change and window")
    parser.add_argument("--world", action="append", choices=list(WORLDS))
    parser.add_argument("--model", default="ridge")
    parser.add_argument(
        "--record", type=Path, help="a file to which each history is added, as a line of JSON"
    )
    options, played = parser.parse_args(), []
    for one in histories(options.world or list(WORLDS), range(options.repeats), options.model):
        played.append(one)
        if options.record:
            with options.record.open("a") as file:
                print(json.dumps(asdict(one)), file=file)
    print(
        "| World | Challengers | Promoted | Worse over a quarter | Worse over a year | Median gain "
        "| Better challengers promoted | Histories with one that got a promotion |"
    )
    print("| --- " * 8 + "|")
    for name in dict.fromkeys(one.world for one in played):
        print(table_row(name, [one for one in played if one.world == name]))
    print(table_row("All", played))
    print(table_row("Of those, with no concept drift", [one for one in played if not one.angle]))


if __name__ == "__main__":
    main()
