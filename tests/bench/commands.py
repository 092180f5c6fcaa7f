"""A user's module, and the command line."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "hdbandit_bench"]
MINE = """
import os, threading, time
import gymnasium as gym
import numpy as np

LOCK, UNSEEDED = threading.Lock(), np.random.default_rng()

class Flat:
    def __init__(self, problem, seed=None, fate=None):
        self.d, self.doom, self.seed = problem.d, fate, seed
    def act(self, obs=None):
        self.fate = self.doom if (obs if isinstance(obs, int) else self.seed) == 1 else None
        if self.fate == "raise":
            raise KeyError("a bug")
        if self.fate == "die":
            os._exit(9)
        if self.fate == "hang":
            with open("pid.tmp", "w") as file:
                file.write(str(os.getpid()))
            os.rename("pid.tmp", "pid")
            time.sleep(600)
        if self.fate == "spin":
            sum(range(10**15))  # It never returns to the interpreter.
        from knob import LEVEL
        return np.full(self.d, LEVEL)
    def update(self, action, reward, obs=None):
        pass

class Slow(Flat):
    def update(self, action, reward, obs=None):
        time.sleep(0.02)

class Buggy(Flat):
    def __init__(self, problem):
        np.zeros(3) + np.zeros(problem.d)

class Plain(gym.Env):
    action_space, observation_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return int(seed == 1), {}
    def step(self, action):
        threads = int(os.environ.get("VECLIB_MAXIMUM_THREADS", 0))
        return 0, threads * float(action[0]), False, False, {}

def function(x, rng):
    return x[0] + rng.normal()

def stateful(x):
    with LOCK:
        return UNSEEDED.normal()
"""


def hdbandit(*arguments):
    """Run the command in a process of its own, and capture what it prints."""
    return subprocess.run(
        [*COMMAND, *arguments], capture_output=True, errors="replace", timeout=120
    )
