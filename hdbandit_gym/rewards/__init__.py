"""Hidden instances, and the kernels of their mean rewards."""

from hdbandit_gym.rewards.instance import Instance, Reward

__all__ = ["Instance", "Reward"]
