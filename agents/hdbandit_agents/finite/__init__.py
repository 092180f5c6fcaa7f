"""Finite-armed routines, which the continuum agents run on a grid of actions."""

from hdbandit_agents.finite.arms import ArmPlay, Routine
from hdbandit_agents.finite.exp3 import Exp3
from hdbandit_agents.finite.moss import MOSS
from hdbandit_agents.finite.tsallis import TsallisINF
from hdbandit_agents.finite.ucb1 import UCB1

__all__ = ["MOSS", "UCB1", "ArmPlay", "Exp3", "Routine", "TsallisINF"]
