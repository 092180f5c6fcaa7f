"""Draw the manual's pictures of environments and algorithms, or those that are named."""

import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
from diagrams import DIAGRAMS
from PIL import Image

from hdbandit_agents import (
    CAB,
    SPSA,
    ClusterWithoutExplore,
    LinTS,
    LinUCB,
    SALasso,
    SparseZoom,
    SubspaceZoom,
)
from hdbandit_bench import rollout

FOLDER = Path(__file__).parents[1] / "pictures"
FRAMES, ROUNDS_PER_FRAME = 30, 12
SURFACES = ("Sphere", "Ellipsoid", "LCH", "Lp", "Finite")
SCENES: dict[str, tuple[type, dict[str, Any]]] = {
    "FewVars": (SparseZoom, {"horizon": 170}),
    "FewVarsAdversarial": (CAB, {"horizon": 20_000, "adversary": "trap"}),
    "FewVarsSwitching": (CAB, {"horizon": 50_000}),
    "LowRank": (SubspaceZoom, {"horizon": 500, "reward": "decoy"}),
    "LowRankSwitching": (SubspaceZoom, {"horizon": 2_000, "hardness": 2, "d": 10}),
    **{f"Linear{name}": (LinTS, {"horizon": 300, "d": 3}) for name in SURFACES},
    "Linear": (LinTS, {"horizon": 40, "d": 3}),
    "Clustered": (ClusterWithoutExplore, {"horizon": 200, "d": 3}),
    "Contextual": (SALasso, {"horizon": 70}),
    "Classification": (LinUCB, {"horizon": 600}),
    "Wheel": (LinTS, {"horizon": 600, "delta": 0.7}),
    "Function": (
        SPSA,
        {
            "horizon": 90,
            "function": lambda x: -x @ x,
            "low": [-1] * 5,
            "high": 2,
            "optimal_value": 0,
        },
    ),
    "Lasso": (SPSA, {"horizon": 300}),
    "BBOB": (SPSA, {"horizon": 120, "function": 21, "d": 10, "k": 2, "noise_std": 0.02}),
    "Controller": (SPSA, {"horizon": 300, "task": "Swimmer-v5"}),
    "ModelTuning": (SPSA, {"horizon": 600}),
}


def _frame(env: gym.Env[Any, Any]) -> Image.Image:
    pixels: Any = env.render()
    return Image.fromarray(pixels).quantize(256, Image.Quantize.FASTOCTREE)


def _draw_scene(name: str) -> None:
    agent_class, arguments = SCENES[name]
    env = gym.make(f"HDBandit-{name}-v0", render_mode="rgb_array", **arguments)
    rollout(env, agent_class(env.get_wrapper_attr("problem"), seed=0))
    _frame(env).save(FOLDER / f"{name}.png", optimize=True)


def _animate() -> None:
    env = gym.make("HDBandit-FewVars-v0", d=1000, reward="bumps", render_mode="rgb_array")
    agent = SparseZoom(env.get_wrapper_attr("problem"), seed=0)
    env.reset(seed=0)
    frames = []
    for _ in range(FRAMES):
        for _ in range(ROUNDS_PER_FRAME):
            action = agent.act()
            agent.update(action, float(env.step(action)[1]))
        frames.append(_frame(env))
    path = FOLDER / "sparse_zoom.gif"
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=250, loop=0)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*SCENES, *DIAGRAMS, "animation"]:
        if name in DIAGRAMS:
            DIAGRAMS[name]().savefig(FOLDER / f"{name}.png", dpi=130)
        elif name == "animation":
            _animate()
        else:
            _draw_scene(name)
