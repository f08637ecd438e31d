"""The control group: a share of ids that are left alone, so that the action's effect can be measured."""

from hashlib import blake2b

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.ingest.cells import as_text


def in_control(ids: pl.Series, share: float, project: str) -> Flags:
    """An id keeps its side from one promotion to the next, and a larger share only adds ids.

    The hash is the standard library's, because Polars' may change with its version. The project's name
    goes into it, so that the same people are not left out of every project's action.
    """
    digests = b"".join(
        blake2b(f"{project}\0{text}".encode(), digest_size=4).digest() for text in as_text(ids).to_list()
    )
    chosen = np.frombuffer(digests, dtype=">u4") < share * 2**32
    return np.asarray(chosen & ids.is_not_null().to_numpy())
