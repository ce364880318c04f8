"""Learning from rewards: tables for small worlds, and a network that plays backgammon."""

from glassfit.reinforcement import backgammon
from glassfit.reinforcement.grid import GridWorld
from glassfit.reinforcement.planning import value_iteration
from glassfit.reinforcement.q_learning import QLearning

__all__ = ["GridWorld", "QLearning", "backgammon", "value_iteration"]
