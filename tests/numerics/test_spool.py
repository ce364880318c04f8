import errno
import pickle
from contextlib import closing

import pytest

from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.spool import Kept, Spool


def test_values_come_back_in_any_order_and_any_number_of_times():
    with closing(Spool()) as spool:
        spool.append("a")
        spool.append([1, 2])
        assert spool[0] == "a"
        spool.append(3.0)
        assert list(spool) == list(spool) == ["a", [1, 2], 3.0]


def test_a_full_disk_names_the_remedy():
    class Huge:
        def __reduce__(self):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(GlassfitError, match=r"No space left.*TMPDIR"), closing(Spool()) as spool:
        spool.append(Huge())


def test_only_a_whole_reading_is_kept_and_a_copy_reads_anew(tmp_path):
    (file := tmp_path / "letters").write_text("abc")
    kept = Kept(file.read_text)
    assert next(iter(kept())) == "a"
    file.write_text("def")
    assert "".join(kept()) == "def"
    file.write_text("ghi")
    assert "".join(kept()) == "def"
    assert "".join(pickle.loads(pickle.dumps(kept))()) == "ghi"
