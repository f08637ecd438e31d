"""Errors that a user can put right. Every interface shows their message as it stands."""

import errno
import logging
import os

# By their text, since libraries wrap them in errors of their own.
NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "database or disk is full")
# By their names, since botocore need not be installed.
NO_ANSWER = {
    "botocore.exceptions.ConnectionError",
    "botocore.exceptions.HTTPClientError",
    "aiohttp.client_exceptions.ClientError",
}
DATABASE_IS_DOWN = "The database does not answer. Try again shortly."
STORAGE_IS_DOWN = "The storage does not answer. Try again shortly."
DURING_COMMIT = "This happened during a commit, which may have gone through."


class UserError(ValueError):
    """A mistake in the input. The message names the cause and the remedy."""


class NotFound(UserError):
    """The thing asked for does not exist, or no longer does."""


class Conflict(UserError):
    """The request clashes with what is stored."""


class TooLarge(UserError):
    """The input is past a stated limit."""


class Unauthenticated(UserError):
    """A login is required, and it is not known who asks."""


class Forbidden(UserError):
    """Whoever asks may not do this."""


class Busy(UserError):
    """Too much is waiting already. The same request may succeed later."""


class RemovalRefused(UserError):
    """The storage has kept files that it was told to remove."""


def disk_is_full(error: BaseException) -> bool:
    return any(sign in str(error) for sign in NO_ROOM)


def storage_is_down(error: BaseException) -> bool:
    return any(f"{kind.__module__}.{kind.__name__}" in NO_ANSWER for kind in type(error).__mro__)


def may_have_committed(error: BaseException) -> bool:
    return DURING_COMMIT in getattr(error, "__notes__", ())


def explain(error: BaseException) -> str:
    """What to tell the user. An error that is not theirs to put right is also logged."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Try fewer rows, columns or models."
    if disk_is_full(error):
        return "The disk is full. Free some space, or delete old datasets, and try again."
    if storage_is_down(error):
        logging.getLogger(__name__).warning("The storage did not answer (%s)", type(error).__name__)
        return STORAGE_IS_DOWN
    if (
        isinstance(error, OSError)
        and error.filename
        and error.errno in (errno.ENOENT, errno.EACCES, errno.EISDIR)
    ):
        return f"Cannot use {error.filename}: {error.strerror}."
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return f"Baseliner met an unexpected error ({type(error).__name__}). Its log has the details."
