import logging
import sys

from baseliner.logs import WithoutErrorText


def test_an_error_is_logged_with_its_place_and_without_the_cells_that_it_quotes():
    cell = "4111-1111"
    try:
        float(cell)
    except ValueError:
        line = WithoutErrorText().format(logging.makeLogRecord({"msg": "Failed", "exc_info": sys.exc_info()}))
    assert "float(cell)\n" in line
    assert line.endswith("ValueError")
    assert cell not in line
