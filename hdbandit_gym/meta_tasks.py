"""The eight tasks for learning to explore: fixed arguments of four environments.

Their sizes leave our best agent far from both doing nothing and the optimum. A change to any of
them needs a new version of its ID.
"""

from typing import Any

SHARED_ARGUMENTS = {"resample_instance": True, "observe_history": True, "terminate": True}

META_TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "FewVarsEasy": ("FewVars", {"d": 5, "k": 1, "noise_std": 0.05, "horizon": 30}),
    "FewVarsHard": (
        "FewVars",
        {
            "d": 8,
            "noise_std": 0.05,
            "horizon": 60,
            "tasks": [
                {"k": 1, "reward": "cone"},
                {"k": 2, "reward": "bumps"},
                {"k": 2, "reward": "interaction"},
                {"k": 3, "reward": "cone"},
            ],
        },
    ),
    "LowRankEasy": ("LowRank", {"d": 5, "k": 1, "noise_std": 0.05, "horizon": 30}),
    "LowRankHard": (
        "LowRank",
        {
            "d": 8,
            "noise_std": 0.05,
            "horizon": 60,
            "tasks": [
                {"k": 1, "reward": "saddle"},
                {"k": 2, "reward": "decoy"},
                {"k": 2, "reward": "quadratic"},
                {"k": 3, "reward": "bump"},
            ],
        },
    ),
    "LinearEasy": ("LinearSphere", {"d": 5, "noise_std": 0.5, "horizon": 30}),
    "LinearHard": (
        "LinearSphere",
        {
            "d": 12,
            "horizon": 60,
            "tasks": [
                {"k": 1, "noise_std": 1.0},
                {"k": 3, "noise_std": 0.5},
                {"k": None, "noise_std": 0.25},
            ],
        },
    ),
    "ContextualEasy": ("Contextual", {"d": 10, "n_arms": 5, "k": 2, "horizon": 40}),
    "ContextualHard": (
        "Contextual",
        {
            "d": 16,
            "n_arms": 5,
            "horizon": 60,
            "tasks": [
                {"k": 1, "link": "identity"},
                {"k": 4, "link": "logistic"},
                {"k": 4, "link": "identity"},
                {"k": None, "link": "logistic"},
            ],
        },
    ),
}
"""Each task's environment and its arguments, beside the `SHARED_ARGUMENTS`."""
