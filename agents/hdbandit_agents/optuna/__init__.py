"""`Auto` as an Optuna sampler. It needs the `optuna` extra."""

from hdbandit_gym.inputs import checks

checks.extra("optuna", "optuna")

from hdbandit_agents.optuna.sampler import HDBanditSampler  # noqa: E402

__all__ = ["HDBanditSampler"]
