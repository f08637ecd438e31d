"""Errors that a user can put right. Every interface shows their message as it stands."""


class UserError(ValueError):
    """A mistake in the input. The message names the cause and the remedy."""


class NotFound(UserError):
    """The thing asked for does not exist, or no longer does."""


class Conflict(UserError):
    """The request clashes with what is stored."""


class TooLarge(UserError):
    """The input is past a stated limit."""
