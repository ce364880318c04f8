"""What a later row means may depend on the rows beside it only if the row gets a caution."""

import pytest

from glassfit import GlassfitError
from glassfit.tables.reader import read, read_as
from glassfit.tables.records import RecordReader, read_records

NUMBERS = ["1,500", "2,5", "1.500", "2.5", "0.25", "25%", "30"]
DATES = ["04/03/2021", "13/03/2021", "03/13/2021", "04.03.2021", "04/03/21", "2021-03-04"]


def first_row(column, cells):
    """Return its value, and whether the user is told of a doubt."""
    try:
        table = read_as({"x": cells}, [column])
    except GlassfitError:
        return None, True
    value = table.frame["x"][0]
    return value, value is None or any(texts[0] for texts in table.cautions)


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["1", "20", "3000"], NUMBERS),
        (["1.25", "20.5", "3000.1"], NUMBERS),
        (["1,25", "20,5", "3000,1"], NUMBERS),
        (["0%", "5%", "70%"], NUMBERS),
        (["2021-01-05", "2021-02-20"], DATES),
        (["01/25/2021", "02/02/2021"], DATES),
        (["25.01.2021", "02.02.2021"], DATES),
    ],
    ids=lambda cells: cells[0],
)
def test_a_neighbour_changes_no_value_in_silence(trained, later):
    column = read({"x": trained}).columns["x"]
    for cell in later:
        alone, _ = first_row(column, [cell])
        for neighbour in later:
            value, told = first_row(column, [cell, neighbour])
            assert value == alone or told, (cell, neighbour)


def test_a_number_that_a_program_sends_is_that_number_beside_any_text():
    reader = RecordReader(read({"x": ["1,25", "20,5", "3000,1"]}).columns["x"])
    table = read_records([{"x": 1.125}, {"x": "2,5"}, {"x": None}], [reader])
    assert table.frame["x"].to_list() == [1.125, 2.5, None]
