import pytest

from glassfit import GlassfitError

CITIES = {"city": ["Zürich", "New York", "Rome"], "price": [1.5, 20.0, -3.25]}
CLEAN = "city,price\nZürich,1.5\nNew York,20\nRome,-3.25\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("Rome", "Rome\0"),
        CLEAN.replace("-", "−"),
        CLEAN + "\x1a",
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'city;price\nZürich; "1,5"\n"New York"; "20"\nRome; "-3,25"\n',
        "'city','price'\n'Zürich',1.5\n'New York',20\n'Rome',-3.25\n",
        "| city | price |\n|---|---|\n| Zürich | 1.5 |\n| New York | 20 |\n| Rome | -3.25 |\n",
        'city price\nZürich 1.5\n"New York" 20\nRome -3.25\n',
        "city      price\nZürich      1.5\nNew York     20\nRome      -3.25\n",
        "city      price\n--------  -----\nZürich      1,5\nNew York     20\nRome      -3,25\n",
        "Prices in May\n\ncity      price\nZürich      1.5\nNew York     20\nRome      -3.25\n",
    ],
)
def test_every_dialect_gives_the_same_table(parse, content):
    assert parse(content).frame.to_dict(as_series=False) == CITIES


@pytest.mark.parametrize(
    ("rows", "items"),
    [
        ('"a, b",1\n"say ""hi""",2\n"two\nlines",3\n', ["a, b", 'say "hi"', "two\nlines"]),
        ('5" pipe,1\nnut,2\n7" pipe,3\n', ['5" pipe', "nut", '7" pipe']),
        ('5" pipe,1\nnut,2\nbolt,3\n', ['5" pipe', "nut", "bolt"]),
        ('"a \\"b\\", c",1\n"d",2\n"e",3\n', ['a "b", c', "d", "e"]),
        ("'t Hart,1\nnut,2\nJones',3\n", ["'t Hart", "nut", "Jones'"]),
        ("a;b;c,1\nd;e;f,2\ng;h;i,3\n", ["a;b;c", "d;e;f", "g;h;i"]),
        ("C:\\a\\,1\nC:\\b\\,2\nc,3\n", ["C:\\a\\", "C:\\b\\", "c"]),
        ("#1,1\n#2,2\n#3,3\n", ["#1", "#2", "#3"]),
    ],
)
def test_quotes_and_other_marks_in_cells(parse, rows, items):
    assert parse("item,n\n" + rows).frame.to_dict(as_series=False) == {
        "item": items,
        "n": [1, 2, 3],
    }


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("name\nAnn Lee\nBo Li\nCy Young\n", ["Ann Lee", "Bo Li", "Cy Young"]),
        ("full name\nAnn Lee\nBo Li\nCy Young\n", ["Ann Lee", "Bo Li", "Cy Young"]),
        ("price\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("weight\n1 kg\n2 kg\n3 kg\n", [1, 2, 3]),
        ("x\n5\n", [5]),
    ],
)
def test_a_single_column_is_not_split(parse, content, cells):
    assert parse(content).frame.rows() == [(cell,) for cell in cells]


def test_a_gap_in_aligned_text_stays_in_its_column(parse):
    table = parse(
        "a    b    c\n1   10  100\n2       200\n3   30  300\n    40  400\n5   50  500\n6   60\n"
    )
    assert table.frame["a"].to_list() == [1, 2, 3, None, 5, 6]
    assert table.frame["b"].to_list() == [10, None, 30, 40, 50, 60]


def test_a_gap_that_cannot_be_placed_is_refused(parse):
    with pytest.raises(GlassfitError, match=r"Row 3 .* 2 cells where the others have 3"):
        parse("a b c\n1 10 100\n2 200\n3000 30 3\n4 4 4\n5 5 5\n")


def test_windows_1252_is_announced_and_another_code_page_can_be_named(parse):
    content = "miasto,n\nGdańsk,1\nŁódź,2\n".encode("cp1250")
    (finding,) = parse(content).findings
    assert "`encoding`" in finding.message
    assert parse(content, encoding="cp1250").frame["miasto"].to_list() == ["Gdańsk", "Łódź"]
    with pytest.raises(GlassfitError, match="`encoding`"):
        parse(content, encoding="utf-8")


@pytest.mark.parametrize("good_rows", [2, 500])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Rome, Italy,3", "more cells than the header"),
        ('"Rome,3\nOslo,4\n"Bern",5', "opens a quote"),
    ],
)
def test_a_broken_row_is_named(parse, good_rows, row, message):
    content = "city,n\n" + "Lima,1\n" * good_rows + row + "\nLima,2\n"
    with pytest.raises(GlassfitError, match=f"Row {good_rows + 2} .*{message}"):
        parse(content)


def test_short_rows_and_spare_separators_lose_nothing(parse):
    table = parse("a,b,c\n" + "1,2,3\n" * 300 + "4,5\n6,7,8,,\n")
    assert table.frame.rows()[-2:] == [(4, 5, None), (6, 7, 8)]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("unit,sex,age,geo\t2020\nNR,F,Y1,AT\t5\nNR,F,Y1,BE\t6\n", ("NR,F,Y1,AT", 5)),
        ("1,5;2,5\n3,5;4,5\n", (1.5, 2.5)),
        (
            "Prices, May\nshop;price\nA;1,5\nB;2,5\nC;3,5\nSource: us, them\nNote: a, b\n",
            ("A", 1.5),
        ),
        ("Name, first;Price, net\nLi, Bo;1,5\nLee, Ann;2,5\n", ("Li, Bo", 1.5)),
        ("1,Up,a|b,4\n2,Go,c|d,5\n", (1, "Up", "a|b", 4)),
        ("a\tb\tc\n1,5\tx\ty\n2,5\tx\n3,5\tz\tw\n4,5\tx\n", (1.5, "x", "y")),
        ('note,n\n"a;b\nc;d;e",1\n"f;g\nh;i",2\n', ("a;b\nc;d;e", 1)),
        ('path,n\n"C:\\a\\",1\n"C:\\b\\",2\n', ("C:\\a\\", 1)),
        ("name,n\n'Li, Bo',1\n'Lee, Ann',2\n", ("Li, Bo", 1)),
    ],
)
def test_a_mark_within_the_cells_is_not_taken_for_the_separator(parse, content, first):
    assert parse(content).frame.row(0) == first
