"""The programs that use the install during a trial. Each repeats a request until its answer is clear."""

import http.client
import json
import random
import threading
import time
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import polars as pl

from benchmarks.faults.account import File, Ledger, Row, State
from tests.support.server import wait_for
from tests.support.tables import churn

WATCHED, ID, TIME, TARGET, MARK = "watched", "customer_id", "day", "churned", "usage_hours"
PROJECT = f"/api/projects/{WATCHED}"
MODELS = ["dummy", "ridge"]
FIRST_DAY = date(2020, 1, 6)
CLEAR_FAILURES = (
    "The disk is full",
    "A worker stopped during each",
    "The database does not answer",
    "The database cannot be opened",
    "The storage does not answer",
    "The storage did not remove the files",
)
TRIES = 100
LOST_ANSWERS = 0.15  # the share that a client throws away, besides those that the faults take
MARKING = threading.Lock()


class Refused(Exception):
    """An answer with a status from 400 to 499, or a job that failed."""


class Client:
    """Takes one `step` after another, in a thread of its own."""

    pause = 0.0

    def __init__(self, name, site, account, seed):
        self.name, self.site, self.account = name, site, account
        self.random = random.Random(f"{seed} {name}")
        self.steps, self.allowed, self.gave_up = 0, 100_000, False
        self.figures, self.violations = Counter(), []
        self.in_doubt = False  # whether a request may have left a job that the client knows nothing of

    def run(self, stop):
        try:
            while not stop.is_set():
                if self.steps < self.allowed:
                    self.step()
                    self.steps += 1
                stop.wait(self.pause or 0.02)
        except Exception as error:
            self.violations.append(f"the client of {self.name} gave up: {error!r}")
            self.gave_up = True

    def request(self, method, path, body=None, **headers):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        for _ in range(TRIES):
            try:
                with closing(http.client.HTTPConnection(self.site.address(), timeout=90)) as connection:
                    connection.request(method, path, data, {"Content-Type": "application/json"} | headers)
                    if path.endswith("/score"):
                        self.site.scoring.set()
                    with connection.getresponse() as response:
                        status, answer = response.status, json.load(response)
            except (OSError, http.client.HTTPException, json.JSONDecodeError):
                self.figures["requests with no answer"] += 1
            else:
                if status < 400:
                    return answer
                if status < 500:
                    raise Refused(answer["error"])
                self.figures[f"requests with status {status}"] += 1
                if not answer["error"].startswith(CLEAR_FAILURES):
                    self.violations.append(f"{method} {path} got {status}: {answer['error']}")
            self.in_doubt |= method != "GET"
            time.sleep(0.25)
        raise TimeoutError(f"{method} {path} was not answered in {TRIES} tries")

    def submit(self, path, body=b"", method="POST"):
        job = self.request(method, path, body)["job"]
        self.account.jobs.append(job)
        return job

    def ended(self, job):
        def status():
            time.sleep(0.1)
            found = self.request("GET", f"/api/jobs/{job}")
            return found["state"] not in ("queued", "running") and found

        return wait_for(status)

    def until_done(self, path, body=b""):
        """The result of the first job that is done. Whether the others failed clearly is checked later."""
        for _ in range(TRIES):
            if (status := self.ended(self.submit(path, body)))["state"] == "done":
                return status["result"]
            self.figures["jobs sent again after they failed"] += 1
            time.sleep(0.25)
        raise TimeoutError(f"{path} failed {TRIES} times: {status['error']}")

    def marks(self, count, sender):
        with MARKING:
            self.account.sent += [sender] * count
            return range(len(self.account.sent) - count, len(self.account.sent))


def table_of(rows):
    """Rows with the model's columns, each known by its mark."""
    return churn(len(rows), rows[0].mark).with_columns(
        pl.Series(ID, [row.id for row in rows], pl.String),
        pl.Series(TIME, [row.day.isoformat() for row in rows]),
        pl.Series(TARGET, [row.outcome for row in rows], pl.String),
        pl.Series(MARK, [row.mark for row in rows]),
    )


class Trainer(Client):
    """Uploads and trainings by turns, in a project of their own."""

    dataset = None

    def step(self):
        if self.steps % 2:
            self.submit("/api/projects/p/datasets", churn(300, self.steps).write_csv().encode())
        else:
            order = {"dataset": self.dataset, "target": TARGET, "models": MODELS, "seed": self.steps}
            self.submit("/api/projects/p/trainings", order)
        self.figures["uploads and trainings"] += 1


class Promoter(Client):
    run_id = None

    def step(self):
        order = {"run": self.run_id, "threshold": round(self.random.uniform(0.1, 0.6), 6)}
        self.account.promotions.append(self.until_done(f"{PROJECT}/promotions", order)["id"])
        self.figures["promotions"] += 1


