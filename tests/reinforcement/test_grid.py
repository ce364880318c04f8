from collections import Counter

import pytest

from glassfit import GlassfitError
from glassfit.reinforcement import GridWorld


def test_a_slippery_step_sometimes_goes_sideways():
    env, outcomes = GridWorld([".G.", ".S#", ".H."], slip=0.4), Counter()
    env.reset(seed=0)
    for _ in range(2000):
        env.reset()
        outcomes[env.step(2)[:3]] += 1 / 2000
    expected = {(4, 0, False): 0.6, (1, 1, True): 0.2, (7, -1, True): 0.2}
    assert outcomes == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("layout", [[], "S.G", ["..G"], ["S.", "G"], ["S?G"]], ids=str)
def test_a_bad_layout_is_refused(layout):
    with pytest.raises(GlassfitError, match="layout"):
        GridWorld(layout)
