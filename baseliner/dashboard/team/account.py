"""One's own account: the password and the API tokens."""

from typing import Any

from dash import MATCH, Dash, State, dcc, html, set_props

from baseliner.dashboard import formats
from baseliner.dashboard.components import card, muted, notice, page_header, row
from baseliner.dashboard.forms import field, fields, text_input
from baseliner.dashboard.routing import Visit, navigate, notify
from baseliner.dashboard.submitting import on_submit, submit_button
from baseliner.dashboard.tables import table
from baseliner.errors import NotFound
from baseliner.services.admin import accounts, logins
from baseliner.services.core.access import actor
from baseliner.services.core.workspace import Workspace

POWERS = {
    "viewer": "You can see everything and change nothing.",
    "editor": "You can upload, train, promote, score and delete.",
    "admin": "You can do everything, and manage the accounts.",
}


def password_input(id: str, purpose: str = "new-password") -> dcc.Input:
    return dcc.Input("", type="password", id=id, autoComplete=purpose)


def account_page(workspace: Workspace, _visit: Visit) -> list[Any]:
    me = actor()
    if me.account is None or me.role is None:
        raise NotFound("This Baseliner has no accounts. The Team page makes the first one.")
    log_out = html.Form(html.Button("Log out", className="button secondary"), method="post", action="/logout")
    return [
        page_header(me.name, f"Your role is {me.role}. {POWERS[me.role]}", [log_out]),
        card(
            html.Div(_tokens(workspace), id="account-tokens"),
            html.Div(id="account-secret"),
            fields(
                field(
                    "What will use the new token?",
                    text_input("account-label", "", placeholder="Nightly scoring"),
                )
            ),
            row(submit_button("Make a token", "account-make-token", "primary")),
            title="API tokens",
            note="A program sends Authorization: Bearer TOKEN, and then has that account’s role.",
        ),
        card(
            fields(
                field("Current password", password_input("account-current", "current-password")),
                field(
                    "New password",
                    password_input("account-new"),
                    f"At least {accounts.PASSWORD_LENGTHS[0]} characters.",
                ),
            ),
            row(submit_button("Change the password", "account-change")),
            title="Password",
            note="Changing it logs you out everywhere.",
        ),
    ]


def _tokens(workspace: Workspace) -> Any:
    question = "Revoke this token? Programs that use it stop working."
    rows = [
        [
            token.label,
            token.account,
            formats.moment(token.created_at),
            submit_button("Revoke", {"account-revoke": token.id}, "danger", question),
        ]
        for token in accounts.list_tokens(workspace)
    ]
    return table(["Label", "Account", "Made", "Action"], rows) if rows else muted("There is no token yet.")


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    def show_tokens(secret: Any) -> None:
        set_props("account-tokens", {"children": _tokens(workspace)})
        set_props("account-secret", {"children": secret})

    @on_submit(app, "account-make-token", State("account-label", "value"))
    def make_token(label: str) -> None:
        secret = html.Code(accounts.create_token(workspace, label).token, className="secret")
        show_tokens(notice(secret, "ok", "Copy this token now. It is not shown again."))

    revoke = {"account-revoke": MATCH}

    @on_submit(app, revoke, State(revoke, "id"))
    def revoke_token(pressed: dict[str, int]) -> None:
        accounts.revoke_token(workspace, pressed["account-revoke"])
        show_tokens(None)
        notify("The token is revoked.")

    @on_submit(app, "account-change", State("account-current", "value"), State("account-new", "value"))
    def change_password(current: str, new: str) -> None:
        logins.change_password(workspace, current, new)
        navigate("/login")
