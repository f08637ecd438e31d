"""One trial: sets the clients to work, strikes with each fault in turn, and checks what is left."""

import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.faults import checks, clients
from benchmarks.faults.account import Account
from benchmarks.faults.clients import ID, MODELS, PROJECT, TARGET, TIME, WATCHED
from benchmarks.faults.sites import SITES
from tests.support.server import wait_for
from tests.support.tables import churn

FAULTS_TO_A_PROMOTION = 5


class Trial:
    def __init__(self, site, seed):
        self.site, self.account = site, Account()
        shared = site, self.account, seed
        self.trainer, self.promoter = (
            clients.Trainer("jobs", *shared),
            clients.Promoter("promotions", *shared),
        )
        self.archivist, self.scorer = (
            clients.Archivist("backups", *shared),
            clients.Scorer("scoring", *shared),
        )
        self.feeds = [clients.Feed(name, *shared) for name in ("dated", "undated", "nameless")]
        self.feeds.append(clients.PredictionOutcomes("predictions", *shared))
        self.clients = [self.trainer, self.promoter, self.archivist, self.scorer, *self.feeds]

        self.trainer.dataset = site.web.upload("p", churn(2000))
        self.promoter.run_id = site.web.train(WATCHED, churn(2000), TARGET, models=MODELS)["runs"][-1]["id"]
        self.promoter.step()
        site.web.request("PATCH", f"{PROJECT}/monitoring", {"id": ID, "time": TIME, "period": "week"})

    def strike(self, faults, jobs, backups):
        """Jobs, promotions and backups are let in bit by bit, so that each fault meets some in flight."""
        shares = {
            self.trainer: jobs,
            self.archivist: backups,
            self.promoter: max(1, len(faults) // FAULTS_TO_A_PROMOTION),
        }
        for client in shares:
            client.allowed = 0
        with self._clients_at_work():
            for number, fault in enumerate(self.site.random.sample(faults, len(faults)), start=1):
                for client, share in shares.items():
                    client.allowed = round(share * number / len(faults))
                time.sleep(self.site.random.uniform(0.1, 0.6))
                with suppress(psutil.NoSuchProcess):
                    getattr(self.site, fault)()
                self._wait_for({client: client.steps + 1 for client in (self.scorer, *self.feeds)})
                wait_for(lambda: len(self._active_jobs()) < 10)
            self._wait_for(shares | {feed: len(feed.ROUND) for feed in self.feeds})
        self.trainer.until_done(f"{PROJECT}/gatherings")
        wait_for(lambda: not self._active_jobs(), 600)

    @contextmanager
    def _clients_at_work(self):
        stop = threading.Event()
        threads = [threading.Thread(target=one.run, args=(stop,), daemon=True) for one in self.clients]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join(600)

    def _wait_for(self, steps):
        wait_for(lambda: all(one.gave_up or one.steps >= count for one, count in steps.items()), 600)

    def _active_jobs(self):
        time.sleep(0.1)
        return self.trainer.request("GET", "/api/jobs")["active"]

    def check(self):
        """The violations, which should be none, and the figures."""
        figures = sum((client.figures for client in self.clients), Counter())
        found = [violation for client in self.clients for violation in client.violations]
        with self.site.install.opened() as workspace:
            found += checks.check_jobs(workspace, self.account, figures)
            found += checks.check_files(workspace)
            found += checks.check_log(workspace, self.account)
            figures["rows in the log"] = len(list(checks.logged_rows(workspace)))
        for backup in self.archivist.backups:
            violations = checks.check_backup(self.site, self.account, backup, figures)
            found += [f"{backup.archive.name}: {violation}" for violation in violations]
        return found, figures


@contextmanager
def started(site, seed=0, trainers=2):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Trial(SITES[site](stack, Path(folder), seed, trainers), seed)


def trial(site, faults, jobs, backups, seed=0):
    with started(site, seed) as running:
        began = time.monotonic()
        running.strike(faults, jobs, backups)
        seconds = round(time.monotonic() - began)
        violations, figures = running.check()
    return violations, figures + Counter({"faults": len(faults), "seconds under faults": seconds})
