"""A fitted model as an ONNX graph, from the table's own columns to predictions, in float64.

Each function here is the twin of a NumPy method, which it names. Tests hold the two together.
"""

import json
from functools import reduce
from operator import add, mul

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.features.dates import WEEKDAYS, YEAR
from glassfit.features.encoder import Encoder
from glassfit.features.kinds import Categories, Converter, Dates, Levels, Numbers
from glassfit.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.linear.curves.spline_basis import SplineBasis
from glassfit.modeling.fitted import Fitted
from glassfit.modeling.graph import Graph, Tensor
from glassfit.neural.network import Network
from glassfit.numerics.arrays import Floats
from glassfit.selection.families.mlp import Committee
from glassfit.selection.families.weighted_sum import Basis, WeightedSum
from glassfit.selection.predictor import TargetCoding

EXPORTED = ("linear", "polynomial", "spline", "mlp")
_INPUTS = {
    "number": (float, "NaN where missing"),
    "date": (float, "seconds since 1970-01-01; NaN where missing"),
    "category": (str, "spelled as in the metadata; empty where missing"),
}


def to_onnx(fitted: Fitted) -> bytes:
    schema, predictor, family = fitted.schema, fitted.predictor, fitted.record.chosen.name
    encoder, rule, target = predictor.encoder, predictor.rule, schema.target
    if family not in EXPORTED:
        raise GlassfitError(
            f'A "{family}" model cannot be exported. Fit again with --models {",".join(EXPORTED)}.'
        )
    graph = Graph([column.name for column in schema.features])
    inputs = {c.name: graph.input(c.name, *_INPUTS[c.kind]) for c in schema.features}
    X = graph.beside([_converted(converter, inputs) for converter in encoder.converters])
    assert isinstance(rule, WeightedSum | Committee)
    raw = _sums(rule, encoder, X) if isinstance(rule, WeightedSum) else _committee(rule, encoder, X)
    result = _decoded(predictor.target, raw)
    if target.classes:
        labels = target.labels(np.arange(len(target.classes))).to_numpy()
        answer = graph.op("Gather", labels, result.op("ArgMax", axis=1))
        graph.output("prediction", answer, labels.dtype.type, ["rows", 1])
        graph.output("probabilities", result, float, ["rows", len(labels)])
    else:
        graph.output("prediction", result, float, ["rows", 1])
    levels = {column.name: column.levels for column in schema.features if column.levels}
    about = {"target": target.name, "classes": target.classes, "categories": levels}
    return graph.serialized({key: json.dumps(value) for key, value in about.items()})


def _converted(converter: Converter, inputs: dict[str, Tensor]) -> Tensor:
    """Each converter's `transform`."""
    match converter:
        case Numbers():
            columns = [inputs[name] for name in converter.names]
            return _numbers(converter, columns[0].graph.beside(columns))
        case Levels():
            x = _filled(inputs[converter.name], converter.values[converter.commonest])
            steps = np.eye(len(converter.values))
            hats: Tensor = _ramps(x, converter.values) @ np.diff(steps, axis=0) + steps[0]
            return hats
        case Categories():
            keys = [level or "" for level in converter.levels]
            positions = {"values_int64s": list(range(len(keys))), "default_int64": len(keys)}
            x = inputs[converter.name]
            if not keys:  # every level is rare
                return x.op("Equal", x).op("Cast", to=x.graph.onnx.TensorProto.DOUBLE)
            rows = x.op("LabelEncoder", domain="ai.onnx.ml", keys_strings=keys, **positions)
            return _looked_up(converter.codes, rows)
        case Dates():
            return _dates(converter, _filled(inputs[converter.name] / 86400, converter.fill))


def _filled(x: Tensor, fill: Floats | float) -> Tensor:
    return x.op("IsNaN").op("Where", fill, x)


def _looked_up(table: Floats, rows: Tensor) -> Tensor:
    return rows.graph.op("Gather", table, rows.columns(0))


def _ramps(x: Tensor, knots: Floats) -> Tensor:
    """For each interval between knots, the share of it that lies below x."""
    return ((x - knots[:-1]) / np.diff(knots)).clip(0, 1)


