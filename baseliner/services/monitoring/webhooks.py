"""Sends the changes of alerts to the operator's webhooks, as JSON that Slack can show."""

import hashlib
import html
import logging
import urllib.request
from datetime import timedelta
from http.client import HTTPException
from urllib.error import HTTPError

import msgspec

from baseliner.db import alerts
from baseliner.db.alerts import Incident
from baseliner.db.schema import now
from baseliner.services.core.workspace import Workspace

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
FIRST_WAIT = timedelta(seconds=30)
MAX_WAIT = timedelta(hours=1)
KEPT_FOR = timedelta(days=1)
AT_ONCE = 5


class _Stay(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """Only the operator names addresses, so an answer that names another counts as a failure."""


def deliver(workspace: Workspace) -> None:
    """Each notice is tried for a day, ever less often, until every address has taken it."""
    # With no addresses here another process may have some, so only the old notices are cleared.
    made_before = now() if workspace.settings.webhook_urls else now() - KEPT_FOR
    with workspace.database.read() as connection:
        due = alerts.due_notices(connection, made_before, AT_ONCE)
    for notice in due:
        attempts, retry = (
            notice.attempts + 1,
            now() + min(FIRST_WAIT * 2 ** min(notice.attempts, 10), MAX_WAIT),
        )
        with workspace.database.write() as connection:
            if not alerts.update_notice(connection, notice.id, notice.attempts, attempts=attempts, due=retry):
                continue
        body = message(notice.project, notice.alerts)
        urls = {hashlib.sha256(url.encode()).hexdigest(): url for url in workspace.settings.webhook_urls}
        delivered = [key for key, url in urls.items() if key in notice.delivered or _post(url, body)]
        with workspace.database.write() as connection:
            if len(delivered) == len(urls) or notice.created_at < now() - KEPT_FOR:
                alerts.delete_notice(connection, notice.id)
            else:
                alerts.update_notice(connection, notice.id, attempts, delivered=delivered)
        if len(delivered) < len(urls):
            return  # an address that is down must not hold up the sweep once for every notice


def message(project: str, changed: list[Incident]) -> bytes:
    lines = [f"Baseliner: {project}"]
    for incident in changed:
        alert = incident.alert
        if incident.resolved_at:
            lines.append(f"Resolved: {alert.title}. {incident.resolution}")
        else:
            parts = (
                f"{alert.severity.capitalize()}: {alert.title}.",
                alert.message,
                alert.cost,
                alert.advice,
            )
            lines.append(" ".join(filter(None, parts)))
    # Escaped, so that a column named <!channel> calls nobody.
    text = html.escape("\n".join(lines), quote=False)
    return msgspec.json.encode({"text": text, "mrkdwn": False, "project": project, "alerts": changed})


def _post(url: str, body: bytes) -> bool:
    try:
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        if request.type not in ("http", "https"):
            raise ValueError
        urllib.request.build_opener(_Stay).open(request, timeout=TIMEOUT_SECONDS).close()
    except (OSError, HTTPException, ValueError) as error:
        # The address is a secret, and an error's text may quote it.
        cause = f"status {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        log.warning("A webhook in BASELINER_WEBHOOK_URLS did not take an alert (%s)", cause)
        return False
    return True