class Scorer(Client):
    """Most of its rows have no id, so that nothing but the Idempotency-Key keeps them from doubling."""

    pause = 0.1

    def step(self):
        named, dated = self.steps % 4 == 0, self.steps % 5 != 0
        day = FIRST_DAY + timedelta(self.steps // 50)
        marks = self.marks(self.random.randint(1, 5), "predictions")
        rows = [Row(mark, f"H{mark}" if named else None, day, None) for mark in marks]
        body = {"rows": table_of(rows).drop(TARGET, *[ID] * (not named), *[TIME] * (not dated)).to_dicts()}
        key = {"Idempotency-Key": f"request {self.steps}"}
        answer = self.request("POST", f"{PROJECT}/score", body, **key)
        if self.random.random() < LOST_ANSWERS:
            self.figures["scoring requests repeated after an answer"] += 1
            if self.request("POST", f"{PROJECT}/score", body, **key) != answer:
                self.violations.append(f"scoring request {self.steps} got two answers that differ")
        for row, scored in zip(rows, answer["rows"], strict=True):
            served = scored["prediction_id"], scored["promotion"], scored["score"]
            arrived = date.fromisoformat(served[0][1:9])
            self.account.scored.append(
                (time.monotonic(), row._replace(day=day if dated else arrived, served=served))
            )
        self.figures.update({"scoring requests": 1, "rows scored": len(rows)})


class Feed(Client):
    """Sends files, sends them again, replaces them and removes them. Its dates move on as it does.

    Its name tells its rows: `dated` with ids, `undated` with ids and an as-of date, or `nameless`.
    """

    pause = 0.3
    ROUND = ("new", "outcomes", "replace", "new", "again", "remove")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.ledger = self.account.ledgers[self.name] = Ledger()

    def step(self):
        action, asked = self.ROUND[self.steps % len(self.ROUND)], time.monotonic()
        recent = self.ledger.counting()[-4:]
        if action in ("new", "outcomes"):
            self.send(self.new_file("batches" if action == "new" else "outcomes"))
        elif action == "replace":
            earlier = self.random.choice(recent)
            self.send(self.new_file(earlier.kind), earlier)
        elif action == "again":
            self.send(self.random.choice(recent))
        else:
            self.remove(self.random.choice(recent))
        self.ledger.states.append(State(asked, time.monotonic(), self.ledger.counting()))
        self.figures[f"files: {action}"] += 1
        if self.in_doubt:  # an unknown job must not bring back a file that the next step takes away
            self.in_doubt = False
            for job in self.request("GET", "/api/jobs")["active"]:
                if job["kind"] == "intake":
                    self.ended(job["id"])

    def send(self, file, earlier=None):
        options = {"filename": file.name} | ({"as_of": file.as_of} if file.as_of else {})
        if earlier:
            options["replace"] = self.copies(earlier)[-1]
        path = f"{PROJECT}/{file.kind}?"
        if self.random.random() < LOST_ANSWERS:
            self.submit(path + urlencode(options), file.body)
            self.in_doubt = True
            self.figures["files sent twice at once"] += 1
        self.until_done(path + urlencode(options), file.body)
        self.ledger.add(file, earlier)

    def remove(self, file):
        """The oldest copy goes first, so that the file counts unchanged until it is gone."""
        for batch in self.copies(file):
            try:
                self.submit(f"{PROJECT}/batches/{batch}", method="DELETE")
            except Refused:
                if not self.in_doubt or batch in self.copies(file):
                    raise
        self.ledger.remove(file)

    def copies(self, file):
        """The batches that it has become, the oldest first."""
        listed = self.request("GET", f"{PROJECT}/batches?limit=1000")["batches"]
        return [batch["id"] for batch in reversed(listed) if batch["filename"] == file.name]

    def new_file(self, kind):
        """Files draw on the same few ids and days, so that later rows and outcomes meet earlier ones."""
        today = FIRST_DAY + timedelta(self.steps // 2)
        days = [today - timedelta(back) for back in range(4)]
        as_of = self.random.choice(days) if self.name == "undated" else None
        keys = [(f"{self.name}-{number}", day) for number in range(100) for day in days]
        keys = self.random.sample([key for key in keys if as_of in (None, key[1])], 80)
        if self.name == "nameless":
            kind, keys = "batches", [(None, day) for _, day in keys]
        labels = ["yes", "no", *[None] * 4 * (kind == "batches")]
        rows = [
            Row(mark, id, day, self.random.choice(labels))
            for mark, (id, day) in zip(self.marks(len(keys), self.name), keys, strict=True)
        ]
        table = table_of(rows) if kind == "batches" else table_of(rows).select(ID, TIME, TARGET)
        return self.file(kind, rows, table.drop(*[TIME] * bool(as_of), *[ID] * (not rows[0].id)), as_of)

    def file(self, kind, rows, table, as_of=None):
        self.figures["rows in files" if kind == "batches" else "outcomes in files"] += len(rows)
        return File(f"{self.name}-{self.steps}.csv", kind, tuple(rows), table.write_csv().encode(), as_of)


class PredictionOutcomes(Feed):
    """The outcomes of rows that were scored over HTTP, by their prediction ids."""

    def new_file(self, _kind):
        wait_for(lambda: len(self.account.scored) >= 30)
        rows = [
            Row(row.mark, row.served[0], row.day, self.random.choice(["yes", "no"]))
            for _, row in self.random.sample(self.account.scored[-200:], 30)
        ]
        table = pl.DataFrame({"prediction_id": [row.id for row in rows], TARGET: [r.outcome for r in rows]})
        return self.file("outcomes", rows, table)


class Backup(NamedTuple):
    archive: Path
    began: float
    ended: float
    status: int
    complaint: str


class Archivist(Client):
    """Each step runs `baseliner backup` until it succeeds."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.backups = []

    def step(self):
        for _ in range(10):
            archive, began = self.site.folder / f"backup-{len(self.backups)}.zip", time.monotonic()
            ran = self.site.install.run("backup", archive)
            self.backups.append(Backup(archive, began, time.monotonic(), ran.returncode, ran.stderr))
            if not ran.returncode:
                return
        raise TimeoutError("ten backups in a row failed")
