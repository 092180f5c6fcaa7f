"""What a training loop waits for: labels, new instances, evaluation and Stable-Baselines3."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_bench import evaluate
from hdbandit_gym.inputs import checks
from timings.figures import Figure, Timer, slowdown, speedup
from timings.timers import seconds, stepping, timing

_NUM_ENVS = 1024
_EPISODES = 1_000
_MEMORY = 32  # the size of the evaluated policy's state
_PPO_ENVS = 256
_PPO_TASK: dict[str, Any] = {"horizon": 50, "resample_instance": True, "observe_history": True}
_PPO_STEPS = 4 * 50 * _PPO_ENVS


def labels_and_draws() -> Iterator[Figure]:
    """Time a batch's labels and its new instances, in steps of the same vector environment."""
    make = partial(gym.make_vec, num_envs=_NUM_ENVS, resample_instance=True)
    envs: Any = make("HDBandit-FewVars-v0")
    step = stepping(envs, 100)

    def new_labels() -> float:
        envs.reset()
        return seconds(lambda: envs.optimal_actions)

    what = f"The `optimal_actions` of {_NUM_ENVS:,} FewVars envs, after a reset"
    yield slowdown(what, new_labels, "a step", step, at_most=5)
    for name, envs, target in (
        ("FewVars envs with `bumps`", make("HDBandit-FewVars-v0", reward="bumps"), 50),
        ("FewVarsSwitching envs", make("HDBandit-FewVarsSwitching-v0"), 500),
    ):
        step = stepping(envs, 100)
        what = f"New instances for {_NUM_ENVS:,} {name}"
        yield slowdown(what, timing(envs.reset), "a step", step, at_most=target)


def evaluation() -> Iterator[Figure]:
    """Time `evaluate` against the bare steps of its vector environment and a recurrent policy."""
    for name in "LinearEasy", "FewVarsHard", "LowRankHard", "ContextualHard":
        env_id = f"HDBandit-Meta{name}-v0"
        envs = gym.make_vec(env_id, _EPISODES)
        policy = _recurrent_policy(envs)
        evaluate(policy, env_id)
        yield slowdown(
            f"`evaluate` on {_EPISODES:,} episodes of {name}",
            timing(partial(evaluate, policy, env_id)),
            "the bare steps",
            _bare_steps(envs, policy),
            at_most=1.5,
        )


def ppo() -> Iterator[Figure]:
    """Time Stable-Baselines3's PPO on `vec_env` and on its own `make_vec_env`."""
    checks.extra("stable_baselines3", "rl")
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    from hdbandit_gym.envs.sb3 import vec_env

    def learning(envs: Any) -> Timer:
        model = PPO("MlpPolicy", envs, n_steps=50, batch_size=3_200, n_epochs=4, device="cpu")
        model.learn(1)
        return timing(partial(model.learn, _PPO_STEPS), per=_PPO_STEPS)

    torch.set_num_threads(1)
    env_id = "HDBandit-FewVars-v0"
    yield speedup(
        f"A step of PPO on `vec_env`, with {_PPO_ENVS} FewVars envs and four epochs",
        learning(vec_env(env_id, _PPO_ENVS, **_PPO_TASK)),
        "on `make_vec_env`",
        learning(make_vec_env(env_id, _PPO_ENVS, env_kwargs=_PPO_TASK | {"render_mode": None})),
        at_least=1.6,
        repeats=5,
    )


def _recurrent_policy(envs: Any) -> Any:
    """Return a small network with random weights, which is about the cheapest that users have."""
    rng = np.random.default_rng(0)
    (size,) = envs.single_observation_space.shape
    n_arms = envs.problem.n_arms
    reading = rng.normal(size=(size, _MEMORY))
    acting = rng.normal(size=(_MEMORY, n_arms or envs.problem.d))

    def policy(observations: Any, state: Any) -> tuple[Any, Any]:
        state = np.tanh(observations @ reading + (0 if state is None else state))
        outputs = state @ acting
        return (outputs.argmax(axis=1) if n_arms else outputs), state

    return policy


def _bare_steps(envs: Any, policy: Any) -> Timer:
    def play(observations: Any) -> None:
        state = None
        for _ in range(envs.problem.horizon):
            actions, state = policy(observations, state)
            observations, *_ = envs.step(actions)

    return lambda: seconds(partial(play, envs.reset(seed=0)[0]))


GROUPS = labels_and_draws, evaluation, ppo
