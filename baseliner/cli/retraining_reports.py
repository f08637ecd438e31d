"""Prints what retraining, shadows and replays found."""

import click

from baseliner.cli import console
from baseliner.db.retrainings import Retraining
from baseliner.db.shadows import Shadow
from baseliner.decisions.wording import money_per_volume, per_volume
from baseliner.modeling.metric_catalog import METRICS, format_score
from baseliner.monitoring.replay_story import show_range
from baseliner.monitoring.retraining_records import Replay


def print_retraining(retraining: Retraining) -> None:
    challenge, run = retraining.challenge, retraining.run
    made = f"is run {challenge.recalibrates}, recalibrated" if challenge.recalibrates else "was trained"
    console.say(f"Run {run} {made} on {challenge.rows:,} rows.", challenge.sentence, *challenge.notes)
    if retraining.promoted:
        console.say(f"It went live, as promotion {retraining.promoted}.")
    elif challenge.held_back is None:
        console.say("Add --promote to put it live.")
    else:
        undecided = challenge.standing != "worse"
        advice = f"To judge it as more outcomes arrive: baseliner promote {run} --shadow"
        console.say(challenge.held_back, advice if undecided else None)
        if not challenge.window:
            console.say("It learned from all rows. If outcomes have changed lately, try --window PERIODS.")


def print_shadow(shadow: Shadow) -> None:
    trial = shadow.trial
    console.say(f"Run {shadow.run} is in shadow, and decides nothing.", trial.sentence, *trial.notes)
    console.say(trial.held_back or "It has won. To put it live: baseliner shadow --promote")
    if trial.metric and trial.by_period:
        costs = trial.point.costs
        name = f"Cost {per_volume(costs)}" if costs else METRICS[trial.metric].label

        def show(value: float | None) -> str:
            return money_per_volume(value, costs) if costs and value is not None else format_score(value)

        click.echo()
        console.print_table(
            ["Period", "Rows", f"{name}, run {shadow.run}", "Live model"],
            [(one.label, f"{one.rows:,}", show(one.candidate), show(one.live)) for one in trial.by_period],
        )


def print_replay(replay: Replay) -> None:
    console.say(*replay.story)
    click.echo()
    task, costs = replay.task, replay.order.costs
    console.print_table(
        ["Retrain", "Times", replay.loss_name, "Saving against never"],
        [
            (
                s.name,
                s.retrainings,
                show_range(s.loss, task, costs),
                show_range(s.saving, task, costs) * bool(s.every),
            )
            for s in replay.strategies
        ],
    )
    click.echo()
    console.say(*replay.notes)
