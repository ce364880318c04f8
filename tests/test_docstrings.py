"""pytest runs the examples themselves, as doctests."""

import inspect
from importlib import import_module

import pytest

MODULES = ["", ".neural", ".optimize", ".reinforcement", ".reinforcement.backgammon"]
PUBLIC = [
    member
    for module in (import_module(f"glassfit{suffix}") for suffix in MODULES)
    for member in (getattr(module, name) for name in module.__all__)
    if inspect.isclass(member) or inspect.isfunction(member)
]


@pytest.mark.parametrize("member", PUBLIC, ids=lambda member: member.__name__)
def test_every_public_class_and_function_has_an_example(member):
    assert "Examples\n--------\n>>> " in inspect.cleandoc(member.__doc__)
