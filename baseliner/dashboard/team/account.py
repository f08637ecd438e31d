"""One's own account: the password and the API tokens."""

from typing import Any

from dash import MATCH, Dash, Input, Output, State, dcc, html, set_props
from dash.exceptions import PreventUpdate

from baseliner.dashboard import formats
from baseliner.dashboard.components import button, card, confirm_button, muted, notice, page_header, row
from baseliner.dashboard.forms import field, fields, text_input
from baseliner.dashboard.routing import Visit, navigate, notify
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
            row(button("Make a token", "account-make-token", "primary")),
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
            row(button("Change the password", "account-change")),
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
            confirm_button("Revoke", {"account-revoke": token.id}, question),
        ]
        for token in accounts.list_tokens(workspace)
    ]
    return table(["Label", "Account", "Made", "Action"], rows) if rows else muted("There is no token yet.")


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("account-tokens", "children"),
        Output("account-secret", "children"),
        Input("account-make-token", "n_clicks"),
        State("account-label", "value"),
        prevent_initial_call=True,
    )
    def make_token(clicks: int | None, label: str) -> tuple[Any, Any]:
        if not clicks:
            raise PreventUpdate
        secret = html.Code(accounts.create_token(workspace, label).token, className="secret")
        return _tokens(workspace), notice(secret, "ok", "Copy this token now. It is not shown again.")

    revoke = {"account-revoke": MATCH}

    @app.callback(Input(revoke, "n_clicks"), State(revoke, "id"), prevent_initial_call=True)
    def revoke_token(clicks: int | None, pressed: dict[str, int]) -> None:
        if not clicks:
            raise PreventUpdate
        accounts.revoke_token(workspace, pressed["account-revoke"])
        set_props("account-tokens", {"children": _tokens(workspace)})
        set_props("account-secret", {"children": None})
        notify("The token is revoked.")

    @app.callback(
        Input("account-change", "n_clicks"),
        State("account-current", "value"),
        State("account-new", "value"),
        prevent_initial_call=True,
    )
    def change_password(clicks: int | None, current: str, new: str) -> None:
        if not clicks:
            raise PreventUpdate
        logins.change_password(workspace, current, new)
        navigate("/login")
