"""What is proposed as a table's id, time, group and kind of row."""

from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from baseliner.ingest.ids import ID, ROW_NUMBER, id_subject
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Column, Reading
from baseliner.modeling.problem import prepare
from baseliner.modeling.proposal import complete_older, propose_rows, row_is_open, tells_rows_apart
from baseliner.modeling.records import KEY_ROLES, ProjectSettings, Schema
from baseliner.modeling.sentences import row_sentences
from tests.support.tables import churn, snapshots

MONTHS = snapshots().with_columns(pl.col("month").cast(pl.Datetime("us")))
CUSTOMERS = churn(2000)


def profile_of(table):
    reasons = {name: ID for name in table.columns if name.endswith(("_id", "surname"))} | {"line": ROW_NUMBER}
    like = [
        Column(name=name, type="text" if why == ID else "number", missing=0, distinct=0, left_out=why)
        for name, why in reasons.items()
    ]
    return profile_frame(table, Reading(format="csv"), like)


def proposal_for(table, **stated):
    profile = profile_of(table)
    is_key = partial(tells_rows_apart, profile, table.select)
    return propose_rows(ProjectSettings(target="churned", **stated), profile, is_key)


def roles(settings):
    return settings.id, settings.time, settings.group, settings.row


def drawn(prefix, values, rows=2000):
    return pl.Series([f"{prefix}{n}" for n in np.random.default_rng(values).integers(0, values, rows)])


def days(numbers):
    return pl.Series([date(2025, 1, 1) + timedelta(int(n)) for n in numbers]).cast(pl.Datetime("us"))


PAYMENTS = CUSTOMERS.with_columns(
    customer_id=drawn("C", 100), day=days(np.random.default_rng(1).integers(0, 365, 2000))
)
NUMBERED = PAYMENTS.with_columns(payment_id=CUSTOMERS["customer_id"], merchant_id=drawn("M", 300))
PANEL = ("customer_id", "month", None, "snapshot")
GROUPED = (None, None, "customer_id", "case")
UNDATED = ("customer_id", None, None, "snapshot")
PLAIN = (None, None, None, "case")


@pytest.mark.parametrize(
    ("table", "stated", "expected"),
    [
        (CUSTOMERS, {}, UNDATED),
        (CUSTOMERS, {"row": "case"}, ("customer_id", None, None, "case")),
        (CUSTOMERS, {"declined": ("id",)}, PLAIN),
        (CUSTOMERS, {"include": ("customer_id",)}, PLAIN),
        (CUSTOMERS, {"time": "age"}, ("customer_id", "age", None, "case")),
        (CUSTOMERS.rename({"customer_id": "application_id"}), {}, ("application_id", None, None, "case")),
        (CUSTOMERS.with_columns(customer_id=pl.when(pl.col("age") < 30).then("customer_id")), {}, PLAIN),
        (CUSTOMERS.drop("customer_id").with_columns(surname=drawn("S", 500)), {}, PLAIN),
        (MONTHS, {}, PANEL),
        (MONTHS, {"id": "customer_id"}, PANEL),
        (MONTHS, {"time": "month"}, PANEL),
        (MONTHS, {"group": "customer_id", "time": "month"}, PANEL),
        (MONTHS.with_columns(last_paid=days(range(1200))).select("last_paid", *MONTHS.columns), {}, PANEL),
        (MONTHS.with_columns(row_id=CUSTOMERS["customer_id"][:1200]), {}, PANEL),
        (MONTHS, {"group": "customer_id"}, GROUPED),
        (MONTHS, {"row": "case"}, GROUPED),
        (MONTHS, {"declined": ("time",)}, UNDATED),
        (
            MONTHS,
            {"group": "customer_id", "time": "month", "declined": ("id",)},
            (None, "month", "customer_id", "case"),
        ),
        (MONTHS.drop("month"), {}, GROUPED),
        (MONTHS.drop("month"), {"id": "customer_id"}, UNDATED),
        (MONTHS.drop("month"), {"row": "snapshot"}, UNDATED),
        (PAYMENTS, {"row": "snapshot"}, (None, None, "customer_id", "snapshot")),
        (PAYMENTS, {}, GROUPED),
        (PAYMENTS, {"declined": ("group",)}, PLAIN),
        (PAYMENTS, {"time": "day"}, (None, "day", None, "case")),
        (PAYMENTS, {"time": "day", "group": "customer_id"}, (None, "day", "customer_id", "case")),
        (NUMBERED, {}, ("payment_id", None, "customer_id", "case")),
        (NUMBERED.with_columns(day=days(range(2000))), {}, ("payment_id", None, "customer_id", "case")),
        (NUMBERED.drop("customer_id"), {}, ("payment_id", None, None, "case")),
    ],
)
def test_what_is_proposed(table, stated, expected):
    assert roles(proposal_for(table, **stated).settings) == expected


@pytest.mark.parametrize("table", [CUSTOMERS, MONTHS, PAYMENTS, NUMBERED])
def test_rows_exported_twice_and_one_corrected_row_change_nothing(table):
    corrected = table.tail(1).with_columns(monthly_fee=1.0)
    dirty = pl.concat([table, table.head(40), corrected]).with_row_index("line")
    assert proposal_for(dirty) == proposal_for(table)


