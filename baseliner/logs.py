"""Logging for the server and the workers."""

import logging
import traceback
from typing import Any


class WithoutErrorText(logging.Formatter):
    """Libraries quote cells and rows in their errors, so the log gets only an error's type and place."""

    def formatException(self, ei: Any) -> str:
        return "".join(traceback.format_tb(ei[2])) + type(ei[1]).__name__


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(WithoutErrorText("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
