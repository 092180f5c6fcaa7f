"""Tune a noisy system that has no environment: 40 knobs, of which two matter."""

import numpy as np

from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

rng = np.random.default_rng(0)


def throughput(knobs: Floats) -> float:
    """Stands for your system. It is best at knobs[3] = 48 and knobs[17] = 0.3.

    Parameters
    ----------
    knobs : ndarray of shape (40,)
        The setting to measure.
    """
    if knobs[17] > 0.97:
        raise MemoryError
    mean = 900 - 0.1 * (knobs[3] - 48) ** 2 - 400 * (knobs[17] - 0.3) ** 2
    return float(mean + rng.normal(0, 20))


# Knob 3 goes from 1 to 128, and the others from 0 to 1.
low = np.zeros(40)
low[3] = 1
high = np.ones(40)
high[3] = 128
today = np.full(40, 0.8)
today[3] = 16
agent = Auto(Problem(Cube(40, low, high), default=today), seed=0)

for _ in range(1_000):
    knobs = agent.act()
    try:
        agent.update(knobs, throughput(knobs))
    except MemoryError:
        agent.skip(knobs)

matter = np.flatnonzero(agent.importance() > 0.05)
print("knobs that matter:", matter)
print("their best values:", agent.recommend()[matter].round(2))
gain, least, most = agent.gain()
print(f"gain over today: {gain:.0f}, or from {least:.0f} to {most:.0f} at 95%")