def _numbers(numbers: Numbers, given: Tensor) -> Tensor:
    graph, values = given.graph, _filled(given, numbers.fill)
    if numbers.logged.any():
        logs = (values + numbers.shift).op("Max", np.abs(numbers.floor)).op("Log")
        values = graph.op("Where", numbers.logged, logs, values)
    if not len(numbers.flagged):
        return values
    return graph.beside([values, given.columns(numbers.flagged).op("IsNaN").op("Where", 1, 0)])


def _dates(dates: Dates, days: Tensor) -> Tensor:
    graph, terms = days.graph, [(days - dates.first) / YEAR]
    for _, period in dates.waves:
        terms.append((days * (2 * np.pi / period) + [0, np.pi / 2]).op("Sin"))
    if week := dates.weekdays:
        rows = [week.levels.index(day) if day in week.levels else -1 for day in WEEKDAYS]
        whole = (days.op("Floor") + 3).op("Cast", to=graph.onnx.TensorProto.INT64)
        terms.append(_looked_up(week.codes[rows], whole.op("Mod", np.array(7))))
    return graph.beside(terms)


def _sums(rule: WeightedSum, encoder: Encoder, X: Tensor) -> Tensor:
    """`WeightedSum.predict`."""
    indicators, numbers = np.flatnonzero(encoder.indicators), np.flatnonzero(encoder.numbers)
    bent = _tamed(encoder, rule.basis, X.columns(numbers)) if rule.basis else X.columns(numbers)
    sums = X.graph.beside([X.columns(indicators), bent]) @ rule.coef.T + rule.intercept
    return _probabilities(sums, len(rule.coef)) if rule.classes else sums


def _probabilities(sums: Tensor, count: int) -> Tensor:
    return (sums * [0, 1] if count == 1 else sums).op("Softmax", axis=1)


def _tamed(encoder: Encoder, basis: Basis, values: Tensor) -> Tensor:
    """`weighted_sum._tamed`, with `Encoder.reach`."""
    low, high = encoder.low[encoder.numbers], encoder.high[encoder.numbers]
    edge = values.clip(low, high)
    reach = ((values - edge).op("Abs") / ((high - low) / 4)).op("ReduceMax", np.array([1]))
    inner = edge - (values - edge) / reach.op("Max", 1e-300)
    at_edge, within = (
        _polynomials(basis, x) if isinstance(basis, PolynomialBasis) else _splines(basis, x)
        for x in (edge, inner)
    )
    return at_edge + reach * (at_edge - within)


def _polynomials(basis: PolynomialBasis, x: Tensor) -> Tensor:
    """`PolynomialBasis.transform`."""
    values = [x * 0, x * 0 + 1]
    for centre, coupling, scale in basis.recurrence:
        values.append(((x - centre) * values[-1] - values[-2] * coupling) * scale)
    table, n_features = x.graph.beside(values[1:]), basis.exponents.shape[1]
    return reduce(mul, map(table.columns, (basis.exponents * n_features + range(n_features)).T))


def _splines(basis: SplineBasis, x: Tensor) -> Tensor:
    """`SplineBasis.transform`."""
    ramps = [_ramps(x.columns([j]), knots) for j, knots in enumerate(basis.knots)]
    powers = [x.graph.beside([t, t * t, t * t * t]) for t in ramps]
    return x.graph.beside([t @ pieces for t, pieces in zip(powers, basis.pieces, strict=True)])


def _committee(rule: Committee, encoder: Encoder, X: Tensor) -> Tensor:
    """`Committee.predict`, with `Ramps.__call__`."""
    ramps, networks = rule.ramps, rule.networks
    inputs = (X.columns(ramps.terms).clip(ramps.start, ramps.end) - ramps.start) * ramps.slope
    return reduce(add, (_network(network, inputs) for network in networks)) / len(networks)


def _network(network: Network, inputs: Tensor) -> Tensor:
    """`Network.__call__`, for the ReLU networks that `fit` trains."""
    a = (inputs - network.inputs.center) / network.inputs.scale
    for k, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        a = (a.op("Relu") if k else a) @ weights + bias
    if network.targets is not None:
        return a * network.targets.spread + network.targets.center
    return _probabilities(a, len(network.biases[-1]))


def _decoded(coding: TargetCoding, raw: Tensor) -> Tensor:
    """`TargetCoding.decode`, which is affine in the probabilities."""
    if coding.logged:
        return raw.op("Exp") * coding.smearing
    seen = int(np.count_nonzero(coding.class_counts))
    return raw if seen == len(coding.class_counts) else raw @ coding.decode(np.eye(seen))
