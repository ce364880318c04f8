"""A later file is read as the fit settled its columns."""

from datetime import date, datetime

import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read_as
from glassfit.tables.table import Column


def columns(table):
    return list(table.columns.values())


@pytest.mark.parametrize(
    ("fitted", "options", "cell", "value"),
    [
        (["Rome", "Oslo"], {}, " ROME ", "Rome"),
        (["Rome", "Oslo"], {}, " Lima ", "Lima"),
        (["Rome", "Oslo"], {}, "n/a", None),
        (["NA", "EU"], {}, "NA", "NA"),
        (["1", "2"], {"kinds": {"v": "category"}}, 1.0, "1"),
        (["1.50", "2"], {"kinds": {"v": "category"}}, "1,5", "1.50"),
        (["007", "012"], {"kinds": {"v": "category"}}, 7, "007"),
        (["8:00", "9:00"], {}, "08:00:00", "8:00"),
        (["TRUE", "FALSE"], {}, True, "TRUE"),
        (["yes", "no"], {}, 0, "no"),
        (["1", "0"], {}, True, 1),
        (["1.5", "2"], {}, "007", 7),
        (["1.5", "2"], {}, None, None),
        (["1.5", "2"], {}, "2,5", 2.5),
        (["1,5", "2"], {}, "1,234", 1.234),
        (["1,5", "2"], {}, "1.234", 1.234),
        (["1.200,5", "2"], {}, "1.234", 1234),
        (["1.200,5", "2"], {}, 1.234, 1.234),
        (["$1,200", "$2"], {}, "1,234", 1234),
        (["5 kg", "7 kg"], {}, "6", 6),
        (["5%", "70%"], {}, "6", 6),
        (["1", "-999"], {"missing": [-999]}, -999.0, None),
        (["31/01/2024"], {}, "01/02/2024", datetime(2024, 2, 1)),
        (["01/31/2024"], {}, "01/02/2024", datetime(2024, 1, 2)),
        (["01/31/2024"], {}, "2024-02-01", datetime(2024, 2, 1)),
        (["01/31/2024"], {}, date(2024, 2, 1), datetime(2024, 2, 1)),
        (["01/31/2024"], {}, 45323, datetime(2024, 2, 1)),
        (["24|01|31"], {"date_format": "%y|%m|%d"}, "24|02|01", datetime(2024, 2, 1)),
        (["24|01|31"], {"date_format": "%y|%m|%d"}, "2024-02-01", datetime(2024, 2, 1)),
    ],
)
def test_a_lone_cell(parse_column, reopened, fitted, options, cell, value):
    column = reopened(parse_column(fitted, **options).columns["v"])
    assert read_as({"v": cell}, [column]).frame["v"].to_list() == [value]


@pytest.mark.parametrize(
    "content",
    [
        "city,kg\nRome,1.234\n",
        "KG ;note; City\n1,234;x;rome\n",
        "Orders\nkg\tcity\n1.234\tRome\n\nSource: us\n",
        "city  kg\nRome  1.234\n",
    ],
)
def test_one_row_in_any_dialect(parse, saved, content):
    fitted = parse("city,kg\nRome,1.5\nOslo,2\n")
    assert read_as(saved(content), columns(fitted)).frame.to_dicts() == [
        {"city": "Rome", "kg": 1.234}
    ]


def test_every_row_and_cell_is_kept(parse, saved):
    fitted = parse("x,c\n1,a\n2,b\n")
    table = read_as(saved("id,x,c\n007,oops,a\n,,\n008,,\n009,3,z\n,,\n"), columns(fitted))
    assert table.frame.rows() == [(None, "a"), (None, None), (None, None), (3, "z")]
    assert table.cells["id"].to_list() == ["007", None, "008", "009"]
    assert [finding.code for finding in table.findings] == ["bad_cells"]


def test_absent_columns_are_named_together(parse):
    fitted = columns(parse("size,rooms,weight\n1,2,3\n"))
    with pytest.raises(GlassfitError, match=r'no columns "size" and "rooms".*Did you mean "sise"'):
        read_as({"sise": 1}, fitted, optional=["weight"])
    assert read_as({"size": 1, "rooms": 2}, fitted, optional=["weight"]).frame.width == 2


def test_a_column_of_another_kind_is_refused(parse):
    with pytest.raises(GlassfitError, match=r'"size" .* should hold numbers, but has "big"'):
        read_as({"size": "big"}, columns(parse("size\n1\n")))


def test_a_new_ambiguity_is_not_guessed(parse):
    fitted = columns(parse("day\n2024-01-31\n"))
    with pytest.raises(GlassfitError, match="date_format="):
        read_as({"day": "01/02/2024"}, fitted)
    table = read_as({"day": "01/02/2024"}, fitted, ReadOptions(date_format="%d/%m/%Y"))
    assert table.frame.item() == datetime(2024, 2, 1)


@pytest.mark.parametrize("content", ["yes,red,big\n", "red,big\n", "column_3,column_2\nbig,red\n"])
def test_a_model_of_a_file_without_a_header_reads_a_like_file(parse, saved, content):
    features = columns(parse("yes,red,big\nno,blue,small\n", no_header=True))[1:]
    assert read_as(saved(content), features).frame.rows() == [("red", "big")]


def test_columns_without_names_must_be_as_many(parse, saved):
    features = columns(parse("1,2,3\n4,5,6\n"))[1:]
    with pytest.raises(GlassfitError, match="no header and 4 columns"):
        read_as(saved("1,2,3,4\n"), features)


def test_resolve(parse):
    table = parse("Net Price,x,X\n1,2,3\n")
    assert [table.resolve(name) for name in (" net_price", "x", "X")] == ["Net Price", "x", "X"]
    with pytest.raises(GlassfitError, match=r'has no column "net prize". Did you mean "Net Price"'):
        table.resolve("net prize")


def test_columns_known_by_place_are_found_in_an_array():
    settled = [Column("b", "number", place=(1, 2)), Column("a", "number", place=(0, 2))]
    for rows in (np.array([[1, 2]]), {0: [1], 1: [2]}):
        assert read_as(rows, settled).frame.to_dicts() == [{"b": 2, "a": 1}]
