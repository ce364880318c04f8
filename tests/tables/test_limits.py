import gzip
import io
import json
import zipfile

import pytest

from glassfit import GlassfitError
from glassfit.tables import limits


def test_columns(parse):
    with pytest.raises(GlassfitError, match="20,001 columns, and the limit is 20,000"):
        parse("a," * 20_000 + "a\n" + "1," * 20_000 + "1\n")


@pytest.mark.parametrize("rows_before", [0, 300])
def test_cell_length(parse, rows_before):
    start = "a,b\n" + "1,x\n" * rows_before
    assert len(parse(f"{start}1,{'é' * 1_000_000}\n").frame["b"][-1]) == 1_000_000
    with pytest.raises(GlassfitError, match=f"Row {rows_before + 2} .* 1,000,000 characters"):
        parse(f"{start}1,{'x' * 1_000_001}\n")


def test_unpacked_size(parse, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 10**6)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", " " * 5_000_000)
    for content in (gzip.compress(b"1\n" * 2_500_000), archive.getvalue()):
        with pytest.raises(GlassfitError, match="unpacks to more than 1 MB"):
            parse(content)


@pytest.mark.parametrize(
    "content",
    [
        "a," * 9000 + "a\n" + "1\n" * 9000,
        "a,b\n" + "1,2\n" * 9000 + "1," * 9000,
        "\n".join(json.dumps({f"key {n}": n}) for n in range(9000)),
    ],
    ids=["wide header", "wide last row", "a key for each row"],
)
def test_a_small_file_cannot_ask_for_a_huge_grid(parse, content):
    with pytest.raises(GlassfitError, match="nearly all blank"):
        parse(content)
