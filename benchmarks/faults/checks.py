"""Compares an install with the account. Each check yields its violations."""

import math
from collections import Counter, defaultdict
from datetime import timedelta

import sqlalchemy as sa

from baseliner.db.batches import batches
from baseliner.db.datasets import datasets
from baseliner.db.decisions import promotions
from baseliner.db.jobs import jobs
from baseliner.db.runs import runs, trainings
from baseliner.monitoring.log import ID, PREDICTION, SCORE, TIME
from baseliner.services.core.attempts import Direct
from baseliner.services.data.datasets import PROFILE_FILE, TABLE_FILE
from baseliner.services.data.reading import READ
from baseliner.services.monitoring.health import list_periods
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.log import Log
from baseliner.services.training.runs import MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE
from benchmarks.faults.account import Row, rows_of
from benchmarks.faults.clients import CLEAR_FAILURES, MARK, MODELS, TARGET, WATCHED


def _select(workspace, query):
    with workspace.database.read() as connection:
        return connection.execute(query).all()


def _clear_cause(job):
    return next((cause for cause in CLEAR_FAILURES if job.error.startswith(cause)), None)


def check_jobs(workspace, account, figures):
    """Every job ended, with one result or with a clear error."""
    stored = {job.id: job for job in _select(workspace, jobs.select())}
    fitted = _select(workspace, sa.select(runs, trainings.c.job_id).join(trainings).order_by(runs.c.id))
    tables = {dataset.id for dataset in _select(workspace, datasets.select())}
    promoted = {promotion.id for promotion in _select(workspace, promotions.select())}
    yield from (f"job {job} is lost" for job in account.jobs if job not in stored)
    yield from (f"promotion {one} is lost" for one in account.promotions if one not in promoted)
    for job in stored.values():
        own, ending = [run for run in fitted if run.job_id == job.id], job.state
        if job.state == "failed":
            cause = _clear_cause(job)
            sound, ending = cause and len(own) < len(MODELS), f"failed: {cause or job.error}"
        elif job.state != "done":
            sound = False
        elif job.kind == "training":
            told = [run["id"] for run in job.result["runs"]]
            sound = [run.model for run in own] == MODELS and [run.id for run in own] == told
        else:
            sound = job.kind != READ.name or job.result["dataset"] in tables
        if not sound:
            yield f"{job.kind} job {job.id} is {job.state} with {len(own)} runs: {job.error}"
        figures.update({f"jobs {ending}": 1, "jobs with more than one attempt": job.attempt > 1})


def check_files(workspace):
    """Every file that a row names exists."""
    keys = [batch.file for batch in _select(workspace, batches.select()) if batch.file]
    for run in _select(workspace, runs.select()):
        keys += [f"{run.folder}/{name}" for name in (MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE)]
    for dataset in _select(workspace, datasets.select()):
        keys += [f"{dataset.folder}/{name}" for name in (TABLE_FILE, PROFILE_FILE)]
        keys += [source["key"] for source in dataset.sources]
    stored = workspace.storage.ages()
    return [f"{key} is missing" for key in keys if key not in stored]


def logged_rows(workspace):
    """Each row that counts, with its promotion."""
    with Log(workspace, WATCHED) as log:
        cuts = [cut for window in log.windows() for cut in log.cut(window)]
    for promotion, frame, _ in cuts:
        for row in frame.iter_rows(named=True):
            served = row[PREDICTION] and (row[PREDICTION], promotion, row[SCORE])
            yield promotion, Row(int(row[MARK]), row[ID], row[TIME].date(), row[TARGET], served)


def check_log(workspace, account, began=math.inf, ended=math.inf):
    """The log and the periods equal the account as it stood at some moment between the two, or at its end."""
    logged, by_sender = list(logged_rows(workspace)), defaultdict(Counter)
    for _, row in logged:
        by_sender[account.sent[row.mark]][row] += 1
    present = {row.mark for _, row in logged}
    scored = [row for acknowledged, row in account.scored if acknowledged < began or row.mark in present]
    expected = []
    for sender, ledger in account.ledgers.items():
        found, own = by_sender[sender], scored if sender == "predictions" else ()
        possible = [Counter(rows_of(state.files, own)) for state in ledger.states_during(began, ended)]
        nearest = min(possible, key=lambda rows: (rows - found).total() + (found - rows).total())
        expected += nearest
        for fault, rows in (("lacks", nearest - found), ("has too many", found - nearest)):
            if rows:
                yield f"the log {fault}: {rows.total()} of the rows of {sender}, such as {next(iter(rows))}"

    # Which promotion a file meets depends on a race, so the account knows only the weeks.
    periods = list_periods(workspace, WATCHED, 100_000)
    counted = _totals((one.starts.date(), one.rows, one.summary.outcomes) for one in periods)
    yield from _differences(counted, _totals((_week(row), 1, bool(row.outcome)) for row in expected))
    counted = _totals(((one.starts.date(), one.promotion), one.rows, one.summary.outcomes) for one in periods)
    yield from _differences(
        counted, _totals(((_week(row), one), 1, bool(row.outcome)) for one, row in logged)
    )


def _week(row):
    return row.day - timedelta(row.day.weekday())


def _totals(entries):
    totals = defaultdict(lambda: (0, 0))
    for period, rows, outcomes in entries:
        totals[period] = totals[period][0] + rows, totals[period][1] + outcomes
    return totals


def _differences(counted, expected):
    for period in sorted({*counted, *expected}):
        if counted[period] != expected[period]:
            yield f"the period {period} has {counted[period]} rows and outcomes, not {expected[period]}"


def check_backup(site, account, backup, figures):
    """It restores with all that was acknowledged before it began, or failed clearly during an outage."""
    if backup.status:
        message = backup.complaint.strip().removeprefix("Error: ")
        if not any(start < backup.ended and backup.began < end for start, end in site.outages):
            yield f"it failed with no outage: {message[-300:]}"
        elif not message.startswith(CLEAR_FAILURES) or backup.archive.exists():
            yield f"it did not fail cleanly: {message[-300:]}"
        figures["backups that failed"] += 1
        return
    install = site.empty_install()
    if (restored := install.run("restore", backup.archive)).returncode:
        yield f"it does not restore: {restored.stderr[-300:]}"
        return
    with install.opened() as workspace:
        yield from (missing := check_files(workspace))
        if not missing:
            catch_up(workspace, Direct(workspace), WATCHED)
            yield from check_log(workspace, account, backup.began, backup.ended)
    figures["backups restored"] += 1
