"""Backgammon without the cube: the rules, matches, and a network that teaches itself."""

from glassfit.reinforcement.backgammon.lookahead import LookAhead
from glassfit.reinforcement.backgammon.matches import match
from glassfit.reinforcement.backgammon.rules import OPENING, flipped, legal_plays
from glassfit.reinforcement.backgammon.td import TDNetwork, pretrained

__all__ = ["OPENING", "LookAhead", "TDNetwork", "flipped", "legal_plays", "match", "pretrained"]
