"""The one CSV writer. A spreadsheet that opens its output runs none of it as a formula."""

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+\-][$€£]?[\d.,]*([eE][+\-]?\d+)?\s?[%€]?\s*$"


def safe_csv(frame: pl.DataFrame, header: bool = True) -> bytes:
    """UTF-8 CSV in which text that would start a formula has an apostrophe in front."""
    names = pl.DataFrame({"name": frame.columns}, {"name": pl.String}).select(_defused(pl.col("name")))
    # The header is written as a row, since two names may be the same once one of them is defused.
    top = names.transpose().write_csv(include_header=False) if header else ""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    body = frame.with_columns(_defused(text).name.keep())
    return (top + body.write_csv(include_header=False, datetime_format="%Y-%m-%d %H:%M:%S%.f")).encode()


def _defused(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)
