import html
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baseliner.dashboard.figures import plain
from baseliner.dashboard.formats import number, percent
from baseliner.dashboard.routing import Page, Router, project_url
from baseliner.errors import NotFound, UserError

ROUTER = Router([Page("/projects/<project>/runs/<int:run>", "Run", print)])


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234567.8, "1,234,568"), (-0.012345, "−0.0123"), (12.0, "12"), (2e-7, "2.00e−07"), (math.nan, "–")],
)
def test_numbers_keep_the_digits_that_matter(value, text):
    assert number(value) == text


@given(st.floats(-1e300, 1e300))
def test_a_number_reads_back_within_its_rounding(value):
    assert float(number(value).replace("−", "-").replace(",", "")) == pytest.approx(value, rel=0.0051)


def test_only_none_and_all_read_as_none_and_all():
    assert [percent(share) for share in (0, 1e-6, 0.265, 1 - 1e-6, 1)] == [
        "0.0%",
        "<0.1%",
        "26.5%",
        ">99.9%",
        "100.0%",
    ]


@given(st.text("<>&%{}$a;/ "))
def test_plotted_text_holds_no_markup_and_reads_as_typed(text):
    assert not [mark for mark in ("<", "%{", "$") if mark in plain(text)]
    assert html.unescape(plain(text)) == text


@given(
    st.text(st.characters(exclude_characters="/", exclude_categories=["C"]), min_size=1), st.text(min_size=1)
)
def test_an_address_gives_back_its_project_and_query(project, search):
    _, visit = ROUTER.resolve(project_url(project, "runs", 7, search=search, page=None))
    assert (visit.project, visit.args["run"], visit.query) == (project, 7, {"search": search})
    assert ROUTER.resolve(visit.link(search=None, page=2))[1].query == {"page": "2"}


def test_a_bad_address_is_a_plain_error():
    with pytest.raises(NotFound):
        ROUTER.resolve("/projects/p/runs/first")
    _, visit = ROUTER.resolve("/projects/p/runs/1?threshold=nan&runs=1,x")
    with pytest.raises(UserError, match="threshold must be a number"):
        visit.number("threshold")
    with pytest.raises(UserError, match="runs must be whole numbers"):
        visit.integers("runs")
