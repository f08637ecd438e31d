"""Every route, page and callback, as each role and as nobody."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from baseliner.api.blueprint import ROUTES
from baseliner.app import create_app
from baseliner.dashboard.app import AREAS
from baseliner.services.admin import accounts
from baseliner.services.core.access import RANKS
from tests.support.dashboard import CALLBACKS, components, page_request, requests_for
from tests.support.tables import churn, stored_files

PASSWORD = "a long password"
COSTS = {"prices": {"form": "matrix", "fp": 10, "fn": 100}, "name": "usual"}
FOR_ADMINS = ("/accounts", "/audit")
# These change only one's own account, or compute an answer and store nothing.
FOR_VIEWERS = ("/password", "/tokens", "/threshold", "/cost-curve", "/cost-ranking", "/decisions-by-segment")
OWN_TABLES = ("tokens", "audit_log", "login_attempts", "jobs", "sqlite_sequence")
JOBS = "SELECT kind, id, state FROM jobs"
QUERIES = {
    ("GET", "export"): "?format=json",
    ("DELETE", "costs"): "?name=usual",
    ("POST", "decisions-by-segment"): "?column=region",
}


class Site:
    """A project with one of everything, to which each request finds its way back."""

    def __init__(self, workspace, client, trained):
        first, self.run, self.spare = trained(
            churn(800), "churned", models=["ridge", "lasso", "dummy"], id="customer_id"
        )
        client.post("/api/projects/p/costs", json=COSTS)
        for run in (first, self.run):
            client.post("/api/projects/p/promotions", json={"run": run.id, "costs": COSTS})
        client.post("/api/projects/p/batches", data=churn(600, 1).with_columns(usage_hours=None).write_csv())
        self.headers = {None: {}}
        for role in ("admin", "editor", "viewer"):
            accounts.add_account(workspace, role, role, PASSWORD)
            self.headers[role] = {
                "Authorization": f"Bearer {accounts.create_token(workspace, 'test', role).token}"
            }
        # Jobs stay queued, and files stay where they are, so that restoring the rows undoes a request.
        workspace.storage.remove = lambda *_: None
        self.client = create_app(replace(workspace, enqueue=lambda _: None)).test_client()
        self.home = workspace.settings.home
        self.saved = sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self.home / "baseliner.sqlite")) as database:
            database.backup(self.saved)

    def call(self, role, method, path, **request):
        """The answer, and the tables that the request changed."""
        files = stored_files(self.home)
        answer = self.client.open(path, method=method, headers=self.headers[role], **request)
        with closing(sqlite3.connect(self.home / "baseliner.sqlite")) as database:
            tables = [
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            ]
            changed = {t for t in tables if rows(database, t) != rows(self.saved, t)}
            kinds = {job[0] for job in set(database.execute(JOBS)) - set(self.saved.execute(JOBS))}
            if changed:
                self.saved.backup(database)
        # A view is kept once somebody has looked at it.
        changed |= {
            "files" for path in set(stored_files(self.home)) - set(files) if "views" not in path.parts
        }
        return answer, (changed - set(OWN_TABLES)) | (kinds - {"view", "check"})

    def request_for(self, route):
        values = {
            "project": "p",
            "dataset": self.run.dataset,
            "run": self.run.id,
            "first": self.run.id,
            "name": "viewer",
        }
        path = re.sub(r"<(\w+)>", lambda name: str(values.get(name[1], 1)), route.path)
        last = route.path.rpartition("/")[2]
        bodies = {
            "trainings": {"dataset": self.run.dataset, "target": "churned"},
            "refits": {"penalty": 0.01},
            "operating-point": {"threshold": 0.4},
            "score": {"rows": churn(2).to_dicts()},
            "monitoring": {},
            "accounts": {"name": "new", "role": "admin", "password": PASSWORD},
            "<name>": {"role": "admin"},
            "<run>": {"name": "renamed"},
            "password": {"current": "wrong", "new": PASSWORD},
            "tokens": {"label": "mine"},
        }
        bodies |= dict.fromkeys(("costs", "threshold", "cost-curve", "cost-ranking"), COSTS)
        bodies["holdout-openings"] = bodies["promotions"] = {"run": self.run.id, "threshold": 0.4}
        bodies["replays"] = bodies["shadow"] = {"run": self.run.id}
        kinds = {parameter.name for parameter in route.parameters}
        request = {"data": churn(20, 2).write_csv()} if "upload" in kinds else {"json": bodies.get(last, {})}
        return f"/api{path}{QUERIES.get((route.method, last), '')}", request


def rows(database, table):
    return database.execute(f"SELECT * FROM {table}").fetchall()


@pytest.fixture
def site(workspace, client, trained):
    site = Site(workspace, client, trained)
    with closing(site.saved):
        yield site


def test_every_route(site):
    for route in ROUTES:
        path, request = site.request_for(route)
        reads = route.method == "GET" or any(word in route.path for word in FOR_VIEWERS)
        needed = "admin" if route.path.startswith(FOR_ADMINS) else "viewer" if reads else "editor"
        answer, changed = site.call(None, route.method, path, **request)
        assert (answer.status_code, changed) == (401, set()), path
        for role, rank in RANKS.items():
            answer, changed = site.call(role, route.method, path, **request)
            case = (role, route.method, path, answer.text[:300])
            assert answer.status_code < 500, case
            if rank < RANKS[needed]:
                allowed = site.call("admin", route.method, path, **request)[0]
                assert not changed, case
                assert answer.status_code == 403 or answer.status_code == allowed.status_code >= 400, case
            else:
                assert answer.status_code not in (401, 403) or route.path == "/password", case
                assert role != "viewer" or not changed, case


def test_nobody_gets_more_than_the_login_page_and_static_files(site):
    open_to_all = set()
    for rule in site.client.application.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            path = re.sub(r"<[^>]+>", "1", rule.rule)
            if site.client.open(path, method=method).status_code != 401:
                open_to_all.add(path.split("/")[1])
    assert open_to_all == {"healthz", "login", "assets", "_dash-component-suites"}


def test_every_page_and_callback(site):
    callbacks = site.call("admin", "GET", "/_dash-dependencies")[0].json
    callbacks = [callback for callback in callbacks if not callback["clientside_function"]]
    changes, called = {role: set() for role in RANKS}, set()
    urls = [
        re.sub(r"<[^>]+>", str(site.run.id), page.rule.replace("<project>", "p"))
        for area in AREAS
        for page in area.PAGES
    ]
    urls += [f"/projects/p/runs/{site.run.id}/threshold?fp=10&fn=100", f"/projects/p/runs/{site.spare.id}"]
    for url in urls:
        shown = list(components(site.call("admin", "POST", CALLBACKS, json=page_request(url))[0].json))
        as_viewer, changed = site.call("viewer", "POST", CALLBACKS, json=page_request(url))
        assert not changed
        assert ("This takes the role" in as_viewer.text) == (url == "/team"), url
        for props in shown:
            if props["id"] in ("team-name", "team-password", "team-reset-password"):
                props["value"] = "a-long-new-value"
        for callback in callbacks:
            for request in list(requests_for(callback, shown))[:3]:
                called.add(callback["output"])
                for role in RANKS:
                    changes[role] |= site.call(role, "POST", CALLBACKS, json=request)[1]
    for callback in callbacks:
        assert site.call(None, "POST", CALLBACKS, json={"output": callback["output"]})[0].status_code == 401
        if callback["output"] not in called:  # its controls appear only after another callback
            made_up = [
                {"id": re.sub(r'\["(ALL|MATCH)"\]', "1", one["id"])}
                for one in callback["inputs"] + callback["state"]
            ]
            made_up = [{"id": json.loads(p["id"]) if p["id"][0] == "{" else p["id"]} for p in made_up]
            for request in requests_for(callback, made_up):
                changes["viewer"] |= site.call("viewer", "POST", CALLBACKS, json=request)[1]
    assert changes["viewer"] == set()
    assert {"training", "projects", "promotions"} <= changes["editor"]
    assert changes["admin"] - changes["editor"] == {"accounts"}
