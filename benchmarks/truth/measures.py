"""How far a fit is from the truth."""

from typing import Any

import numpy as np

from benchmarks.truth.contenders import Recovered
from benchmarks.truth.tables import Table


def measured(table: Table, found: Recovered) -> dict[str, Any]:
    """Each segment's bias in standard errors; each real effect's error and coverage; false terms.

    A false term is one on an idle column, a pair, or a twin beside the column that it copies.
    A twin's effect counts toward that column's.
    """
    w, segment = table.weights, table.X["segment"].to_numpy()
    errors, covered = {}, {}
    for name, truth in table.effects.items():
        own = [n for n in found.effects if table.twins.get(n, n) == name]
        miss = sum(found.effects[n] for n in own) - truth
        miss -= np.average(miss, weights=w)
        errors[name] = float(np.sqrt(np.mean(miss**2)))
        if len(banded := [n for n in own if n in found.stderrs]) == 1:
            stderr = found.stderrs[banded[0]]
            covered[name] = float(np.mean((np.abs(miss) <= 1.96 * stderr)[~np.isnan(stderr)]))
    real = {table.twins.get(t[0], t[0]) for t in found.terms if len(t) == 1} & set(table.effects)
    bias = [
        float((w * (found.mean - table.mean))[s].sum() / np.sqrt((w**2 * table.variance)[s].sum()))
        for s in segment == np.unique(segment)[:, None]
    ]
    return {"bias": bias, "errors": errors, "covered": covered} | {
        "false": len(found.terms) - len(real),
        "missed": len(table.effects) - len(real),
    }
