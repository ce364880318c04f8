"""A row is left out only on strong evidence, and then all of its kind are."""

import numpy as np
import openpyxl
import pytest

from glassfit import GlassfitError
from glassfit.tables.formats.sources import from_bytes
from glassfit.tables.options import DEFAULTS
from glassfit.tables.reader import read, read_as
from glassfit.tables.table import Column

LOG = "time,plate,well,volume,level\n" + "".join(
    f"2024-03-{day:02},P{day % 2},A{day},{day}.5,{day * day % 17}\n" for day in range(1, 13)
)
SAMPLES = "sample,kind,a,b\n" + "".join(f"S{n},k,{n}.5,{n * n % 17}\n" for n in range(12))
TOWNS = "town,land,a,b\n" + "".join(f"{t}ton,k,{ord(t)}.5,{ord(t) % 7}\n" for t in "ABCDEFGHIJKL")


@pytest.mark.parametrize("seed", range(12))
def test_rows_that_continue_a_product_are_no_totals(parse, seed):
    random, rows = np.random.default_rng(seed), []
    for n in range(random.integers(4, 30)):
        variants, pictures = (2, 1) if seed % 3 == 0 else random.integers([1, 0], [3, 4])
        for k in range(1, variants + pictures + 1):
            own = f"Vase {n},Birch,1,{n}.99" if k <= variants else ",,,"
            rows.append(f"vase-{n},{own},vase-{n}-{k}.jpg,{k}\n")
    table = parse("handle,title,vendor,stock,price,picture,position\n" + "".join(rows))
    assert table.frame.height == len(rows)


@pytest.mark.parametrize("label", ["Subtotal gastrectomy", "Subtotal", "Total hip"])
def test_a_label_alone_makes_no_total(parse, label):
    rows = (f"{'Partial' if n % 7 else label},{40 + n},{n % 5 + 1}\n" for n in range(1, 30))
    assert parse("operation,age,days\n" + "".join(rows)).frame.height == 29


def test_only_the_rows_that_sum_are_left_out_among_subtotals(parse):
    rows = "A,11\nB,24\nSubtotal,35\nAll Saints,7\nC,19\nD,8\nSubtotal,34\nE,5\nF,9\nSubtotal,14\n"
    table = parse("shop,n\n" + rows + "G,3\nH,4\nSubtotal,7\n")
    assert table.frame["n"].to_list()[:3] == [11, 24, 7]
    assert "Subtotal" not in table.frame["shop"]


def test_groups_of_one_and_a_grand_total_without_labels(parse):
    rows = "A,11\nB,24\n,35\nC,7\n,7\nD,19\nE,108\n,127\n,169\n"
    assert parse("shop,n\n" + rows).frame["n"].to_list() == [11, 24, 7, 19, 108]


@pytest.mark.parametrize(
    ("table", "below"),
    [
        (LOG, "\nDevice,D-17\nModel,Pipettor 5\nFirmware,2.4.1\nSite,Lab 3\n"),
        (LOG, "Device,D-17\nRuns,4\n"),
        (LOG, ",,,,\nSettings,,,,\nGain,4,,,\nOffset,0.5,,,\n,,,,\nEnd of file,,,,\n"),
        (LOG, "\nStarted,2024-01-01,10:00,9,9\nGain,4,dB\nOperator,Ann\n"),
        (TOWNS, "\ndevice=D-17\ngain=4\n"),
        (TOWNS, "\nDevice,D-17,serial,X,rev,B\nSite,Lab 3\n"),
        (TOWNS, "Regional summaries,,,\nNorth,,70.1,3\nSouth,,71.9,2\n"),
        (LOG, "\nOperator,Ann\n"),
        (SAMPLES, ",,,\nTemperature,21.5,,\nHumidity,40,,\n"),
        (TOWNS, "\nDevice,D-17\nSite,Lab 3\n"),
        (TOWNS, "Operator:,Ann\nGain:,4\n"),
        (TOWNS, "\nx,Data refer to an earlier year\ny,Data differ from the usual definition\n"),
        (TOWNS, "\nREGIONAL SUMMARY,,,\nNorth,,70.1,3\nSouth,,71.9,2\n\nSource: us\n"),
        (TOWNS, "\nNorth,,70.1,3\nSouth,,71.9,2\nWorld,,71,2.5\n"),
        (SAMPLES, "\nMean,,6,8.17\nSD,,3.61,6.2\nMin,,0.5,0\nMax,,11.5,16\n"),
        ("t,v\n" + "".join(f"{n},{n}.5\n" for n in range(12)), "\nDevice,D-17\nGain,4\n"),
    ],
)
def test_a_block_under_the_table_is_left_out(parse, table, below):
    clean = parse(table)
    assert parse(table + below).frame.equals(clean.frame)


