import pytest

import glassfit

HEADER = "shop,area,sales\n"
NORTH, SOUTH = "A,10,150\nB,20,250\nC,35,100\n", "D,40,500\nE,50,200\n"
ROWS = NORTH + SOUTH
SHOPS = {"shop": list("ABCDE"), "area": [10, 20, 35, 40, 50], "sales": [150, 250, 100, 500, 200]}
ALIGNED = "".join(
    "{:<6}{:>6}{:>8}\n".format(*line.split(",")) for line in (HEADER + ROWS).splitlines()
)
PROSE = "Sales of five shops, by area.\nFigures are provisional.\nAsk Ann, or Bo, in 2024.\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3)) + "\n"


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (f"{HEADER}{NORTH}Subtotal,65,500\n{SOUTH}Subtotal,90,700\n", ["totals_row"]),
        (
            f"{HEADER}{NORTH}North total,,500\n{SOUTH}South total,,700\nTotal,,1200\n",
            ["totals_row"],
        ),
        (f"{HEADER}{NORTH},65,500\n{SOUTH},90,700\n", ["totals_row"]),
        (f"{HEADER}{NORTH}Mean,21.7,166.7\n{SOUTH}Mean,45,350\n", ["totals_row"]),
        (f"{HEADER}{NORTH}--- power cut, restarted ---\n{SOUTH}", ["comment_rows"]),
        (f"{HEADER}All,65,500\n{NORTH}All,90,700\n{SOUTH}", ["totals_row"]),
        (f"# probe log\n{HEADER}{NORTH}# restarted\n{SOUTH}", ["title_rows", "comment_rows"]),
        (f"{HEADER}{NORTH}#restarted\n# a, b, c, d\n{SOUTH}", ["comment_rows"]),
        (PROSE + ALIGNED, ["title_rows"]),
        (PROSE + "\n" + ALIGNED, ["title_rows"]),
        (PROSE + (HEADER + ROWS).replace(",", " "), ["title_rows"]),
        ("Our five shops\nSales by area\n" + ALIGNED, ["title_rows"]),
        (ALIGNED.replace("D ", "# it was restarted here\nD "), ["comment_rows"]),
        (
            f"{HEADER}Your shop?,How large is it?,What did you sell?\n{IMPORT_IDS}{ROWS}",
            ["units_row"],
        ),
        (f"{HEADER}Name of the shop,Floor area in m2,Sales in May\n{ROWS}", ["units_row"]),
        (
            f'"TOA5","Hill","CR1000","12","Std.32"\n{HEADER}"","m2","EUR"\n"","Smp","Smp"\n{ROWS}',
            ["title_rows", "units_row"],
        ),
        ("".join(f"key {n},{n}\n" for n in range(4)) + "\n" + HEADER + ROWS, ["title_rows"]),
        ("A note on the data\n" * 60 + HEADER + ROWS, ["title_rows"]),
        ("what,low,high\nx,1,2\ny,3,4\nz,5,6\n\n" + HEADER + ROWS, ["title_rows"]),
        (HEADER + ROWS + "\nSummary\nwhat,low,high\nx,1,2\ny,3,4\n", ["other_table"]),
    ],
)
def test_the_body_is_found_and_the_rest_is_named(parse, content, found):
    table = parse(content)
    assert table.frame.to_dict(as_series=False) == SHOPS
    assert [finding.code for finding in table.findings] == found


@pytest.mark.parametrize("word", ["average", "All", "Total", ""])
def test_a_category_that_sounds_like_a_total_stays(parse, word):
    rows = (f"{'good' if n % 4 else word},2024,{n * n % 7},{n % 2}\n" for n in range(1, 60))
    assert parse("rating,year,n,paid\n" + "".join(rows)).frame.height == 59


def test_a_loggers_file(parse):
    head = '"TOA5","Hill","CR1000","1234","Std.32","CPU:a.CR1","5678","Hourly"\n'
    head += '"TIMESTAMP","RECORD","AirTC"\n"TS","RN","Deg C"\n"","","Avg"\n'
    table = parse(
        head
        + "".join(f'"2024-01-01 0{n}:00:00",{n},{n}.5\n' for n in range(8))
        + '"2024-01-01 08:00:00",8,"NAN"\n'
    )
    assert table.columns["TIMESTAMP"].kind == "date"
    assert table.frame["AirTC"].to_list() == [n + 0.5 for n in range(8)] + [None]


@pytest.mark.parametrize(
    "row",
    ["Total,7,90", "Total Wine,12,300", "#7,5,5", "# 7,5,5", "#N/A,,", "\nF,ask,ask\nG,ask,1"],
)
def test_a_row_among_the_others_that_is_data_stays(parse, row):
    assert parse(f"{HEADER}{NORTH}{row}\n{SOUTH}").frame.height == 5 + len(row.strip().split("\n"))


@pytest.mark.parametrize("upper", [",Before,,After,", "id,Before,Before,After,After"])
def test_a_header_of_two_rows(parse, upper):
    table = parse(
        f"{upper}\nid,height,weight,height,weight\n" + "1,2,3,4,5\n2,6,7,8,9\n3,1,2,4,5\n"
    )
    names = ["id", "Before height", "Before weight", "After height", "After weight"]
    assert (table.frame.columns, table.findings) == (names, ())


@pytest.mark.parametrize("label", ["", "All items"])
def test_a_subtotal_may_keep_its_group_s_name(label, tmp_path):
    groups = {"Toys": [62, 88, 37], "Food": [26, 14, 51], "Tools": [9, 70, 33]}
    lines = [
        f"{name},{item},{units}\n"
        for name, own in groups.items()
        for item, units in zip(["a", "b", "c", label], [*own, sum(own)], strict=True)
    ]
    (path := tmp_path / "stock.csv").write_text("".join(["dept,item,units\n", *lines]))
    with pytest.warns(glassfit.GlassfitWarning, match="totals of groups"):
        assert glassfit.read_table(path)["units"].sum() == sum(map(sum, groups.values()))
