import pytest

from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def parse(saved):
    """Read text or bytes as a table."""
    return lambda content, keep=(), **options: read(
        saved(content), ReadOptions(**options), keep=keep
    )


@pytest.fixture
def parse_column(parse):
    """Read cells as the column `name` of a tab-separated file."""

    def run(cells, name="v", **options):
        rows = "".join(f"a\t{cell}\n" for cell in cells)
        return parse(f"other\t{name}\n{rows}", separator="tab", header_row=1, **options)

    return run
