"""The team page, for admins: accounts and the audit log."""

from typing import Any

import msgspec
from dash import MATCH, Dash, Input, State, html

from baseliner.dashboard import formats
from baseliner.dashboard.components import card, link_button, muted, page_header, row
from baseliner.dashboard.forms import choices, field, fields, select, text_input
from baseliner.dashboard.routing import Visit, navigate, notify, refresh
from baseliner.dashboard.submitting import Form, on_submit, submit_button
from baseliner.dashboard.tables import table
from baseliner.dashboard.team.account import password_input
from baseliner.db.accounts import Account, Role
from baseliner.ingest.names import counted
from baseliner.services.admin import accounts
from baseliner.services.core import audit
from baseliner.services.core.access import RANKS, actor
from baseliner.services.core.workspace import Workspace

PAGE_ENTRIES = 50
ROLES = {role: role.capitalize() for role in RANKS}
ABOUT_ROLES = "Viewers see everything. Editors also change things and score. Admins also manage accounts."
NO_ACCOUNTS = (
    "There are no accounts, so only this machine can connect. From the first one on, everybody must log in."
)


def team_page(workspace: Workspace, visit: Visit) -> list[Any]:
    people = accounts.list_accounts(workspace)
    length = f"At least {accounts.PASSWORD_LENGTHS[0]} characters."
    adding = card(
        fields(
            field("Name", text_input("team-name", "")),
            field("Password", password_input("team-password"), length),
            field("Role", select("team-role", ROLES, "viewer" if people else "admin", disabled=not people)),
        ),
        row(submit_button("Add the account", "team-add", "primary")),
        title="Add an account",
    )
    listing = card(
        table(["Name", "Role", "Made", "Action"], [_person(one) for one in people]),
        title="Accounts",
        note=ABOUT_ROLES,
    )
    resetting = card(
        fields(
            field("Account", select("team-whose", [one.name for one in people], None)),
            field("New password", password_input("team-reset-password"), length),
        ),
        row(submit_button("Set the password", "team-reset")),
        title="Set a forgotten password",
    )
    summary = f"{counted(len(people), 'account')} can log in." if people else NO_ACCOUNTS
    return [
        page_header("Team", summary),
        *([listing, adding, resetting] if people else [adding]),
        _audit(workspace, visit),
    ]


def _person(account: Account) -> list[Any]:
    name = account.name
    questions = [f"Change the role of {name} from {account.role} to {role}?" for role in ROLES]
    return [
        name,
        choices({"team-role-of": name}, ROLES, account.role, f"Role of {name}", questions),
        formats.moment(account.created_at),
        submit_button("Remove", {"team-remove": name}, "danger", f"Remove {name} and their tokens?"),
    ]


def _audit(workspace: Workspace, visit: Visit) -> Any:
    entries = audit.entries(workspace, visit.integer("before"), PAGE_ENTRIES)
    rows = [
        [html.Span(formats.moment(e.at), className="nowrap"), e.actor, e.action, e.project or "", e.detail]
        for e in entries
    ]
    return card(
        table(["When", "Who", "Did", "Project", "Detail"], rows, download="audit.csv")
        if rows
        else muted("Nothing yet."),
        title="Audit log",
        note="Uploads, promotions, deletions and changes to accounts.",
        actions=[link_button("Older", visit.link(before=entries[-1].id))]
        if len(entries) == PAGE_ENTRIES
        else [],
    )


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    @on_submit(app, "team-add", Form.of("team", "name", "password", "role").values)
    def add(new: dict[str, str]) -> None:
        account = accounts.add_account(
            workspace, new["name"], msgspec.convert(new["role"], Role), new["password"]
        )
        if actor().account is None:
            navigate("/login")
        else:
            notify(f"{account.name} can now log in.")
            refresh()

    @on_submit(app, "team-reset", State("team-whose", "value"), State("team-reset-password", "value"))
    def reset(name: str | None, password: str) -> None:
        accounts.set_password(workspace, name or "", password)
        notify("The password is set.")

    role_of, removal = {"team-role-of": MATCH}, {"team-remove": MATCH}

    @app.callback(Input(role_of, "value"), State(role_of, "id"))
    def change_role(role: str, control: dict[str, str]) -> None:
        try:
            accounts.set_role(workspace, control["team-role-of"], msgspec.convert(role, Role))
            notify(f"{control['team-role-of']} is now {'a' if role == 'viewer' else 'an'} {role}.")
        finally:
            refresh()  # which also puts the control back after a refusal

    @on_submit(app, removal, State(removal, "id"))
    def remove(pressed: dict[str, str]) -> None:
        accounts.remove_account(workspace, pressed["team-remove"])
        refresh()
