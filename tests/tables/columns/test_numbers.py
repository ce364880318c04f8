import pytest

from glassfit import GlassfitError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "+2", "-.5", "3.", "1e-12", "2E+3"], [1, 2, -0.5, 3, 1e-12, 2000]),
        (["1,234.5", "1,234", "1,234,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1.234.567"], [1234.5, 1234, 1234567]),
        (["1 234,5", "1\u00a0234", "2\u202f000", "1'234"], [1234.5, 1234, 2000, 1234]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["0,123", "1,234", "1,5e3"], [0.123, 1.234, 1500]),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["$1,200 ", "-$5", "$-6", "($7)", "$ (8)", "9"], [1200, -5, -6, -7, -8, 9]),
        (["1,50 €", "2 €", "3"], [1.5, 2, 3]),
        (["USD 5", "7 USD"], [5, 7]),
        (["42.1%", "-3 %"], [42.1, -3]),
        (["−4", "5-", "(6)", "１２"], [-4, -5, -6, 12]),
        (["70 kg", "81.5kg"], [70, 81.5]),
        (["01", "02", "12"], [1, 2, 12]),
        (["1", "?", "n/a", "NA", "", "-", "***", "NaN", "None", " ", "2"], [1, *[None] * 9, 2]),
        (["1,5", "?", "n/a"], [1.5, None, None]),
    ],
)
def test_spellings(parse_column, cells, values):
    table = parse_column(cells)
    assert table.frame["v"].to_list() == values
    assert table.findings == ()


@pytest.mark.parametrize("bad", ["abc", "inf", "1e999", "#DIV/0!", "5k", "1.2.3", "(5", "<LOD"])
def test_a_bad_cell_is_missing_and_named(parse_column, bad):
    table = parse_column([*range(100, 1600), bad, 7])
    (finding,) = table.findings
    assert table.frame["v"].to_list()[-3:] == [1599, None, 7]
    assert (finding.code, finding.columns) == ("bad_cells", ("v",))
    assert f'"{bad}" in row 1502' in finding.message


def test_a_repeated_remark_does_not_turn_measurements_into_categories(parse_column):
    table = parse_column([*range(60), *["pending"] * 40])
    assert table.frame["v"].null_count() == 40
    assert "40 cells" in table.findings[0].message


def test_mixed_currencies_are_pointed_out(parse_column):
    assert [finding.code for finding in parse_column(["$5", "€6"]).findings] == ["mixed_units"]


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("a;b\n1.234;2,5\n5;1\n", 1234),
        ("a;b\n1.234;2.5\n5;1\n", 1.234),
        ("a;b\n1,234;2,5\n5;1\n", 1.234),
        ("a;b\n1,234;2.5\n5;1\n", 1234),
        ('a,b\n"1,234",2\n5,1\n', 1234),
        ('a,b\n1.234,"2,5"\n5,1\n', 1234),
    ],
)
def test_the_rest_of_the_file_settles_an_ambiguous_column(parse, content, value):
    assert parse(content).frame["a"][0] == value


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_true_ambiguity_asks_for_the_decimal_mark(parse, cell, point, comma):
    content = f"a;b\n5;1\n{cell};2\n"
    with pytest.raises(GlassfitError, match=f'"a" .* "{cell}" in row 3.*decimal='):
        parse(content)
    assert parse(content, decimal=".").frame["a"][1] == point
    assert parse(content, decimal=",").frame["a"][1] == comma


def test_a_code_for_missing_matches_by_value_in_every_column(parse):
    table = parse("a;b;c\n-200;-200,0;x\n1;2,5;-200\n2;1;gone\n", missing=[-200, "GONE"])
    assert table.frame.rows() == [(None, None, "x"), (1, 2.5, None), (2, 1, None)]


def test_many_times_of_day_are_hours(parse_column):
    table = parse_column([f"{hour}:{minute}" for hour in range(24) for minute in (15, 30, 45)])
    assert table.frame["v"].to_list()[-2:] == [23.5, 23.75]
