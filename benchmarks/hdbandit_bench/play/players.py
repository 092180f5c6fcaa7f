"""Which agent really plays, where one hands its calls to a `delegate`."""

from functools import cache
from typing import Any

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.delegation import Delegator
from hdbandit_agents.phases import Agent


def player(agent: Any) -> Any:
    """Return the agent whose kernels the compiled loop may call in place of this one's methods.

    Parameters
    ----------
    agent : object
        Any agent. Its delegates are followed until a subclass stands in between.
    """
    while _only_hands_on(agent):
        agent = agent.delegate
    return agent


def measured(agent: Any) -> Any:
    """Return the agent that diagnostics look at.

    Parameters
    ----------
    agent : object
        Any agent. A `Delegator` shows its delegate's attributes itself, so it is measured itself.
    """
    while _only_hands_on(agent) and not isinstance(agent, Delegator):
        agent = agent.delegate
    return agent


def _only_hands_on(agent: Any) -> bool:
    if not (isinstance(agent, BaseAgent) and isinstance(agent.delegate, BaseAgent)):
        return False
    kind: type = type(agent)
    is_patched = "act" in vars(agent) or "update" in vars(agent)
    return not (is_patched or _adds_to_the_calls(kind))


@cache
def _adds_to_the_calls(kind: type) -> bool:
    """One class writes the `act` and `update` that hand on. A second may do anything."""
    if issubclass(kind, Agent):
        return True
    classes = [each for each in kind.__mro__ if each is not BaseAgent]
    return any(sum(name in vars(each) for each in classes) > 1 for name in ("act", "update"))