def test_a_few_returning_customers_do_not_make_a_table_of_snapshots():
    table = pl.concat([CUSTOMERS, CUSTOMERS.head(40)]).with_columns(joined=days(range(2040)))
    assert roles(proposal_for(table).settings) == GROUPED


@given(
    cells=st.lists(st.tuples(st.integers(0, 40), st.integers(0, 5)), min_size=3, max_size=80),
    as_panel=st.booleans(),
    stated=st.fixed_dictionaries(
        {},
        optional={
            "id": st.just("customer_id"),
            "time": st.just("day"),
            "row": st.sampled_from(["case", "snapshot"]),
        },
    ),
    declined=st.sets(st.sampled_from(KEY_ROLES)),
    seed=st.integers(0, 99),
)
def test_a_proposed_id_is_a_key_and_the_user_always_wins(cells, as_panel, stated, declined, seed):
    cells = sorted(set(cells)) if as_panel else cells
    table = pl.DataFrame(
        {
            "customer_id": [f"C{customer}" for customer, _ in cells],
            "day": days(day for _, day in cells),
            "churned": np.arange(len(cells), dtype=float),  # no two rows are duplicates
        }
    )
    stated["declined"] = tuple(sorted(declined - set(stated)))
    found = proposal_for(table, **stated)
    settings = found.settings

    assert all(getattr(settings, role) is None for role in stated["declined"])
    assert all(getattr(settings, name) == value for name, value in stated.items() if name != "declined")
    assert not {*found.proposed} & {*stated}
    assert settings.id is None or settings.id != settings.group
    if "id" in found.proposed:
        key = ["customer_id", "day"] if settings.time or "time" in declined else ["customer_id"]
        assert not table.select(key).is_duplicated().any()
    assert proposal_for(table.sample(fraction=1, shuffle=True, seed=seed), **stated) == found
    accepted = {name: value for name, value in asdict(settings).items() if name != "target"}
    assert proposal_for(table, **accepted, declined=stated["declined"]).settings == settings


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("customerID", ("customer", "person")),
        ("ID_Client", ("client", "person")),
        ("acct_no", ("account", "person")),
        ("customer_payment_id", ("payment", "event")),
        ("merchant_id", None),
        ("Id", None),
    ],
)
def test_what_an_id_names(name, subject):
    assert id_subject(name) == subject


@pytest.mark.parametrize(
    ("table", "sentence", "asks"),
    [
        (MONTHS, "One row for each customer and month.", False),
        (MONTHS.with_columns(month=days(np.arange(1200) // 200 * 7)), "each customer and week.", False),
        (MONTHS.with_columns(month=days(np.arange(1200) // 200 * 11)), "each customer and date.", False),
        (CUSTOMERS, "the same customer comes again in later files.", True),
        (NUMBERED, "One row for each payment, which occurs once.", False),
        (PAYMENTS, "One row for each case, which occurs once.", True),
        (CUSTOMERS.drop("customer_id"), "One row for each case, which occurs once.", False),
    ],
)
def test_the_sentence_and_whether_a_question_is_left(table, sentence, asks):
    found, profile = proposal_for(table), profile_of(table)
    assert row_sentences(found.settings, profile)[0].endswith(sentence)
    assert row_is_open(found, profile) == asks


@pytest.mark.parametrize(("months", "scheme"), [(2, "stratified"), (3, "stratified"), (4, "forward")])
def test_snapshots_of_few_periods_keep_their_time_and_are_split_by_id(months, scheme):
    table = snapshots(600, months).with_columns(pl.col("month").cast(pl.Datetime("us")))
    problem = prepare(table, profile_of(table), proposal_for(table).settings)
    assert (problem.scheme, problem.settings.time) == (scheme, "month")
    assert ("few-times" in [finding.kind for finding in problem.findings]) == (scheme != "forward")
    apart = table["month" if scheme == "forward" else "customer_id"]
    sides = [(problem.rows, problem.holdout), *((fold.train, fold.validation) for fold in problem.folds)]
    for fitted, scored in sides:
        assert len(scored)
        assert not {*apart[fitted]} & {*apart[scored]}


@pytest.mark.parametrize(
    ("table", "uploaded", "trained", "expected"),
    [
        (CUSTOMERS, None, {}, UNDATED),
        (CUSTOMERS.drop("customer_id"), None, {}, PLAIN),
        (MONTHS, None, {}, GROUPED),
        (MONTHS, None, {"id": "customer_id", "time": "month"}, PANEL),
        (PAYMENTS, None, {"id": "customer_id"}, GROUPED),
        (NUMBERED, None, {"group": "merchant_id"}, (None, None, "merchant_id", "case")),
        (MONTHS.drop("month"), CUSTOMERS, {"id": "customer_id"}, UNDATED),  # as a retraining stacks them
    ],
)
def test_an_older_training_keeps_the_id_that_it_was_monitored_by(table, uploaded, trained, expected):
    profiles = profile_of(table), profile_of(table if uploaded is None else uploaded)
    assert roles(complete_older(Schema(target="churned", **trained), *profiles)) == expected