@pytest.mark.parametrize(
    ("table", "below"),
    [
        (LOG, "\n2024-04-01,P1\n2024-04-02,P0\n"),
        (SAMPLES, "\nS20,k,,\nS21,k,,\n"),
        (TOWNS, ",,,\nMton,new,,\nNton,other,,\n"),
        (TOWNS, "\nIslands,,,\nMton,k,5,6\nNton,k,7,8\n"),
        (TOWNS, "Summary,,,\nMton,k,5,6\nNton,k,7,8\n"),
        (TOWNS, "\nMton,k,pending,tbd\nNton,k,7,8\nOton,k,9,1\n"),
        (TOWNS, "Total Wine,k,500,90\n"),
        (TOWNS, "Max,k,76.5,6\n"),
    ],
)
def test_more_rows_of_the_table_stay(parse, table, below):
    more = sum(bool(line.strip(",")) for line in below.split("\n"))
    assert parse(table + below).frame.height == 12 + more


def test_named_rows_under_numbered_ones_stay(parse):
    doses = "".join(f"{n},{n}.5,{n % 4}\n" for n in range(12))
    assert parse(f"dose,y,z\n{doses}control,3,\nblank,1,\n").frame.height == 14


@pytest.mark.parametrize(
    "header",
    [
        "Country,Population,Rate\nPays,Habitants,Taux\nPaís,Población,Tasa\n,(000),%\n",
        "Country,2010,2011\nPays,2010,2011\nPaís,2010,2011\n",
        "Country,Population\nPays,Population totale\nPaís,Población\n",
    ],
)
def test_headings_in_other_languages(parse, header):
    names = header.split("\n")[0].split(",")
    rows = "".join(f"L{n}" + f",{n}.5" * (len(names) - 1) + "\n" for n in range(12))
    table = parse(header + rows)
    assert (table.frame.columns, table.frame.height) == (names, 12)


def test_a_first_row_with_remarks_is_no_row_of_units(parse):
    assert parse(TOWNS.replace("a,b\n", "a,b\nZton,k,ask,tbd\n")).frame.height == 13


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
@pytest.mark.parametrize("header", ["", "a b c\n"])
@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize("marker", ["#", "%"])
def test_a_row_that_is_commented_out(parse, separator, header, place, marker):
    rows = [f"{n}.5 {n + 3}.1 {n * n}.2\n" for n in range(6)]
    rows.insert(place, f"{marker}55.6 55.9 34.4\n")
    table = parse(f"{marker} probe log\n" + "".join([header, *rows]).replace(" ", separator))
    assert table.frame[:, 0].to_list() == [n + 0.5 for n in range(6)]


@pytest.mark.parametrize(("row", "rows"), [("#S40,k,1,2\n", 12), ("#1 Nails,k,1,2\n", 13)])
@pytest.mark.parametrize("remark", ["# moved the probe", "#outlier", "# 2019 survey"])
def test_a_commented_row_looks_like_the_others(parse, remark, row, rows):
    assert parse(SAMPLES.replace("S3,", f"{remark}\n{row}S3,")).frame.height == rows


VOTES = ",Dem,,Rep,,,\nState,Early,Late,Early,Late,Share%,Seats\n" + "".join(
    f"S{n},{n},{n + 1},{n + 5},{2 * n},{n}.5,3\n" for n in range(6)
)


def test_a_label_over_twins_ends_with_them(parse):
    table = parse(VOTES)
    twins = ["Dem Early", "Dem Late", "Rep Early", "Rep Late"]
    assert table.frame.columns == ["State", *twins, "Share%", "Seats"]


@pytest.mark.parametrize("name", ["Share%", "Rep Share%"])
def test_a_model_finds_its_column_however_far_the_label_reached(saved, name):
    later = read_as(saved(VOTES), [Column(name, "number"), Column("Rep Late", "number")])
    assert later.frame.row(1) == (1.5, 2)


def test_a_unique_last_part_finds_its_column():
    table = read({"Rep Share%": 1, "Dem Early": 2, "Rep Early": 3, "wage": 4})
    assert table.resolve("share%") == "Rep Share%"
    for name in ("Early", "age"):
        with pytest.raises(GlassfitError, match="has no column"):
            table.resolve(name)
    with pytest.raises(GlassfitError, match="which the model needs"):
        read_as({"net price": 1}, [Column("price", "number")])


HEADINGS = [
    ("Countries", "Work (%)", "Marriage (%)", "total", "male", "by 15", "by 18"),
    ("Pays", "Travail (%)", "Mariage (%)", "total", "garçons", "à 15 ans", "à 18 ans"),
    ("Países", "Trabajo (%)", "Matrimonio (%)", "total", "hombres", "a los 15", "a los 18"),
]


