import errno

import pytest

from glassfit.diagnostics import GlassfitError
from glassfit.numerics.spool import spooled


def test_values_come_back_in_any_order_and_any_number_of_times():
    with spooled(["a", [1, 2]]) as spool:
        assert spool[0] == "a"
        spool.append(3.0)
        assert list(spool) == list(spool) == ["a", [1, 2], 3.0]


def test_a_full_disk_names_the_remedy():
    class Huge:
        def __reduce__(self):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(GlassfitError, match=r"No space left.*TMPDIR"), spooled([Huge()]):
        pass
