"""How a training's scores were validated, as far as that decides what they estimate."""

from functools import lru_cache

from baseliner.ingest.names import listed, normalise_name
from baseliner.modeling.proposal import repeats
from baseliner.modeling.sentences import days_in_words
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.training.trainings import get_training, validation_version


@lru_cache(maxsize=65_536)
def validation_of(workspace: Workspace, training_id: int) -> str:
    """Words that follow "validated". Scores can be ranked together only where these are the same.

    The seed, the number of folds and the holdout's share change only the luck of the draw.
    """
    training = get_training(workspace, training_id)
    settings, short = training.settings, any(finding.kind == "few-times" for finding in training.findings)
    returning = settings.id is not None and repeats(
        load_profile(workspace, get_dataset(workspace, training.dataset)), settings.id
    )
    if settings.time is None or (short and settings.id and (returning or settings.row == "snapshot")):
        unit = settings.group or (settings.id if returning else None)
        return f"with each {_named(unit)} in one fold" if unit else "on shuffled rows"
    words = f"forward in {_named(settings.time)}"
    if settings.group:
        words += f", on new values of {_named(settings.group)}"
    if validation_version(training) < 2:
        return f"{words}, by an earlier version that left no gap"
    if not any(finding.kind == "gap" and finding.severity == "note" for finding in training.findings):
        return words
    delay = settings.outcome_delay_days
    return f"{words}, with a gap" + (f" of {days_in_words(delay)}" if delay else "")


def _named(column: str) -> str:
    return listed([normalise_name(column)])
