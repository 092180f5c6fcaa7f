"""Classes of one name, as a notebook's cell gives each time that it is run."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from hdbandit_agents import Agent, Phase
from hdbandit_bench import rollout
from hdbandit_gym.action_sets import ActionSet, Cube
from hdbandit_gym.envs import SyntheticEnv
from hdbandit_gym.kernels import kernel
from hdbandit_gym.rewards import Instance


def cell(played=0.25, slope=1.0, top=1.0):
    class Mine(NamedTuple):
        unused: np.ndarray

        @kernel
        def act(self, out):
            out[0] = played

        @kernel
        def update(self, action, reward):
            return False

    class Slope(NamedTuple):
        unused: float

        @kernel
        def mean(self, x, t):
            return slope * x[0]

        @kernel
        def best(self, t):
            return 0.0

    class Capped(NamedTuple):
        unused: float

        @kernel
        def project(self, x, out):
            out[0] = min(x[0], top)

    class Player(Agent):
        def next_phase(self):
            return Phase(Mine(np.zeros(1)))

    class World(SyntheticEnv):
        def draw_instance(self, rng):
            return Instance(Slope(0.0), np.zeros(1), 0.0)

    line = Cube(1)
    actions = ActionSet(Capped(0.0), line.center, line.low, line.high)
    env = World(actions, {"noise_std": 0}, horizon=1)
    return env, Player(env.problem)


@pytest.mark.slow
@pytest.mark.parametrize("compiled", [True, False])
def test_an_edited_policy_reward_or_action_set_is_the_one_that_runs(compiled):
    edits = {}, {"played": 0.75}, {"slope": 2.0}, {"top": 0.125}
    earned = [rollout(*cell(**edit), compiled=compiled).cumulative_reward[-1] for edit in edits]
    assert earned == [0.25, 0.75, 0.5, 0.125]


@pytest.mark.slow
def test_a_copy_of_a_module_and_the_cached_original_keep_their_own_code(tmp_path):
    from hdbandit_gym.action_sets import solids

    source = Path(solids.__file__).read_text("utf-8")
    edited = source.replace("out[i] = min(max(x[i], self.low[i]), self.high[i])", "out[i] = 0.125")
    (tmp_path / "mine.py").write_text(edited, "utf-8")
    code = """
import sys, numpy as np, mine
from hdbandit_gym.action_sets import solids
from hdbandit_gym.envs.round import Round, Noise
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.rewards.linear import Linear
for name in sys.argv[1:]:
    rules = Round(globals()[name].Cube(1).geometry, Noise(0, 0.0), None, np.zeros(1), np.zeros(1))
    print(rules.step(Linear(np.ones(1), 1.0), Stream(np.ones(4, np.uint64)), np.ones(1), 0)[0])
"""

    def rewards(*modules):
        command = [sys.executable, "-c", code, *modules]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert rewards("solids") == ["1.0"]
    assert rewards("mine", "solids", "mine") == ["0.125", "1.0", "0.125"]
    assert rewards("solids", "mine", "solids") == ["1.0", "0.125", "1.0"]
