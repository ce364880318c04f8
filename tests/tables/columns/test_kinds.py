import polars as pl
import pytest

from glassfit import GlassfitError
from glassfit.tables import distinct
from glassfit.tables.columns import kinds
from glassfit.tables.reader import read


def first_of_five(name, values, **options):
    others = {other: [0.5] * len(values) for other in "abcd"}
    return read({name: values, **others}, **options).columns[name].kind


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("id", range(1, 6), "id"),
        ("CustomerID", [907, 13, 5500], "id"),
        ("order_number", [907, 13, 5500], "id"),
        ("tweet_id", [2**62, 2**62 + 1, 2**62 + 2], "id"),
        ("No.", range(1, 9), "id"),
        ("counter", range(1, 201), "id"),
        ("part", ["007", "012", "113"], "id"),
        ("key", [f"K-{n}" for n in range(30)], "id"),
        ("store_id", [1, 2, 3] * 9, "category"),
        ("zip", [90210, 10001] * 9, "category"),
        ("part", ["007", "012"] * 9, "category"),
        ("year", range(1800, 2020), "number"),
        ("yearID", range(1800, 2020), "number"),
        ("season", range(1800, 2020), "number"),
        ("x", range(200), "number"),
        ("day", range(1, 366), "number"),
        ("depth_cm", range(1, 201), "number"),
        ("price", range(1000, 9000, 7), "number"),
        ("price_index", [100, 104, 109], "number"),
        ("NO", [12, 40, 7], "number"),
        ("humid", [12, 40, 7], "number"),
        ("ID", [1.5, 2.25, 3.5], "number"),
        ("note", [f"the {n}th remark" for n in range(30)], "text"),
        ("city", [f"Town {n % 300}" for n in range(1000)], "category"),
        ("children", ["0", "1", "2"] * 30 + ["3+"] * 6, "category"),
        ("place", ["1st", "2nd", "3rd"], "category"),
        ("size", ["5k", "2M", "7B"], "category"),
        ("nothing", [None, "", " "], "empty"),
        ("nothing", ["NA", "NA"], "empty"),
        ("nothing", [float("nan")] * 2, "empty"),
    ],
)
def test_kind(name, values, kind):
    assert first_of_five(name, list(values)) == kind


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("id", range(1, 6), "number"),
        ("id", ["007", "008"], "category"),
        ("id", [2**62, 2**62 + 1], "category"),
        ("note", [f"the {n}th remark" for n in range(30)], "category"),
    ],
)
def test_a_kept_column_is_never_an_id_or_text(name, values, kind):
    assert first_of_five(name, list(values), keep=[f" {name.upper()}"]) == kind


def test_all_rows_decide_and_a_retyped_column_is_named(parse_column):
    table = parse_column([*range(2000), *(f"PC {n}" for n in range(1000))])
    assert table.columns["v"].kind != "number"
    assert '"PC 0" in row 2002' in table.findings[0].message


def test_a_given_kind_overrules(parse):
    kinds = {"A": "category", "id": "number", "c": "number", "d": "id", "e": "date"}
    table = parse("a,id,c,d,e\n1,1,x,1.5,45322\n2.0,2,y,2,45323\n2,3,3,3,45324\n", kinds=kinds)
    assert [column.kind for column in table.columns.values()] == list(kinds.values())
    assert table.frame.drop("e").rows() == [
        ("1", 1, None, "1.5"),
        ("2", 2, None, "2"),
        ("2", 3, 3, "3"),
    ]
    with pytest.raises(GlassfitError, match=r'no column "prise". Did you mean "price"'):
        parse("price\n1\n", kinds={"prise": "number"})
    with pytest.raises(GlassfitError, match='should hold numbers, but has "x" in row 2'):
        parse("a,b\nx,1\ny,2\n", kinds={"a": "number"})


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (
            ["Rome", " rome ", "Rome", "ROME.", "New  York", "new york"],
            ["Rome"] * 4 + ["New  York"] * 2,
        ),
        (["yes", "Y", "TRUE", "yes", "no", "0", "no"], ["yes"] * 4 + ["no"] * 3),
        (["1", "0", "1", "1", "0", "1", "yes"], ["1", "0", "1", "1", "0", "1", "1"]),
        (["T", "F", "N"], ["T", "F", "N"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["NA", "EU", "None", "-"], ["NA", "EU", "None", "-"]),
        (["a", "?", "n/a", "", "b"], ["a", None, None, None, "b"]),
        (["yes", "NA", "no"], ["yes", None, "no"]),
    ],
)
def test_levels(parse_column, cells, levels):
    assert parse_column(cells).frame["v"].to_list() == levels


def test_na_is_missing_where_the_numbers_use_it_unless_it_is_one_of_several_codes(parse):
    table = parse("sex,region,kg\nmale,EU,NA\nNA,NA,3\nfemale,APAC,4\n")
    assert table.frame.row(1) == (None, "NA", 3)


def test_merged_spellings_are_named_and_cells_stay_as_typed(parse_column):
    table = parse_column(["Rome", "Rome", "ROME ", "Oslo"])
    assert table.findings[0].message == 'In "v", read "ROME" as "Rome".'
    assert table.cells["v"][2] == "ROME "
    assert table.columns["v"].levels == ("Rome", "Oslo")


def test_a_declared_categorical_stays_one():
    frame = pl.DataFrame({"grade": pl.Series(["1", "2", "3"], dtype=pl.Categorical)})
    assert read(frame).columns["grade"].kind == "category"


def test_threads_change_no_reading(monkeypatch, examples):
    typed = pl.read_csv(examples / "penguins.csv", null_values="NA").with_row_index("id")
    sources = [examples / "penguins.csv", typed]
    alone = list(map(read, sources))
    for module in (kinds, distinct):
        monkeypatch.setattr(module, "TALL_ROWS", 1)
    for one, other in zip(alone, map(read, sources), strict=True):
        assert (one.columns, one.findings) == (other.columns, other.findings)
        assert one.frame.equals(other.frame)
