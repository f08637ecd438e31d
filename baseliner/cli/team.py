"""Commands for whoever runs Baseliner for a team: accounts, the queue, backups."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from baseliner.cli import console

if TYPE_CHECKING:
    from baseliner.db.accounts import Role

ROLES = click.Choice(["viewer", "editor", "admin"])


def _ask_password() -> str:
    """Never an option, which other users of the machine could read."""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


@click.group()
def accounts() -> None:
    """Manage who may log in. Once an account exists, login is required."""


@accounts.command("add")
@click.argument("name")
@click.option("--role", type=ROLES, help="[default: admin for the first account, then viewer]")
def add_account(name: str, role: Role | None) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from baseliner.services.admin.accounts import add_account, list_accounts

    workspace = console.workspace(create=True)
    made = add_account(
        workspace, name, role or ("viewer" if list_accounts(workspace) else "admin"), _ask_password()
    )
    click.echo(f"{made.name} can now log in as {made.role}.")


@accounts.command("list")
@console.json_option
def list_accounts(as_json: bool) -> None:
    """List the accounts."""
    from baseliner.services.admin.accounts import list_accounts

    found = list_accounts(console.workspace())
    if as_json:
        return console.print_json(found)
    return console.print_table(
        ["Name", "Role", "Made (UTC)"], ([a.name, a.role, a.created_at] for a in found)
    )


@accounts.command("role")
@click.argument("name")
@click.argument("role", type=ROLES)
def set_role(name: str, role: Role) -> None:
    """Change an account's role."""
    from baseliner.services.admin.accounts import set_role

    set_role(console.workspace(), name, role)


@accounts.command("password")
@click.argument("name")
def set_password(name: str) -> None:
    """Set an account's password, and end its sessions."""
    from baseliner.services.admin.accounts import set_password

    set_password(console.workspace(), name, _ask_password())


@accounts.command("remove")
@click.argument("name")
def remove_account(name: str) -> None:
    """Remove an account with its tokens."""
    from baseliner.services.admin.accounts import remove_account

    remove_account(console.workspace(), name)


@click.group()
def tokens() -> None:
    """Manage the tokens with which programs use the API."""


@tokens.command("add")
@click.argument("account")
@click.option("--label", required=True, help="What will use it.")
def add_token(account: str, label: str) -> None:
    """Print a new token, which has its account's role. It is shown only this once."""
    from baseliner.services.admin.accounts import create_token

    click.echo(create_token(console.workspace(), label, account).token)


@tokens.command("list")
@console.json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens."""
    from baseliner.services.admin.accounts import list_tokens

    found = list_tokens(console.workspace())
    if as_json:
        return console.print_json(found)
    rows = ([t.id, t.account, t.label, t.created_at] for t in found)
    return console.print_table(["Token", "Account", "Label", "Made (UTC)"], rows)


@tokens.command("revoke")
@click.argument("token", type=int)
def revoke_token(token: int) -> None:
    """Revoke a token, by its number in the list."""
    from baseliner.services.admin.accounts import revoke_token

    revoke_token(console.workspace(), token)


@click.command()
@click.option("--limit", type=click.IntRange(1, 10**9), default=100)
@console.json_option
def audit(limit: int, as_json: bool) -> None:
    """Show the audit log, newest first."""
    from baseliner.services.core.audit import entries

    found = entries(console.workspace(), limit=limit)
    if as_json:
        return console.print_json(found)
    rows = ([e.at, e.actor, e.action, e.project, e.detail] for e in found)
    return console.print_table(["When (UTC)", "Who", "Did", "Project", "Detail"], rows)


@click.command()
@click.option("--retry", type=int, metavar="JOB", help="Queue a failed job again.")
@click.option("--cancel", type=int, metavar="JOB", help="Cancel a job.")
@click.option(
    "--check", is_flag=True, help="Only exit with status 1 unless a worker of this machine is alive."
)
@console.json_option
def jobs(retry: int | None, cancel: int | None, check: bool, as_json: bool) -> None:
    """Show the workers, the queue and the failed jobs."""
    import socket

    from baseliner.services.core.jobs import cancel_job
    from baseliner.services.core.operations import overview, retry_job

    workspace = console.workspace()
    if retry is not None:
        retry_job(workspace, retry)
    if cancel is not None:
        cancel_job(workspace, cancel)
    found = overview(workspace)
    if check:
        raise SystemExit(
            not any(worker.name.startswith(f"{socket.gethostname()}-") for worker in found.workers)
        )
    if as_json:
        return console.print_json(found)
    click.echo(f"Workers alive: {len(found.workers)}. Jobs queued: {found.queued:,}.\n")
    rows = ([j.id, j.kind, j.project, j.state, j.error or j.message] for j in [*found.active, *found.failed])
    return console.print_table(["Job", "Kind", "Project", "State", "Step or error"], rows)


@click.command()
@click.argument("archive", type=click.Path(dir_okay=False, path_type=Path))
def backup(archive: Path) -> None:
    """Write all rows and files into one zip file. The server may keep running."""
    from baseliner.services.admin.backup import back_up
    from baseliner.services.core.workspace import require_data

    workspace = console.workspace()
    require_data(workspace)
    click.echo(f"Wrote the database and {back_up(workspace, archive):,} files to {archive}.")


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(archive: Path) -> None:
    """Fill an empty install from a backup. This is also how to move to PostgreSQL and S3."""
    from baseliner.services.admin.backup import restore

    click.echo(f"Restored the database and {restore(console.workspace(create=True), archive):,} files.")


COMMANDS = [jobs, accounts, tokens, audit, backup, restore]