@pytest.mark.parametrize("merged", [True, False])
@pytest.mark.parametrize("groups", [True, False])
def test_a_report_sheet(tmp_path, merged, groups):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([None, "TABLE 9. CHILDREN", "TABLEAU 9. ENFANTS", "TABLA 9. NIÑOS"])
    sheet.append([None])
    for place, work, marriage, *names in HEADINGS:
        if groups:
            sheet.append([None, None, None, None, work, None, None, None, marriage])
            for left in (5, 9) if merged else ():
                sheet.merge_cells(None, sheet.max_row, left, sheet.max_row, left + 3)
        sheet.append([None, place, None, None, *(cell for name in names for cell in (name, None))])
        for left in (5, 7, 9, 11) if merged else ():
            sheet.merge_cells(None, sheet.max_row, left, sheet.max_row, left + 1)
    sheet.append([None])
    figures = [[None if (n + k) % 4 == 0 else n * k + 0.5 for k in range(4)] for n in range(40)]
    for n, row in enumerate(figures):
        marks = ["x,y" if n % 9 == 1 else None, None, "y" if n % 3 == 0 else None, None]
        cells = [cell for v, mark in zip(row, marks, strict=True) for cell in (v or "–", mark)]
        sheet.append([None, f"Land {n}", f"Pays {n}", f"País {n}", *cells])
    sheet.append([None])
    sheet.append([None, "SUMMARY INDICATORS#", "INDICATEURS RÉCAPITULATIFS", "RESUMEN"])
    for region in ("Africa", "Asia", "World"):
        sheet.append([None, region, region, region, 5, "**", 6, None, 7, None, 8])
    sheet.append([None])
    for n in range(60):
        sheet.append([None, f"Note {n}", None, None, "What was measured, and how"])
    book.save(path := tmp_path / "report.xlsx")

    table = read(path)
    numbers = [name for name, column in table.columns.items() if column.kind == "number"]
    assert list(map(list, table.frame[numbers].rows())) == figures
    assert [table.resolve(name) for name in HEADINGS[0][3:]] == numbers
    assert read_as(path, list(table.columns.values())).frame.equals(table.frame)


VISITS = [(["North", "South"][n % 2], 20 + n * 7 % 31, 400.25 + n * 13 % 97) for n in range(24)]
HEADER = "branch,visits,amount\n"


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("label", ["All branches", "Portfolio", "Yhteensä", "9999"])
@pytest.mark.parametrize("count", [4, 24])
def test_exact_sums_are_a_total_whatever_the_label(parse, label, count):
    rows = VISITS[:count]
    total = [(label, sum(row[1] for row in rows), sum(row[2] for row in rows))]
    for text in (lines(rows + total), lines(total + rows)):
        table = parse(HEADER + text)
        assert (table.frame.height, table.findings[0].code) == (count, "totals_row")


@pytest.mark.parametrize(("count", "miss", "kept"), [(24, 0, 0), (24, 1, 1), (4, 0, 1)])
def test_one_column_s_sum_must_be_exact_and_of_many_rows(parse, count, miss, kept):
    last = ("Portfolio", sum(row[1] for row in VISITS[:count]) + miss, 450.5)
    assert parse(HEADER + lines([*VISITS[:count], last])).frame.height == count + kept


def test_small_tables_lose_no_row_to_a_chance_sum():
    random = np.random.default_rng(0)
    for _ in range(150):
        numbers = random.integers(random.choice([-5, 0]), 8, (random.integers(4, 9), 3))
        text = HEADER[:-1] + ",n\n" + lines((f"shop {i}", *row) for i, row in enumerate(numbers))
        assert from_bytes("t", text.encode(), DEFAULTS, ()).frame.height == len(numbers)


@pytest.mark.parametrize(
    ("end", "kept"),
    [
        ("TRAILER,24,", 0),
        ("TRL,000026,", 0),
        ("Record count,24,", 0),
        ("*** End of report ***,,\nPrinted by jsmith,03/04/2024,Page 1", 0),
        ("Printed by jsmith,03/04/2024,14:02", 0),
        ("Page 1 of 1,,", 0),
        ("Trailer,24,410.5", 1),
        ("TRAILER,31,", 1),
        ("Printed by hand,31,", 1),
        ("Page 3,31,410.5", 1),
    ],
)
def test_a_trailer_or_a_footer_must_show_what_it_is(parse, end, kept):
    assert parse(f"{HEADER}{lines(VISITS)}{end}\n").frame.height == 24 + kept


@pytest.mark.parametrize(
    ("top", "foot"),
    [
        ("Clinic report,,Page {}\n", ""),
        ("Clinic report\nAs of 03/04/2024\n\n", "Page {} of 3\n\n"),
        ("", "Printed by jsmith,03/04/2024,Page {}\n"),
    ],
)
def test_a_report_in_pages_is_one_table(parse, top, foot):
    pages = ((top + HEADER + lines(VISITS[8 * k :][:8]) + foot).format(k + 1) for k in range(3))
    assert parse("".join(pages)).frame.rows() == VISITS
