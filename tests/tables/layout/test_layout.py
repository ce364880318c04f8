import pytest

from glassfit import GlassfitError

HEADER = "shop,area,sales\n"
ROWS = "A,10,150\nB,20,250\nC,30,100\nD,40,500\nE,50,200\n"
SHOPS = {"shop": list("ABCDE"), "area": [10, 20, 30, 40, 50], "sales": [150, 250, 100, 500, 200]}


def codes(table):
    return [finding.code for finding in table.findings]


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (HEADER + ROWS, []),
        ("\n\n" + HEADER + ROWS + "\n,,\n,,\n", []),
        ("Sales\n" + HEADER + ROWS, ["title_rows"]),
        ("Sales,,\n,,\n" + HEADER + ROWS, ["title_rows"]),
        ("Sales, by shop\n" + HEADER + ROWS, ["title_rows"]),
        ("Sales, by shop, in May\n\n" + HEADER + ROWS, ["title_rows"]),
        ("Exported,2024-01-05\nYear,2024\n" + HEADER + ROWS, ["title_rows"]),
        ("# a, b, c, d, e\n# more\n" + HEADER + ROWS, ["title_rows"]),
        ("shop,Figures,\n,area,sales\n" + ROWS, ["title_rows"]),
        (HEADER + ",m2,EUR\n" + ROWS, ["units_row"]),
        (HEADER + "(name),(m2),(EUR)\n" + ROWS, ["units_row"]),
        (HEADER + ROWS.replace("C,", "\n,,\nC,"), ["empty_rows"]),
        (HEADER + ROWS.replace("C,", HEADER + "C,"), ["repeated_header"]),
        (HEADER + ROWS + "Total,150,1200\n", ["totals_row"]),
        (HEADER + ROWS + ',,\nGRAND TOTAL:,,"1,200"\n', ["empty_rows", "totals_row"]),
        (HEADER + ROWS + ",150,1200\n", ["totals_row"]),
        (HEADER + ROWS + "Total,150,1200\nAverage,30,240\n", ["totals_row"]),
        (HEADER + "Total,150,1200\n" + ROWS, ["totals_row"]),
        (HEADER + ROWS + "Source: our tills\n", ["footnotes"]),
        (
            HEADER + ROWS + "\nSource: tills, by hand, in May, roughly\n",
            ["empty_rows", "footnotes"],
        ),
        (HEADER + ROWS + "* estimated,,\nFigures are before tax,,\n", ["footnotes"]),
        (HEADER + ROWS + "Total,150,1200\n(5 rows)\n", ["footnotes", "totals_row"]),
        ("".join(f",{row.replace(',', ',,', 1)}\n" for row in (HEADER + ROWS).split()), []),
    ],
)
def test_what_surrounds_a_table_is_left_out_and_named(parse, content, found):
    table = parse(content)
    assert table.frame.to_dict(as_series=False) == SHOPS
    assert codes(table) == found


@pytest.mark.parametrize(
    "last",
    ["Total,25,300", "average,11,120", "F,,", ",45,", ",60,220", "Smith and Sons,5,5", "n/a,,"],
)
def test_a_last_row_that_is_data_stays(parse, last):
    assert parse(HEADER + ROWS + last).frame.height == 6


@pytest.mark.parametrize("first", ["Z,n/a,?", "Z,pending,7", "Z,,", "Z,ask,"])
def test_a_first_row_with_gaps_or_slips_is_neither_header_nor_units(parse, first):
    table = parse(f"{HEADER}{first}\n{ROWS}")
    assert (table.frame.columns, table.frame.height) == (list(SHOPS), 6)


def test_a_word_set_off_under_numbers_is_a_note(parse):
    assert parse("x,y\n1,2\n3,4\n\nProvisional\n").frame.rows() == [(1, 2), (3, 4)]


def test_lines_count_as_in_the_file(parse):
    assert parse("Title\n\n" + HEADER + "A,1,2\n\nB,3,4\n").lines.to_list() == [4, 6]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (" a , b\u00a0 c,,a,a,a_2\n1,2,3,4,5,6\n", ["a", "b c", "column_3", "a_3", "a_4", "a_2"]),
        ('"net\nprice",n\n1,2\n', ["net price", "n"]),
        ("land,2019,2020\nPeru,1.5,2.5\nChad,3,4\n", ["land", "2019", "2020"]),
        ("Yields\nland,2020\nPeru,1.5\nChad,3\n", ["land", "2020"]),
        ("0,1,2\n5.5,3,1\n2.5,7,4\n", ["0", "1", "2"]),
        ("0,1\n5.5,3.5\n2.5,7.5\n", ["0", "1"]),
        ("y,1,2\n5.5,3,1\n2.5,7,4\n", ["y", "1", "2"]),
        ("colour,shape\nred,round\nblue,flat\n", ["colour", "shape"]),
        ("Toys\n\ncolour,shape\nred,round\nblue,flat\n", ["colour", "shape"]),
        ("By,Ann\n\nx,y\n1,2\n3,4\n5,6\n", ["x", "y"]),
        ("source,ONS\nx,y\n1,2\n3,4\n5,6\n7,8\n", ["x", "y"]),
        ("x,y\nkg,cm\n1,2\n3,4\n5,6\n7,8\n", ["x", "y"]),
        ("x,y\n1,2\n3,4\n5,6\n\nu,v\n7,8\n", ["x", "y"]),
        ("# x y\n1 2\n3 4\n5 6\n", ["x", "y"]),
        ("land,1/22/20,1/23/20\nPeru,1,2\nChad,3,4\n", ["land", "1/22/20", "1/23/20"]),
        ("x,y\n\n1,2\n\n3,4\n", ["x", "y"]),
        (",x\nAnn,1\nBo,2\n", ["column_1", "x"]),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["column_1", "column_2", "column_3"]),
        ("2019,5\n2020,7\n2021,8\n", ["column_1", "column_2"]),
    ],
)
def test_names(parse, content, names):
    assert parse(content).frame.columns == names


@pytest.mark.parametrize(
    "content",
    [
        '"","x","y"\n"3",1.5,2\n"7",2.5,4\n"9",3.5,1\n',
        '"x","y"\n"3",1.5,2\n"7",2.5,4\n"9",3.5,1\n',
        '"x" "y"\n"3" 1.5 2\n"7" 2.5 4\n"9" 3.5 1\n',
        "    x y\n3 1.5 2\n7 2.5 4\n9 3.5 1\n",
        ",x,y\nAnn,1.5,2\nBo,2.5,4\nCy,3.5,1\n",
    ],
)
def test_row_names_are_an_id(parse, content):
    table = parse(content)
    assert table.columns["column_1"].kind == "id"
    assert table.frame["x"].to_list() == [1.5, 2.5, 3.5]


def test_options_overrule_the_guess(parse):
    assert parse("1,2\n3,4\n5,6\n", header_row=2).frame.to_dicts() == [{"3": 5, "4": 6}]
    assert parse("a,b\nc,d\n", no_header=True).frame.rows() == [("a", "b"), ("c", "d")]
    assert codes(parse("1,2\n3,4\n")) == ["no_header"]
    assert codes(parse("1,2\n3,4\n", no_header=True)) == []


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n ,\n", {}, "is empty"),
        ("a,b\n", {}, "has no rows"),
        ("a,b\n1,2\n", {"header_row": 9}, "has 2 rows"),
    ],
)
def test_no_table(parse, content, options, message):
    with pytest.raises(GlassfitError, match=message):
        parse(content, **options)
