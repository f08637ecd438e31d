"""Seeded faults against a dashboard and two workers on real Redis and PostgreSQL, all on loopback.

python -m benchmarks.faults --jobs 1000 --faults 100
"""

import argparse
import http.client
import random
import resource
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import redis
import sqlalchemy as sa

from baseliner.services.data.datasets import PROFILE_FILE, TABLE_FILE
from baseliner.services.training.runs import MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE
from tests.support.backends import PostgreSQL, Redis
from tests.support.server import Program, Server, wait_for
from tests.support.tables import churn

LEASE_SECONDS = 2
MODELS = ["dummy", "ridge"]
CLEAR_FAILURES = ("The disk is full", "A worker stopped during each")
DEADLINE_SECONDS = 3000


class Site:
    def __init__(self, stack, folder, seed):
        self.random, self.files = random.Random(seed), folder / "files"
        self.postgresql, self.redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
        self.database = self.postgresql.new_database()
        shared = {"database_url": self.database, "broker_url": self.redis.url, "storage_url": self.files}
        shared["lease_seconds"] = LEASE_SECONDS
        self.web = stack.enter_context(Server(folder / "web", "--workers", 0, **shared))
        self.supervisor = stack.enter_context(Program(folder / "worker", "worker", "--workers", 2, **shared))

    def _a_worker(self):
        """One that is on a job, if there is any."""
        busy = []
        with suppress(OSError):
            busy = [worker["name"] for worker in self.web.get("/api/jobs")["workers"] if worker["job"]]
        workers = wait_for(self.supervisor.descendants)
        return self.random.choice(
            [worker for worker in workers if set(busy) & set(worker.cmdline())] or workers
        )

    def kill_a_worker(self):
        self._a_worker().kill()

    def freeze_a_worker(self):
        worker = self._a_worker()
        worker.send_signal(signal.SIGSTOP)
        time.sleep(2.5 * LEASE_SECONDS)
        worker.send_signal(signal.SIGCONT)

    def kill_the_web_process_during_an_upload(self):
        with closing(http.client.HTTPConnection(urlsplit(self.web.url).netloc, timeout=30)) as connection:
            connection.request(
                "POST", "/api/projects/cut/datasets", b"x,y\n" * 10**6, {"Content-Length": 10**7}
            )
            self.web.process.kill()
        self.web.__exit__()
        self.web.__enter__()

    def wipe_redis(self):
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()

    def stop_redis(self):
        self.redis.__exit__()
        time.sleep(LEASE_SECONDS)
        self.redis.__enter__()

    def restart_postgresql(self):
        self.postgresql.crash()
        time.sleep(self.random.random())
        self.postgresql.start()

    def fill_the_disk(self):
        """A limit on the size of files makes writes fail part way, as a full disk does, and needs no root."""
        for size, seconds in ((2000, LEASE_SECONDS), (resource.RLIM_INFINITY, 0)):
            for process in [psutil.Process(self.web.process.pid), *self.supervisor.descendants()]:
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            time.sleep(seconds)


FAULTS = [name for name in vars(Site) if not name.startswith("_")]


def send_jobs(site, dataset, count, allowed, accepted):
    """Uploads and trainings by turns. A request that is not accepted is sent again, as a client would."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while len(accepted) < count and time.monotonic() < deadline:
        number = len(accepted)
        if number >= allowed[0]:
            time.sleep(0.05)
            continue
        try:
            if number % 2:
                answer = site.web.post("/api/projects/p/datasets", churn(300, number).write_csv().encode())
            else:
                order = {"dataset": dataset, "target": "churned", "models": MODELS, "seed": number}
                answer = site.web.post("/api/projects/p/trainings", order)
            accepted.append(answer["job"])
        except (OSError, http.client.HTTPException):
            time.sleep(0.2)


def violations(site, accepted):
    with sa.create_engine(site.database, poolclass=sa.NullPool).connect() as connection:

        def rows(query):
            return connection.exec_driver_sql(query).all()

        jobs = {job.id: job for job in rows("SELECT * FROM jobs")}
        runs = rows(
            "SELECT runs.*, job_id FROM runs JOIN trainings ON trainings.id = training_id ORDER BY runs.id"
        )
        datasets = {dataset.id: dataset for dataset in rows("SELECT * FROM datasets")}
    found = [f"job {job} is lost" for job in accepted if job not in jobs]
    for job in jobs.values():
        own = [run for run in runs if run.job_id == job.id]
        if job.state == "failed":
            sound = job.error.startswith(CLEAR_FAILURES) and len(own) < len(MODELS)
        elif job.state != "done":
            sound = False
        elif job.kind == "training":
            sound = [run.model for run in own] == MODELS and [run.id for run in own] == [
                run["id"] for run in job.result["runs"]
            ]
        else:
            sound = job.result["dataset"] in datasets
        if not sound:
            found.append(f"job {job.id} is {job.state} with {len(own)} runs: {job.error}")
    keys = [f"{run.folder}/{name}" for run in runs for name in (MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE)]
    for dataset in datasets.values():
        keys += [
            f"{dataset.folder}/{TABLE_FILE}",
            f"{dataset.folder}/{PROFILE_FILE}",
            *(s["key"] for s in dataset.sources),
        ]
    found += [f"{key} is missing" for key in keys if not (site.files / key).is_file()]
    states = Counter(jobs[job].error or jobs[job].state for job in accepted if job in jobs)
    return found, dict(states, retried=sum(job.attempt > 1 for job in jobs.values()))


def trial(jobs, faults, seed=0):
    """The violations, which should be none, and how the accepted jobs ended."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site = Site(stack, Path(folder), seed)
        dataset = site.web.train("p", churn(2000), "churned", models=MODELS)["dataset"]
        plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
        site.random.shuffle(plan)
        accepted, allowed = [], [0]
        sender = threading.Thread(
            target=send_jobs, args=(site, dataset, jobs, allowed, accepted), daemon=True
        )
        sender.start()
        for number, fault in enumerate(plan, start=1):
            allowed[0] = jobs * number // faults  # so that each fault meets jobs in flight
            time.sleep(site.random.uniform(0.1, 0.6))
            with suppress(psutil.NoSuchProcess):
                getattr(site, fault)()
            wait_for(lambda: len(accepted) >= allowed[0])
            wait_for(lambda: len(site.web.get("/api/jobs")["active"]) < 10)
        sender.join()
        wait_for(lambda: not site.web.get("/api/jobs")["active"], 600)
        return violations(site, accepted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--jobs", 1000), ("--faults", 100), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    wrong, endings = trial(**vars(parser.parse_args()))
    print(endings, *wrong, f"{len(wrong)} violations", sep="\n")
    raise SystemExit(bool(wrong))
