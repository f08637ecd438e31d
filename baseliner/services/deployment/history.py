"""Adds to a project's history of promotions. Nothing in it is ever changed: a rollback is a new entry."""

from msgspec.structs import replace

from baseliner.db import decisions
from baseliner.db.alerts import close_superseded
from baseliner.db.database import Connection
from baseliner.db.projects import ensure_project
from baseliner.db.runs import find_run
from baseliner.db.schema import now
from baseliner.decisions.records import Promotion, PromotionRequest, Reversal
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.services.core import audit
from baseliner.services.core.access import OPERATOR, actor
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import get_promotion, live_promotion, promotion_history

LONGEST = {"by": 80, "reason": 2000}


def roll_back(workspace: Workspace, project: str, request: Reversal, to: int | None = None) -> Promotion:
    """Makes an earlier promotion live again: `to`, or else the one before the latest change."""
    check_note(request)
    latest = promotion_history(workspace, project, limit=1)
    live = latest[0] if latest and not latest[0].withdrawn else None
    expect_live(live, request.replaces)
    if to is None and (not latest or (to := latest[0].replaces) is None):
        raise UserError("No other promotion was live just before this. Name one, or withdraw the live model.")
    earlier = get_promotion(workspace, to)
    if earlier.project != project or earlier.withdrawn:
        raise NotFound(f"{to} is not a promotion of this project. Look in its history of promotions.")
    if live and live.id == earlier.id:
        raise UserError(f"Promotion {to} is live already. Name an earlier one.")
    return _reverse(workspace, replace(earlier, restores=earlier.restores or earlier.id), request, live)


def withdraw(workspace: Workspace, project: str, request: Reversal) -> Promotion:
    """Takes the live model out of service. Scoring is refused until a promotion or a rollback."""
    check_note(request)
    live = live_promotion(workspace, project)
    expect_live(live, request.replaces)
    if live is None:
        raise NotFound(f"The project {project!r} has no live model to withdraw. Check its name.")
    return _reverse(workspace, replace(live, restores=None, withdrawn=True), request, live)


def append(connection: Connection, promotion: Promotion) -> Promotion:
    """Of two entries that replace the same promotion, the project's lock lets only the first through."""
    project_id = ensure_project(connection, promotion.project)
    if find_run(connection, promotion.point.run) is None:
        raise NotFound(f"Run {promotion.point.run} was deleted meanwhile. Promote another.")
    expect_live(decisions.live_promotion(connection, promotion.project), promotion.replaces or 0)
    if actor().name != OPERATOR.name:
        promotion = replace(promotion, by=actor().name)  # whoever is logged in cannot sign for another
    promotion_id = decisions.insert_promotion(connection, project_id, promotion)
    deed = "withdrawal" if promotion.withdrawn else "rollback" if promotion.restores else "promotion"
    audit.record(
        connection, deed, f"run {promotion.point.run}, as promotion {promotion_id}", promotion.project
    )
    close_superseded(connection, project_id, promotion_id)
    return replace(promotion, id=promotion_id)


def expect_live(live: Promotion | None, expected: int | None) -> None:
    if expected is None or expected == (live.id if live else 0):
        return
    change = "it was withdrawn"
    if live:
        change = f"{live.by or 'someone'} made run {live.point.run} live, as promotion {live.id}"
    raise Conflict(
        f"The live model has changed since you last looked: {change}. Nothing was overwritten. "
        "Look at what is live now, and try again if you still want to."
    )


def check_note(request: PromotionRequest | Reversal) -> None:
    for field, longest in LONGEST.items():
        text = getattr(request, field)
        if len(text) > longest or not "".join(text.split()).isprintable():
            name = "name" if field == "by" else field
            raise UserError(f"The {name} must be plain text of at most {longest:,} characters. Shorten it.")


def _reverse(workspace: Workspace, entry: Promotion, request: Reversal, live: Promotion | None) -> Promotion:
    by, reason, replaces = request.by.strip(), request.reason.strip(), live.id if live else None
    with workspace.database.write() as connection:
        return append(connection, replace(entry, by=by, reason=reason, created_at=now(), replaces=replaces))
