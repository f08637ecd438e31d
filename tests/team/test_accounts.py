import pytest

from baseliner.app import create_app
from baseliner.errors import Conflict, UserError
from baseliner.services.admin import accounts, logins
from baseliner.services.core import audit
from tests.support.tables import churn

PASSWORD = "a long password"
PAGE = {"Accept": "text/html"}


@pytest.fixture
def admin(workspace):
    return accounts.add_account(workspace, "Admin", "admin", PASSWORD)


def log_in(client, password=PASSWORD, name="ADMIN", then="/"):
    return client.post("/login", query_string={"next": then}, data={"name": name, "password": password})


def test_login_is_required_from_the_first_account_on_even_by_a_running_server(client, workspace):
    assert client.get("/api/projects").status_code == 200
    assert client.get("/api/projects", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403
    accounts.add_account(workspace, "admin", "admin", PASSWORD)
    assert client.get("/api/projects").status_code == 401
    assert client.get("/jobs?a=1", headers=PAGE).location == "/login?next=%2Fjobs%3Fa%3D1"
    answer = log_in(client, then="/jobs?a=1")
    assert answer.location == "/jobs?a=1"
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert client.get("/api/projects", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 200


@pytest.mark.parametrize("page", ["//elsewhere.example", "/\\elsewhere.example", "https://elsewhere.example"])
def test_logging_in_leads_to_no_other_site(client, admin, page):
    assert log_in(client, then=page).location == "/"


@pytest.mark.parametrize("ending", ["logout", "password", "removal"])
def test_a_copy_of_the_cookie_ends_with_the_session(client, workspace, admin, ending):
    accounts.add_account(workspace, "other", "admin", PASSWORD)
    log_in(client)
    elsewhere = create_app(workspace).test_client()  # as another web process would be
    elsewhere.set_cookie("baseliner", client.get_cookie("baseliner").value)
    assert elsewhere.get("/api/projects").status_code == 200
    if ending == "logout":
        client.post("/logout")
    elif ending == "password":
        assert client.put("/api/password", json={"current": PASSWORD, "new": PASSWORD * 2}).status_code == 204
    else:
        client.delete("/api/accounts/admin")
    assert elsewhere.get("/api/projects").status_code == 401


@pytest.mark.usefixtures("either_database")
def test_attempts_are_limited_for_a_time(client, admin, monkeypatch):
    assert [log_in(client, "wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert log_in(client).status_code == 429
    assert "name or the password" in log_in(client, name="<b>stranger").text
    assert "<b>" not in log_in(client, name="<b>stranger").text
    monkeypatch.setattr(logins, "WINDOW_MINUTES", 0)
    assert log_in(client).status_code == 303


def test_a_token_is_stored_hashed_and_can_be_revoked(client, workspace, admin, home, cli):
    made = accounts.create_token(workspace, "nightly", "admin")
    headers = {"Authorization": f"Bearer {made.token}"}
    assert client.get("/metrics", headers=headers).status_code == 200
    stored = b"".join(path.read_bytes() for path in home.glob("baseliner.sqlite*"))
    assert b"nightly" in stored
    assert made.token.encode() not in stored
    assert PASSWORD.encode() not in stored
    assert cli("tokens", "revoke", made.id).exit_code == 0
    assert client.get("/metrics", headers=headers).status_code == 401


@pytest.mark.usefixtures("either_database")
def test_there_is_always_an_admin(workspace):
    with pytest.raises(Conflict):
        accounts.add_account(workspace, "first", "viewer", PASSWORD)
    with pytest.raises(UserError, match="12"):
        accounts.add_account(workspace, "first", "admin", "short")
    accounts.add_account(workspace, "first", "admin", PASSWORD)
    with pytest.raises(Conflict):
        accounts.set_role(workspace, "first", "editor")
    with pytest.raises(Conflict):
        accounts.remove_account(workspace, "first")
    assert [(one.name, one.role) for one in accounts.list_accounts(workspace)] == [("first", "admin")]


def test_the_audit_log_names_who_did_what(client, workspace, admin):
    log_in(client)
    dataset = client.post("/api/projects/p/datasets?filename=t.csv", data=churn(400).write_csv()).json[
        "dataset"
    ]
    client.post(
        "/api/projects/p/trainings",
        json={"dataset": dataset, "target": "churned", "models": ["dummy", "ridge"]},
    )
    client.post("/api/projects/p/promotions", json={"run": 2, "threshold": 0.5, "by": "somebody else"})
    client.delete("/api/runs/1")
    assert client.get("/api/projects/p/live").json["by"] == "admin"
    assert [(entry.actor, entry.action, entry.project) for entry in audit.entries(workspace)[::-1]] == [
        ("operator", "account added", None),
        ("admin", "upload", "p"),
        ("admin", "promotion", "p"),
        ("admin", "run deleted", "p"),
    ]


def test_behind_a_proxy_the_public_address_is_the_only_other_origin(workspace, admin, monkeypatch):
    from baseliner.services.core.workspace import open_workspace
    from baseliner.settings import Settings

    monkeypatch.setenv("BASELINER_PUBLIC_URL", "https://baseliner.example/")
    client = create_app(open_workspace(Settings.from_environment()), None).test_client()
    form = {"name": "admin", "password": PASSWORD}
    assert (
        client.post("/login", data=form, headers={"Origin": "https://elsewhere.example"}).status_code == 403
    )
    assert client.post("/login", data=form, headers={"Host": "elsewhere.example"}).status_code == 400
    assert (
        "Secure"
        in client.post("/login", data=form, headers={"Origin": "https://baseliner.example"}).headers[
            "Set-Cookie"
        ]
    )
