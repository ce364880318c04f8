"""Networks and agents in their less usual states are saved whole, and go on as they would have."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import glassfit as g
from glassfit.core.diagnostics import collect_warnings
from glassfit.neural import XOR, Circuit, ElmanNetwork, HopfieldNetwork
from glassfit.reinforcement import GridWorld, QLearning, backgammon, value_iteration

X = np.random.default_rng(0).normal(size=(40, 12))
Y, CODES = X[:, :2] + 1, np.arange(40) % 3
FRAME = pd.DataFrame(X, columns=list("abcdefghijkl"))
SEQUENCES, MAZE = X.reshape(40, 4, 3), GridWorld(["S.", ".G"], slip=0.1)
NET = {"max_iter": 2, "random_state": 0}
LABELS = {
    "text": np.array(["a", "bb", "é"])[CODES],
    "object": np.array(["a", "bb", "é"], dtype=object)[CODES],
    "bool": CODES > 0,
    "float": CODES.astype(np.float32),
    "big-endian": CODES.astype(">i4"),
    "big-endian text": CODES.astype(">U1"),
}


def regressor(sizes=(3,), **settings):
    return g.MLPRegressor(sizes, **NET | settings)


def convnet(filters=(2, 3), **settings):
    return g.ConvNetClassifier(filters, (3,), **NET | settings)


def agent(space):
    space.seed(0)
    env = SimpleNamespace(observation_space=space, action_space=space)
    env.reset = lambda seed=None: (space.sample(), {})
    env.step = lambda action: (space.sample(), float(np.sum(action)), True, False, {})
    return QLearning(9, random_state=0, trace=True).fit(env)


def player(**settings):
    return backgammon.TDNetwork(2, hidden_units=2, random_state=0, **settings)


STATES = {
    "no hidden layer": lambda: regressor(()).fit(X, Y[:, 0]),
    "prelu": lambda: regressor([3, 2], activation="prelu", trace=True).fit(X, Y),
    "sizes as an array": lambda: regressor(np.array([3, 2]), dropout=np.float32(0.1)).fit(X, Y),
    "named columns": lambda: regressor(3, n_iter_no_change=np.inf).fit(FRAME, Y),
    "constants": lambda: regressor().fit(0 * X, 0 * Y),
    "validated": lambda: regressor(early_stopping=True).fit(X, Y, np.arange(40)),
    "generator": lambda: regressor(random_state=np.random.RandomState(1)).fit(X, Y),
    "warm": lambda: regressor(warm_start=True, trace=True).fit(X, Y).fit(X, Y),
    "partial": lambda: regressor(activation="prelu", trace=True).partial_fit(X, Y),
    "changed since": lambda: regressor().fit(X, Y).set_params(hidden_layer_sizes=9, solver="?"),
    "ordinal": lambda: g.MLPClassifier(3, output_coding="ordinal", **NET).fit(X, CODES),
    "partial classes": lambda: g.MLPClassifier(3, **NET).partial_fit(X, CODES, classes=range(4)),
    **{
        f"{name} labels": lambda y=y: g.MLPClassifier(3, **NET).fit(X, y)
        for name, y in LABELS.items()
    },
    "images": lambda: convnet(trace=True).fit(X.reshape(40, 3, 2, 2), CODES),
    "flat images": lambda: convnet(image_shape=[3, 4], kernel_size=5).fit(FRAME, CODES > 0),
    "no filters": lambda: convnet(()).fit(X, CODES),
    "last step": lambda: ElmanNetwork(3, trace=True, **NET).fit(SEQUENCES, Y[:, 0]),
    "each step": lambda: ElmanNetwork(3, max_gradient_norm=np.inf, **NET).fit(X, X),
    "outputs by step": lambda: ElmanNetwork(2, **NET).fit(SEQUENCES, SEQUENCES),
    "a network alone": lambda: convnet().fit(X, CODES).network_,
    "hopfield": lambda: HopfieldNetwork("storkey").fit(np.sign(X[:3])),
    "no units": lambda: Circuit("x"),
    "odd names": lambda: Circuit([1, (2, 3)]).add("record", {1: 2, "later": 1}, 1, "elu"),
    "truth table": lambda: Circuit.from_truth_table([0, 1, 1, 0]),
    "discrete": lambda: agent(spaces.Discrete(3, start=-1)),
    "tuple": lambda: agent(spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)])),
    "multi-discrete": lambda: agent(spaces.MultiDiscrete([[2, 3], [1, 2]])),
    "multi-binary": lambda: agent(spaces.MultiBinary(2)),
    "maze": lambda: QLearning(5, random_state=0).fit(MAZE).set_params(episodes=7),
    "no discount": lambda: value_iteration(MAZE, 1),
    "backgammon": lambda: player(activation="prelu").fit(),
    "resumed": lambda: player(trace=True).fit().partial_fit(3),
}


def made(name):
    with collect_warnings():
        return STATES[name]()


def plain(value):
    """All that an object holds, in a form that `==` compares, types included."""
    if isinstance(value, np.random.RandomState):
        return plain(value.get_state())
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tolist()
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if hasattr(value, "__dict__"):
        held = {name: plain(item) for name, item in vars(value).items() if name != "_table"}
        return type(value).__name__, held
    return value


@pytest.fixture
def reopened(tmp_path):
    def reopen(model):
        g.save(model, tmp_path / "model")
        return g.load(tmp_path / "model")

    return reopen


@pytest.mark.parametrize("name", STATES)
def test_a_model_opens_as_it_was_saved(name, reopened):
    model = made(name)
    assert plain(reopened(model)) == plain(model)


@pytest.mark.parametrize(
    ("name", "go_on"),
    [
        ("partial", lambda model: model.partial_fit(X, Y)),
        ("warm", lambda model: model.fit(X, Y)),
        ("resumed", lambda model: model.partial_fit(5)),
    ],
)
def test_training_goes_on_as_if_it_had_not_been_saved(name, go_on, reopened):
    model = made(name)
    with collect_warnings():
        assert plain(go_on(reopened(model))) == plain(go_on(model))


def front(model, **first_layer):
    first, *rest = model.network_.front
    return {"network_": replace(model.network_, front=(replace(first, **first_layer), *rest))}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("images", lambda m: front(m, weights=m.network_.front[0].weights[1:, 1:])),
        ("images", lambda m: {"image_shape_": (1, 6, 2)}),
        ("last step", lambda m: {"_target_axes": 2}),
        ("prelu", lambda m: {"network_": replace(m.network_, activation="relu")}),
        ("prelu", lambda m: {"n_outputs_": 1}),
        ("ordinal", lambda m: {"classes_": m.classes_[1:]}),
        ("hopfield", lambda m: {"weights_": np.triu(m.weights_)}),
        ("tuple", lambda m: {"actions_": replace(m.actions_, shape=(3,))}),
        ("truth table", lambda m: {"units": {"a1": XOR.units["a3"]}}),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(name, change, reopened):
    model = made(name)
    vars(model).update(change(model))
    with pytest.raises(ValueError, match="do not fit together"):
        reopened(model)
