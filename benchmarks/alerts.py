"""False alarms and power of the verdict on performance, in worlds whose truth is known, beside the peers'.

python -m benchmarks.alerts [--models 10] [--peers] [WORLD ...]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from baseliner.decisions.records import OperatingPoint
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Reading
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.training import fit_runs
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.reference import build_reference
from baseliner.monitoring.report import measure_rows
from baseliner.monitoring.sequential import judge
from benchmarks.environments import peer_python
from benchmarks.monitoring import PEERS
from benchmarks.worlds import World, draw_world

HISTORY, LATER = 12, 36  # periods
DECAY = 0.004  # of AUC in each period
# Each has about 300 positives a period.
WORLDS = {
    "independent": World(3000, log_odds=-2.5, returning=False),
    "monthly, delay 1": World(3400, log_odds=-1.95),
    "monthly, delay 2": World(3400, delay=2, log_odds=-2.6),
    "weekly, delay 4": World(3500, step="1w", delay=4, log_odds=-3.35),
    "seasons": World(3400, log_odds=-1.95, season=0.25),
    "0.3% positives": World(100_000, log_odds=-6.2, returning=False),
    "approved only": World(4200, log_odds=-2.5, returning=False),
}


@dataclass
class Trial:
    """One model, with the periods that come after its table."""

    monitored: MonitoredModel
    reference: object
    past: list[pl.DataFrame]  # with out-of-fold scores, which the peers take as their reference
    periods: list[pl.DataFrame]
    auc: float
    rng: np.random.Generator

    def worse(self, period: pl.DataFrame, drop: float) -> pl.DataFrame:
        """Shuffling a share of the outcomes lowers AUC by that share of its lead over chance."""
        left = period["left"].to_numpy().copy()
        chosen = np.flatnonzero(~np.isnan(left) & (self.rng.random(len(left)) < drop / (self.auc - 0.5)))
        left[chosen] = self.rng.permutation(left[chosen])
        return period.with_columns(pl.Series("left", left, nan_to_null=True))

    def follow(self, periods: list[pl.DataFrame], before: list = ()) -> tuple[list, list[str], list[bool]]:
        """The evidence, each period's verdict, and whether it has any alert."""
        history, verdicts, alerted = list(before), [], []
        for period in periods:
            report = measure_rows(self.monitored, self.reference, period)
            history.append(("", report.outcomes.evidence))
            verdict, alert = judge(history)
            others = (one for one in report.alerts if one.kind not in ("relation", "calibration"))
            verdicts.append("degraded" if alert and alert.kind == "relation" else verdict.performance)
            alerted.append(bool(alert or any(others)))
        return history, verdicts, alerted


def start(name: str, seed: int) -> Trial:
    world = WORLDS[name]
    rows = draw_world(replace(world, periods=HISTORY + LATER + world.delay), seed).table
    if name == "approved only":
        rows = rows.with_columns(pl.when(pl.col("fee") - pl.col("usage") < 1.5).then("left"))
    periods = list(rows.iter_slices(world.customers))
    table, later = pl.concat(periods[:HISTORY]), periods[HISTORY + world.delay :]
    days = world.delay * (7 if world.step == "1w" else 30)
    schema = (
        {"id": "customer_id", "time": "date", "row": "snapshot", "outcome_delay_days": days}
        if world.returning
        else {}
    )
    model = "boosting" if seed % 2 and world.customers < 10_000 else "ridge"
    settings = TrainingSettings(target="left", models=(model,), holdout=0, **schema)
    problem = prepare(table, profile_frame(table, Reading(format="parquet")), settings)
    (run,) = fit_runs(problem, [model], lambda *_: None)
    point = OperatingPoint(run=1, threshold=float(np.quantile(run.model.predict(table), 0.8)))
    monitored = MonitoredModel(run.model, point, "left", schema.get("time"), schema.get("id"))
    reference = build_reference(monitored, table, run.predictions, run.metrics)
    known = pl.concat(later[:12]).drop_nulls("left")
    past = table[run.predictions.row].with_columns(
        score=run.predictions.score, period=run.predictions.row // world.customers
    )
    auc = roc_auc_score(known["left"], run.model.predict(known))
    return Trial(
        replace(monitored, overlap=world.delay), reference, past, later, auc, np.random.default_rng(seed)
    )


def ask_peers(cases: list[tuple[Trial, list[pl.DataFrame]]]) -> dict[str, list[list[bool]]]:
    with tempfile.TemporaryDirectory() as folder:
        for place, (trial, periods) in enumerate(cases):
            known = (one.drop_nulls("left") for one in periods)
            scored = (
                one.with_columns(score=trial.monitored.model.predict(one), period=n)
                for n, one in enumerate(known)
            )
            for part, frame in (("reference", trial.past), ("later", pl.concat(scored))):
                frame.select("period", "score", y=pl.col("left").cast(int)).write_parquet(
                    Path(folder, f"{place}-{part}")
                )
        script, found = Path(__file__).with_name("alerts_peers.py"), {}
        for name in PEERS:
            command = [str(peer_python(name, *PEERS[name])), "-P", str(script), name, folder, str(len(cases))]
            found[name] = json.loads(
                subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
            )
        return found


def delay(alarms: list[bool]) -> int:
    return alarms.index(True) + 1 if True in alarms else len(alarms) + 1


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def run(name: str, models: int, peers: bool) -> None:
    false, good, chance, drops, delays, cases, positives = [], [], [], [], [], [], []
    for seed in range(models):
        trial = start(name, seed)
        history, verdicts, alerted = trial.follow(trial.periods)
        false, good = false + alerted, good + [verdict == "good" for verdict in verdicts]
        positives += [period["left"].sum() for period in trial.periods]
        for at in range(0, LATER - 1, 4):  # each change follows the unchanged periods before it
            third = trial.periods[at].sample(fraction=100 / trial.periods[at]["left"].sum(), seed=at)
            chance.append(trial.follow([trial.worse(third, 1.0)], history[:at])[1] == ["degraded"])
            lower = [trial.worse(period, 0.05) for period in trial.periods[at : at + 2]]
            drops.append("degraded" in trial.follow(lower, history[:at])[1])
        decaying = [trial.worse(period, DECAY * n) for n, period in enumerate(trial.periods, start=1)]
        delays.append(delay([verdict == "degraded" for verdict in trial.follow(decaying)[1]]))
        cases += [(trial, trial.periods), (trial, decaying)] * peers
    print(f"{name}, {np.mean(positives):.0f} positives: false alarms {share(false)}, good {share(good)}")
    print(
        f"  chance {share(chance)}, 0.05 lower {share(drops)}, decay after {statistics.mean(delays):.1f} ",
        flush=True,
    )
    for peer, alarms in ask_peers(cases).items() if peers else ():
        unchanged, later = (
            [flag for one in alarms[::2] for flag in one],
            statistics.mean(map(delay, alarms[1::2])),
        )
        print(f"  {peer}: false alarms {share(unchanged)}, decay after {later:.1f} periods", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS))
    parser.add_argument("--models", type=int, default=10)
    parser.add_argument("--peers", action="store_true")
    given = parser.parse_args()
    for world in given.worlds:
        run(world, given.models, given.peers)
