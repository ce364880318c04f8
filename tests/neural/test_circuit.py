import itertools
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassfit import GlassfitError
from glassfit.neural.circuit import AND, NOT, OR, XOR, Circuit


def rows_of(n):
    return np.array(list(itertools.product([0, 1], repeat=n)))


@pytest.mark.parametrize(
    ("gate", "outputs"),
    [(AND, [0, 0, 0, 1]), (OR, [0, 1, 1, 1]), (NOT, [1, 0]), (XOR, [0, 1, 1, 0])],
)
def test_the_gates(gate, outputs):
    assert gate(rows_of(len(gate.inputs))).tolist() == outputs


def test_a_unit_fires_where_its_sum_reaches_the_threshold():
    unit = Circuit(["a", "b", "c"]).add("out", {"a": -2, "b": 3, "c": -1}, threshold=1.5)
    assert rows_of(3)[unit(rows_of(3)) == 1].tolist() == [[0, 1, 0], [0, 1, 1]]
    decimal = Circuit(["a", "b"]).add("out", {"a": 0.7, "b": 0.1}, threshold=0.8)
    assert decimal([[1, 1], [1, 0.999999]]).tolist() == [1, 0]


def test_it_shows_each_unit():
    shown = {name: (s.input.item(), s.output.item()) for name, s in XOR.trace([1, 0]).items()}
    assert shown == {"a3": (-0.5, 0), "a4": (0.5, 1)}
    assert "a4 = step(a1 + a2 − 2·a3 − 0.5)" in repr(XOR)


def test_rows_may_be_flat_or_a_frame_in_any_order():
    assert XOR([1, 0]) == NOT(0) == 1
    assert NOT([0, 1, 1]).tolist() == [1, 0, 0]
    difference = Circuit(["a", "b"]).add("out", {"a": 1, "b": -1}, activation="identity")
    assert difference(pl.DataFrame({"b": [1], "a": [5]})).tolist() == [4]


def test_units_may_be_added_in_any_order():
    circuit = Circuit(["x"])
    circuit.add("late", {"early": 2}, activation="identity")
    circuit.add("early", {"x": 1}, activation="tanh")
    circuit.add("out", {"late": 1, "x": 1}, activation="identity")
    assert circuit(0.5) == pytest.approx(2 * np.tanh(0.5) + 0.5)


def test_building_on_a_gate_leaves_the_gate_alone():
    nand = AND.add("out", {"a3": -1}, threshold=-0.5)
    assert nand(rows_of(2)).tolist() == [1, 1, 1, 0]
    assert list(AND.units) == ["a3"]


def test_a_cycle_is_refused_by_name_and_changes_nothing():
    circuit = Circuit(["x"]).add("p", {"x": 1, "r": 1}).add("q", {"p": 1})
    with pytest.raises(GlassfitError, match="p → q → r → p is a cycle"):
        circuit.add("r", {"q": 1})
    with pytest.raises(GlassfitError, match="r → r is a cycle"):
        circuit.add("r", {"r": 1})
    assert list(circuit.units) == ["p", "q"]


@pytest.mark.parametrize(("n", "threshold_functions"), [(1, 4), (2, 14), (3, 104)])
def test_every_small_function_is_built_with_one_unit_where_one_suffices(n, threshold_functions):
    circuits = {tuple(table): Circuit.from_truth_table(table) for table in rows_of(2**n)}
    assert all(tuple(circuit(rows_of(n))) == table for table, circuit in circuits.items())
    assert sum(len(circuit.units) == 1 for circuit in circuits.values()) == threshold_functions


@given(st.lists(st.integers(-60, 60), min_size=4, max_size=9), st.integers(-60, 60))
def test_any_threshold_function_becomes_one_unit(weights, threshold):
    rows = rows_of(len(weights))
    table = rows @ weights >= threshold
    circuit = Circuit.from_truth_table(table)
    assert len(circuit.units) == 1
    np.testing.assert_array_equal(circuit(rows), table)


def test_parity_of_ten_inputs():
    parity = rows_of(10).sum(axis=1) % 2
    np.testing.assert_array_equal(Circuit.from_truth_table(parity)(rows_of(10)), parity)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Circuit(["a", "a"]), "name of its own"),
        (lambda: Circuit(["a"])([1]), "no units"),
        (lambda: Circuit(["rain"]).add("b", {"rian": 1})([1]), 'Did you mean "rain"'),
        (lambda: AND.add("a3", {"a1": 1}), "already has"),
        (lambda: AND.add("b", [1, 1]), "dict by source"),
        (lambda: AND.add("b", {"a1": np.nan}), "finite"),
        (lambda: AND.add("b", {"a1": 1}, activation="rellu"), 'Did you mean "relu"'),
        (lambda: AND([[1, 0, 1]]), "2, not 3"),
        (lambda: Circuit.from_truth_table([0, 1, 1]), "2ⁿ outputs"),
        (lambda: Circuit.from_truth_table(np.zeros(2**17)), "1 to 16"),
        (lambda: Circuit.from_truth_table([0, 2]), "0 and 1"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(GlassfitError, match=message):
        mistake()


def test_it_survives_saving_and_pickling(reopened):
    for copy in reopened(XOR), pickle.loads(pickle.dumps(XOR)):
        assert copy(rows_of(2)).tolist() == [0, 1, 1, 0]
