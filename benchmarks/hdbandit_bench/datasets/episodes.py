"""A set of episodes in memory, and as a file."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from hdbandit_bench import catalog
from hdbandit_bench.datasets.minari_sets import check_minari, write_minari
from hdbandit_bench.datasets.specs import described, storable
from hdbandit_bench.runs.writing import require_room, whole_file
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.observations import Observer
from hdbandit_gym.support.arrays import Floats, Ints

FORMAT_VERSION = 2
ARRAYS = "seeds", "actions", "rewards", "regrets", "optimal_actions", "relevant", "user_rewards"


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """What `collect` returns, and `Episodes.load` reads. Each array has a row for each episode."""

    seeds: Ints
    """`gym.make(env_spec).reset(seed=…)` gives the episode's instance and noise again."""
    actions: NDArray[Any]
    """(episodes, horizon, d), as played, in the type of the action space."""
    rewards: Floats
    regrets: Floats
    optimal_actions: NDArray[Any]
    relevant: NDArray[np.bool_]
    """(episodes, d): the coordinates that the reward depends on."""
    user_rewards: Floats
    """(episodes, horizon, users), or with no columns if there is one user."""
    env: str
    """The environment's ID."""
    agent: str
    """The agent's label."""
    env_spec: EnvSpec | None
    """What makes the environment again. It is None if the file does not say enough for that."""
    description: dict[str, Any] = field(default_factory=dict)
    """How they were made: `env_args`, `agent_name`, `agent_args`, `hide`, `seed` and `versions`."""

    def __len__(self) -> int:
        return len(self.seeds)

    def __repr__(self) -> str:
        return f"Episodes({self.agent} on {self.env}, actions of shape {self.actions.shape})"

    def observations(self, history: bool = True) -> NDArray[Any]:
        """What the environment shows after the reset and after each round.

        Parameters
        ----------
        history : bool
            The environment's `observe_history`.
        """
        return self._observations(slice(None), history)

    def save(self, path: str | Path) -> None:
        """Write a new file, whole or not at all. `Episodes.load` and `numpy.load` read it.

        Parameters
        ----------
        path : str or Path
            A name that is taken raises `FileExistsError`.
        """
        entries: dict[str, Any] = {name: getattr(self, name) for name in ARRAYS}
        entries |= {"env": self.env, "agent": self.agent, "format_version": FORMAT_VERSION}
        entries |= {name: json.dumps(value) for name, value in self.description.items()}
        if self.env_spec is not None:
            with suppress(ValueError):  # It holds a live object, which `env_args` names.
                entries["env_spec"] = storable(self.env_spec).to_json()
        path = Path(path).expanduser()
        require_room(repr(str(path)), path.parent, sum(entries[name].nbytes for name in ARRAYS))
        with whole_file(path, overwrite=False) as file:
            np.savez(file, **entries)

    @classmethod
    def load(cls, path: str | Path, *, env_args: Mapping[str, Any] | None = None) -> "Episodes":
        """Read a file that `save` or `hdbandit collect` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : str or Path
            The file. Reading it runs no code.
        env_args : dict, optional
            Those that `collect` was given, for a file that could not hold them all. They are
            checked against the first episode, and then give `env_spec`.
        """
        entries = _read_entries(path)
        spec = entries.pop("env_spec", None)
        episodes = cls(
            **{name: entries.pop(name) for name in ARRAYS},
            env=str(entries.pop("env")),
            agent=str(entries.pop("agent")),
            env_spec=None if spec is None else EnvSpec.from_json(str(spec)),
            description={name: json.loads(str(text)) for name, text in entries.items()},
        )
        return episodes if env_args is None else episodes._made_with(env_args)

    def to_minari(self, dataset_id: str, **metadata: Any) -> Any:
        """Write a new Minari data set, whole or not at all, and return it.

        Each step's `infos` have `optimal_action`, `relevant` and `regret`.

        Parameters
        ----------
        dataset_id : str
            Such as "group/name-v0". One that is taken is refused.
        **metadata
            For `minari.create_dataset_from_buffers`, such as `author` or `data_format`.
        """
        if self.env_spec is None:
            raise ValueError("Minari needs the environment; pass its env_args to Episodes.load")
        check_minari(dataset_id, self.env_spec, self.actions.nbytes)
        metadata = {"algorithm_name": self.agent, "requirements": ["hdbandit-gym"]} | metadata
        with gym.make(self.env_spec) as env:
            history = env.get_wrapper_attr("observer").history
        return write_minari(dataset_id, self.env_spec, self._for_minari(history), metadata)

    def _for_minari(self, history: bool) -> Iterator[dict[str, Any]]:
        steps = np.arange(self.rewards.shape[1] + 1)
        for i, seed in enumerate(self.seeds.tolist()):
            labels = {"optimal_action": self.optimal_actions[i], "relevant": self.relevant[i]}
            infos = {name: label[None].repeat(len(steps), 0) for name, label in labels.items()}
            yield {
                "seed": seed,
                "observations": self._observations(slice(i, i + 1), history)[0],
                "actions": self.actions[i],
                "rewards": self.rewards[i],
                "terminations": steps[1:] < 0,
                "truncations": steps[1:] == steps[-1],
                # A list, as Minari's Arrow forms cannot read an array of one axis back.
                "infos": infos | {"regret": [0.0, *self.regrets[i].tolist()]},
            }

    def _observations(self, rows: slice, history: bool) -> NDArray[Any]:
        _, horizon, users = self.user_rewards.shape
        # An observation depends on these sizes alone, so no environment is needed.
        sizes = Problem(Cube(self.actions.shape[-1]), horizon=horizon, n_users=users or None)
        observer = Observer(sizes, history, self.actions.dtype)
        rewards = self.user_rewards[rows] if users else self.rewards[rows, :, None]
        rewards, actions = (np.insert(each, 0, 0, axis=1) for each in (rewards, self.actions[rows]))
        return observer.observe(rewards, actions, np.indices(rewards.shape[:2])[1])

    def _made_with(self, env_args: Mapping[str, Any]) -> "Episodes":
        arguments = {**env_args, "horizon": self.rewards.shape[1], "resample_instance": True}
        with gym.make(catalog.env_spec(self.env).id, **arguments) as env:
            env.reset(seed=int(self.seeds[0]))
            fits = env.action_space.shape == self.actions.shape[2:]
            # Actions are stored in float32, which moves a reward a little.
            tolerance = 1e-2 * np.abs(self.rewards[0]).max()
            for action, reward in zip(self.actions[0], self.rewards[0], strict=True):
                fits = fits and abs(env.step(action)[1] - reward) <= tolerance
        if not fits:
            raise ValueError(f"env_args={dict(env_args)} gives other rewards than the file has")
        description = self.description | {"env_args": described(dict(env_args))}
        return replace(self, env_spec=env.spec, description=description)


def _read_entries(path: str | Path) -> dict[str, Any]:
    with Path(path).expanduser().open("rb") as file:
        try:
            entries = dict(np.lib.npyio.NpzFile(file))
        except (zipfile.BadZipFile, EOFError, ValueError) as error:
            raise ValueError(f"{path} is damaged, or is no file of episodes ({error})") from None
    version = int(entries.pop("format_version", 1))  # Version 1 has no such entry.
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade hdbandit-gym"
        )
    if missing := [name for name in (*ARRAYS, "env", "agent") if name not in entries]:
        raise ValueError(f"{path} is no file of episodes, as it lacks {', '.join(missing)}")
    return entries
