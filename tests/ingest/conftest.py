import polars as pl
import pytest

from baseliner.ingest.reader import read_table
from baseliner.ingest.records import FileLimits, ReadOptions


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text, bytes or a dict of columns as a file. Other keywords are read options."""
    path = tmp_path_factory.mktemp("ingest") / "table"

    def read(content, like=None, limits=None, keep_cells=False, **options):
        if isinstance(content, dict):
            content = pl.DataFrame(content, strict=False).write_csv()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = like.profile.columns if like else ()
        return read_table(
            path,
            "table.csv",
            ReadOptions(**options),
            columns,
            limits=limits or FileLimits(),
            keep_cells=keep_cells,
        )

    return read


@pytest.fixture(scope="session")
def column(read):
    """Reads one column of cells, and gives its values, profile and findings."""

    def column(cells, name="x", separator=",", **options):
        frame = pl.DataFrame({name: [str(cell) for cell in cells]}).with_columns(other=pl.lit("a"))
        table = read(frame.write_csv(separator=separator), header_row=1, **options)
        findings = {finding.kind: finding for finding in table.profile.findings if finding.column == name}
        return table.frame[name].to_list(), table.profile.columns[0], findings

    return column


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("baseliner.ingest.delimited.BLOCK_CELLS", 16)
