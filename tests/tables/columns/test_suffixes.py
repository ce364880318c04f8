"""Letters after numbers: a number is rescaled only on strong evidence."""

import pytest

from glassfit.tables.reader import read, read_as

BARE = [1800, 2500, 950, 3100, 2750, 1200, 4000, 2050]


@pytest.mark.parametrize(
    "flags",
    ["b b", "b", "B B", "p e", "b p e u", "bd ep bdu", "x x,y y", "p@C e", "d s", "P E", "b b b p"],
)
@pytest.mark.parametrize("scale", [1, 0.01, 100_000])
def test_a_status_letter_leaves_its_number_as_it_stands(parse_column, flags, scale):
    values = [round(n * scale, 2) for n in [2200, 1900, 3300, 2100, *BARE]]
    cells = [f"{n} {flag}" for n, flag in zip(values, flags.split() + [""] * 12, strict=False)]
    assert parse_column(cells).frame["v"].to_list() == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12 p", "15 e", "19 p", "30 ep"], [12, 15, 19, 30]),
        (["12 p", "15 p", "19 p", "30"], [12, 15, 19, 30]),
        (["12.5 p", ": c", ": ", ": @C", "13.5"], [12.5, None, None, None, 13.5]),
        (["12,5 p", "1 200,5 b", "13,5"], [12.5, 1200.5, 13.5]),
        (["12.5p", "14.1r", "13.5", "11.0(P)"], [12.5, 14.1, 13.5, 11]),
        (["12.5B", "14.1B", "13.5", "11.0"], [12.5, 14.1, 13.5, 11]),
        (["€2200 b", "€2400 b", "€2300", "€2100"], [2200, 2400, 2300, 2100]),
        (["1.2k", "15k", "350k", "870", "12"], [1200, 15e3, 350e3, 870, 12]),
        (["55k", "70k", "62000", "48000"], [55e3, 70e3, 62e3, 48e3]),
        (["1.2m", "2.5m", "950000", "400000"], [1.2e6, 2.5e6, 950e3, 400e3]),
        (["1.2 b", "350 m", "900 m"], [1.2e9, 350e6, 900e6]),
        (["5 s", "12 s", "30 s"], [5, 12, 30]),
    ],
)
def test_flags_and_magnitudes_are_told_apart(parse_column, cells, values):
    assert parse_column(cells).frame["v"].to_list() == values


@pytest.mark.parametrize("letter", ["k", "M", " million", "T"])
def test_a_magnitude_far_from_the_other_numbers_is_not_believed(parse_column, letter):
    table = parse_column([f"55{letter}", f"61{letter}", *range(40, 70)])
    assert table.frame["v"].max() == 69


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2a", "2b", "3"] * 5,
        ["1", "2 a", "2 b", "3"] * 5,
        ["12 A", "14 C", "15 B"] * 2,
        ["12M", "18M", "24M", "2T", "3T"] * 2,
        ["£1.20", "50p", "75p", "£80.00"] * 2,
        ["5 kg", "500 g", "3 d", "4"] * 2,
    ],
)
def test_codes_and_mixed_units_stay_as_written(parse_column, cells):
    assert parse_column(cells).frame["v"].to_list() == cells


def test_a_file_as_eurostat_writes_it(parse):
    rows = [f"A,NR,R{n}\t{n}.5 p\t{n + 20} {'ep'[n % 2]}\t: c\n" for n in range(1, 9)]
    head = "freq,unit,geo\\TIME_PERIOD\t2018 \t2019 \t2020 \n"
    table = parse(head + "".join(rows) + "A,NR,R9\t9.5 \t29 b\t7 \n")
    assert table.frame[:, 1:].sum().to_dicts() == [{"2018": 49.5, "2019": 225, "2020": 7}]


@pytest.mark.parametrize(("trained", "cautions"), [([], 1), (["2200 b"], 0)])
def test_a_later_flag_is_no_magnitude(trained, cautions):
    columns = list(read({"v": [*map(str, BARE), *trained]}).columns.values())
    later = read_as({"v": "2300 b"}, columns)
    assert (later.frame.item(), len(later.cautions)) == (2300, cautions)


def test_one_slip_of_a_comma_does_not_rescale_a_column(parse_column):
    values = [round(1.001 + n / 8, 3) for n in range(30)]
    assert parse_column([*values, "2,5"]).frame["v"].to_list() == [*values, 2.5]
    assert parse_column([*values, "950,5"]).frame["v"][0] == 1001


@pytest.mark.parametrize(
    ("high", "low"),
    [
        *[(" H", " L"), ("H", "L"), (" HH", " LL"), (" (H)", " (L)"), (" High", " Low")],
        *[(" H*", " L*"), (" ↑", " ↓"), (" H", ""), ("", " L"), (" H", " C"), (" C", " D")],
    ],
)
@pytest.mark.parametrize("digits", [1, None])
def test_a_laboratory_s_flags_leave_numbers(parse_column, high, low, digits):
    values = [round(50 + n * 37 % 101 + n / 70, digits) for n in range(60)]
    table = parse_column([f"{v}{high if v > 125 else low if v < 70 else ''}" for v in values])
    assert table.frame["v"].to_list() == values
    assert [finding.code for finding in table.findings] == ["marked_numbers"]


def test_every_result_may_have_a_flag(parse_column):
    cells = ["126.1 H", "53.5 L", "90.2 N", "99 N"]
    assert parse_column(cells).frame["v"].to_list() == [126.1, 53.5, 90.2, 99]


def test_litres_are_a_unit(parse_column):
    table = parse_column(["1.5 L", "2 L", "0.75 L", "5 L"])
    assert (table.columns["v"].units, table.findings) == (("L",), ())


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5 L", "2 L", "330", "500"],
        ["2 H", "3 H", "30", "45"],
        ["42 L", "40 R", "38 S", "44"],
        ["12.5 N", "14.5 S", "3.5 N", "1"],
        ["12 C", "14 D", "15 C", "3 D"],
        ["12 H", "14 L", "15 H", "3 L"],
    ],
)
def test_letters_that_are_no_laboratory_s_stay(parse_column, cells):
    assert parse_column(cells * 2).frame["v"].to_list() == cells * 2
