"""A later cell with two readings is decided by the model and the file, or gets a caution."""

from dataclasses import MISSING, fields, replace
from datetime import datetime

import pytest

import glassfit
from glassfit.tables.reader import read, read_as
from glassfit.tables.table import Column

ADDED = ("meaning", "marks", "span", "separator", "clock", "last_year", "zone", "header")
APRIL, MARCH = datetime(2021, 4, 3), datetime(2021, 3, 4)


@pytest.fixture
def later(saved, reopened):
    """The first later cell's value, and whether it has a caution."""

    def run(trained, cells, separator=",", name="v"):
        column = trained
        if not isinstance(trained, Column):
            column = reopened(read({name: trained}).columns[name])
        rows = "".join(f'a{separator}"{cell}"\n' for cell in cells)
        table = read_as(saved(f"k{separator}{name}\n{rows}"), [column])
        return table.frame[name][0], any(caution[0] for caution in table.cautions)

    return run


@pytest.mark.parametrize(
    ("trained", "cells", "separator", "expected"),
    [
        (["5%", "70%"], ["0.25"], ",", (25, True)),
        (["5%", "70%"], ["0.25", "30%", "40"], ",", (25, True)),
        (["5%", "70%"], ["0.25%"], ",", (0.25, False)),
        (["5%", "70%"], ["0.95"], ",", (0.95, True)),
        (["5%", "70%"], ["25", "0.1", "0.2"], ",", (25, False)),
        (["0%", "70%"], ["0.25"], ",", (25, True)),
        (["0%", "70%"], ["0.25", "40"], ",", (25, True)),
        (["0%", "70%"], ["0"], ",", (0, False)),
        (["0.5%", "70%"], ["0.2", "0.1", "0.25", "0.3", "0.4"], ",", (0.2, True)),
        (["0.1%", "0.9%"], ["0.5"], ",", (0.5, False)),
        (["3.5%", "8%"], ["0.07"], ",", (7, True)),
        (["3.5%", "8%"], ["0.9"], ",", (0.9, True)),
        (["0.01", "2.8"], ["2%"], ",", (0.02, True)),
        (["0.01", "2.8"], ["2%", "150%"], ",", (0.02, True)),
        (["0.01", "0.9"], ["2%"], ",", (0.02, False)),
        (["10", "90"], ["25%"], ",", (25, False)),
        (["8.302,50", "950,00"], ["8.302"], ",", (8302, False)),
        (["8.302,50", "950,00"], ["8.302"], ";", (8302, False)),
        (["8302,50", "950,00"], ["8.302"], ",", (8302, False)),
        (["8.302,50", "2,00"], ["8.302"], ",", (8302, True)),
        (["8.302,50", "950,00"], ["8.302", "950.25"], ",", (8302, True)),
        (["1057.25", "900.5"], ["1,057"], ";", (1057, False)),
        (["1057.25", "0.5"], ["1,057"], ";", (1.057, True)),
        (["1057.25", "0.5"], ["1,057", "2,5"], ";", (1.057, False)),
        (["1057.25", "0.5"], ["1.057"], ",", (1.057, False)),
        (["04/13/2021"], ["03.04.2021"], ",", (APRIL, True)),
        (["04/13/2021"], ["03.04.2021", "13.04.2021"], ",", (APRIL, False)),
        (["04/13/2021"], ["03/04/2021"], ",", (MARCH, False)),
        (["04/13/2021"], ["03/04/2021", "13/04/2021"], ",", (APRIL, True)),
        (["04.13.2021"], ["03.04.2021"], ",", (MARCH, False)),
        (["01/13/50", "01/13/75", "01/13/00"], ["03/04/45"], ",", (datetime(1945, 3, 4), False)),
        (["Jan-15", "Feb-15", "Mar-15"], ["Mar-21"], ",", (datetime(2021, 3, 1), False)),
        (["2021-01-01T10:00Z"], ["2021-03-03T16:00-08:00"], ",", (MARCH, False)),
        (["2021-01-01T10:00-08:00"], ["2021-03-04T00:00-07:00"], ",", (MARCH, False)),
        (["2021-01-01T10:00-08:00"], ["2021-03-04T00:00Z"], ",", (MARCH, True)),
        (["45:00", "1:02:30"], ["15:00"], ",", (0.25, False)),
        (["350K", "1.2M"], ["2.5M"], ",", (2.5e6, False)),
        (["350K", "1.2M"], ["1.250M"], ",", (1.25e6, False)),
        (["1.5 CR", "2.5 DR"], ["3 DR"], ",", (-3, False)),
        (["1.5", "2.5"], ["<0.3"], ",", (0.3, True)),
    ],
)
def test_a_later_cell(later, trained, cells, separator, expected):
    assert later(trained, cells, separator) == expected


@pytest.mark.parametrize(
    ("trained", "cells", "value"),
    [
        (["2021-01-01T10:00-08:00"], ["2021-03-03T16:00-08:00"], MARCH),
        (["01/13/50", "01/13/99"], ["03/04/55"], datetime(2055, 3, 4)),
        (["1.5", "2.5"], ["<0.3", "1"], None),
    ],
)
def test_a_column_saved_without_the_newer_fields_reads_as_it_did(later, trained, cells, value):
    defaults = {f.name: f.default for f in fields(Column) if f.default is not MISSING}
    column = replace(read({"v": trained}).columns["v"], **{name: defaults[name] for name in ADDED})
    assert later(column, cells) == (value, False)


def test_the_caution_reaches_the_predictions():
    rows = {"share": [f"{n}%" for n in range(60)], "y": [2.0 * n + n % 3 for n in range(60)]}
    model = glassfit.fit(rows, "y", models="linear")
    with pytest.warns(glassfit.GlassfitWarning):
        cautions = model.predict({"share": ["0.25", "25%"]})["caution"].to_list()
    assert cautions == ['share "0.25" is read as 25, but may mean 0.25', ""]
