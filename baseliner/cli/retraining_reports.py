"""Prints what retraining and replays found."""

import click

from baseliner.cli import console
from baseliner.db.retrainings import Retraining
from baseliner.monitoring.replay_story import show_range
from baseliner.monitoring.retraining_records import Replay


def print_retraining(retraining: Retraining) -> None:
    challenge = retraining.challenge
    console.say(
        f"Run {retraining.run} was trained on {challenge.rows:,} rows.", challenge.sentence, *challenge.notes
    )
    if retraining.promoted:
        console.say(f"It went live, as promotion {retraining.promoted}.")
    else:
        console.say(challenge.held_back or "Add --promote to put it live.")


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
