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
from hdbandit_bench.datasets.minari_sets import check_minari, reference_scores, write_minari
from hdbandit_bench.datasets.setup import episode_arguments
from hdbandit_bench.datasets.specs import described, storable
from hdbandit_bench.runs.writing import require_room, whole_file
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Cube
from hdbandit_gym.observations import Observer
from hdbandit_gym.support.arrays import Floats, Ints

FORMAT_VERSION = 3
"""The version of the files that are written. Version 1 has only arrays, `env` and `agent`."""
_FIRST_ARRAYS = (
    "seeds",
    "actions",
    "rewards",
    "regrets",
    "optimal_actions",
    "relevant",
    "user_rewards",
)
_ARRAYS_SINCE_VERSION_3 = ("contexts", "last_contexts", "arm_means", "task_numbers")
ARRAYS = _FIRST_ARRAYS + _ARRAYS_SINCE_VERSION_3
_REPLAY_TOLERANCE = 1e-2
"""The share of the largest reward by which a replay may differ, as actions may be in float32."""


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """Many episodes of one agent, each on an instance of its own, with their labels.

    `collect` returns them, and `Episodes.load` reads them. Their `len` is the number of episodes.

    Attributes
    ----------
    seeds : ndarray of shape (episodes,)
        `gym.make(env_spec).reset(seed=int(seeds[i]))` gives episode i's instance and noise again.
    actions : ndarray of shape (episodes, horizon, d)
        Each action as it was played, after projection. It has the type of the action space, and
        lies in it. Where there are many users, an action has a row for each. With contexts it is
        the number of an arm, and the shape is (episodes, horizon).
    rewards : ndarray of shape (episodes, horizon)
        The reward of each round.
    regrets : ndarray of shape (episodes, horizon)
        The regret of each round.
    optimal_actions : ndarray of shape (episodes, d)
        The label: each instance's best action, or against an adversary the best fixed one. Where
        there are many users, it has a row for each. With contexts it is each round's best arm, and
        the shape is (episodes, horizon). In LowRankSwitching it is (episodes, horizon, d).
    relevant : ndarray of bool, of shape (episodes, d)
        Whether the reward depends on each coordinate.
    user_rewards : ndarray of shape (episodes, horizon, users)
        Each user's reward. The last axis is empty unless there are many users.
    contexts : ndarray of shape (episodes, horizon, *context_shape)
        The context in which each action was chosen. Without contexts, the last axis of this array
        and of the next two is empty.
    last_contexts : ndarray of shape (episodes, *context_shape)
        The one that the environment shows after the last round.
    arm_means : ndarray of shape (episodes, horizon, n_arms)
        Each arm's mean reward in each round.
    task_numbers : ndarray of shape (episodes,)
        Which task of a mix each episode played. They are 0 without one.
    env : str
        The environment's ID.
    agent : str
        The agent's label.
    env_spec : EnvSpec or None
        What makes the environment again. It is None if the file does not say enough for that.
    description : dict
        How they were made: `env_args`, `agent_name`, `agent_args`, `hide`, `seed` and `versions`.

    Examples
    --------
    >>> import tempfile
    >>> from hdbandit_bench import Episodes, collect
    >>> data = collect("HDBandit-LinearSphere-v0", "lin-ts", 3, env_args={"d": 2}, jobs=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     data.save(f"{folder}/episodes.npz")
    ...     data = Episodes.load(f"{folder}/episodes.npz")
    >>> data
    Episodes(lin-ts on HDBandit-LinearSphere-v0, actions of shape (3, 100, 2))
    >>> data.observations().shape
    (3, 101, 4)
    """

    seeds: Ints
    actions: NDArray[Any]
    rewards: Floats
    regrets: Floats
    optimal_actions: NDArray[Any]
    relevant: NDArray[np.bool_]
    user_rewards: Floats
    contexts: Floats
    last_contexts: Floats
    arm_means: Floats
    task_numbers: Ints
    env: str
    agent: str
    env_spec: EnvSpec | None
    description: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.seeds)

    def __repr__(self) -> str:
        return f"Episodes({self.agent} on {self.env}, actions of shape {self.actions.shape})"

    def observations(self, history: bool = True) -> NDArray[Any]:
        """Return what the environment shows after the reset, and after each round.

        Parameters
        ----------
        history : bool, default True
            The environment's `observe_history`.

        Returns
        -------
        ndarray of shape (episodes, horizon + 1, size)
            With a history and one user, the size is 1 + d + 1: the last reward, the last action,
            and the share of the horizon that is gone. All are 0 after the reset. With contexts, the
            action is a one-hot vector, and the coming context follows, flat.
        """
        return self._observations(slice(None), history)

    def save(self, path: str | Path) -> None:
        """Write a new file, whole or not at all. `Episodes.load` and `numpy.load` read it.

        It holds the arrays, `env`, `agent` and `format_version`, and as JSON `env_spec` and each
        entry of `description`. If an argument of the environment is a live object, such as your own
        action set, there is no `env_spec`. To keep it, give the object as `"module:name"`.

        Parameters
        ----------
        path : str or Path
            The file, in a folder that exists.

        Raises
        ------
        FileExistsError
            If the name is taken.
        ValueError
            If the folder cannot be written to, or its disk has too little room.
        """
        entries: dict[str, Any] = {name: getattr(self, name) for name in ARRAYS}
        entries["env"] = self.env
        entries["agent"] = self.agent
        entries["format_version"] = FORMAT_VERSION
        for name, value in self.description.items():
            entries[name] = json.dumps(value)
        if self.env_spec is not None:
            with suppress(ValueError):  # It holds a live object, which `env_args` names.
                entries["env_spec"] = storable(self.env_spec).to_json()

        path = Path(path).expanduser()
        n_bytes = sum(entries[name].nbytes for name in ARRAYS)
        require_room(repr(str(path)), path.parent, n_bytes)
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
            Those that `collect` was given, for a file that has no `env_spec`: one of format 1, or
            with a live object among them. They are checked against the first episode, and then
            give `env_spec`.

        Raises
        ------
        ValueError
            If the file is damaged or comes from a later release, or if `env_args` do not fit it.
        """
        entries = _read_entries(path)
        arrays = {name: entries.pop(name) for name in ARRAYS}
        env = str(entries.pop("env"))
        agent = str(entries.pop("agent"))
        env_spec = None
        if "env_spec" in entries:
            env_spec = EnvSpec.from_json(str(entries.pop("env_spec")))
        description = {name: json.loads(str(text)) for name, text in entries.items()}

        episodes = cls(**arrays, env=env, agent=agent, env_spec=env_spec, description=description)
        if env_args is None:
            return episodes
        return episodes._with_env_args(env_args)

    def to_minari(self, dataset_id: str, **metadata: Any) -> Any:
        """Write a new Minari data set, whole or not at all. It needs the `minari` extra.

        Each step's `infos` have `optimal_action`, `relevant` and `regret`, and begin with the
        reset's. The observations are the environment's, so they have a history only if
        `observe_history` was among the `env_args`. `minari.get_normalized_score` gives 0 for doing
        nothing, and 1 for the optimum. Until the set is complete, its name begins with
        `unfinished-`. If one is left after `kill -9`, delete it.

        Parameters
        ----------
        dataset_id : str
            Such as "group/name-v0". One that is taken is refused.
        **metadata
            For `minari.create_dataset_from_buffers`, such as `author`, or a `data_format` other
            than HDF5.

        Returns
        -------
        minari.MinariDataset
            The set, as `minari.load_dataset` reads it.

        Raises
        ------
        ValueError
            If the ID is bad or taken, or the environment is unknown or has a live object among its
            arguments. Minari stores it as text, so give such an object as `"module:name"`.
        """
        if self.env_spec is None:
            raise ValueError("Minari needs the environment; pass its env_args to Episodes.load")
        check_minari(dataset_id, self.env_spec, self.actions.nbytes + self.contexts.nbytes)
        defaults: dict[str, Any] = {"algorithm_name": self.agent, "requirements": ["hdbandit-gym"]}
        with gym.make(self.env_spec) as env:
            history = env.get_wrapper_attr("observer").history
            terminate = env.get_wrapper_attr("terminate")
            if "expert_policy" not in metadata:  # Minari then measures the scores itself.
                defaults |= reference_scores(env, self.seeds)
        episodes = self._minari_episodes(history, terminate)
        return write_minari(dataset_id, self.env_spec, episodes, defaults | metadata)

    @property
    def _horizon(self) -> int:
        return int(self.rewards.shape[1])

    @property
    def _n_arms(self) -> int:
        return int(self.arm_means.shape[-1])

    def _minari_episodes(self, history: bool, terminate: bool) -> Iterator[dict[str, Any]]:
        """Yield the fields of Minari's `EpisodeBuffer` for each episode."""
        is_last = np.arange(1, self._horizon + 1) == self._horizon
        n_infos = self._horizon + 1  # The reset has one too.
        for i, seed in enumerate(self.seeds.tolist()):
            infos = {
                "optimal_action": self._minari_labels(i),
                "relevant": self.relevant[i][None].repeat(n_infos, axis=0),
                # It is a list, as Minari's Arrow forms cannot read an array of one axis back.
                "regret": [0.0, *self.regrets[i].tolist()],
            }
            yield {
                "seed": seed,
                "observations": self._observations(slice(i, i + 1), history)[0],
                "actions": self.actions[i],
                "rewards": self.rewards[i],
                "terminations": is_last & terminate,
                "truncations": is_last & (not terminate),
                "infos": infos,
            }

    def _minari_labels(self, episode: int) -> Any:
        """Return the optimal action after the reset and after each round."""
        labels = self.optimal_actions[episode]
        if self._n_arms:  # Each is the best arm in that step's observation. The last has none.
            return [*labels.tolist(), -1]
        if labels.shape == self.actions.shape[1:]:  # Each is that of the coming round.
            return np.concatenate([labels, labels[-1:]])
        return labels[None].repeat(self._horizon + 1, axis=0)

    def _observations(self, episodes: slice, history: bool) -> NDArray[Any]:
        _, horizon, n_users = self.user_rewards.shape
        rewards = self.user_rewards[episodes] if n_users else self.rewards[episodes, :, None]
        actions = self.actions[episodes]
        contexts = None
        # An observation depends on the sizes alone, so no environment is needed.
        if self._n_arms:
            shape = self.contexts.shape[2:]
            sizes = Problem(Arms(self._n_arms), horizon=horizon, context_shape=shape)
            actions = actions[..., None] == np.arange(self._n_arms)
            contexts = np.hstack([self.contexts[episodes], self.last_contexts[episodes, None]])
        else:
            sizes = Problem(Cube(actions.shape[-1]), horizon=horizon, n_users=n_users or None)

        # The reset is a round 0, whose reward and action are zeros.
        rewards = np.insert(rewards, 0, values=0, axis=1)
        actions = np.insert(actions, 0, values=0, axis=1)
        _, rounds = np.indices(rewards.shape[:2])
        observer = Observer(sizes, history, self.actions.dtype)
        return observer.observe(rewards, actions, rounds, contexts)

    def _with_env_args(self, env_args: Mapping[str, Any]) -> "Episodes":
        """Return a copy with the `env_spec` of these arguments, if they give the stored rewards."""
        arguments = episode_arguments(self.env, {**env_args, "horizon": self._horizon})
        with gym.make(catalog.env_spec(self.env), **arguments) as env:
            fits = self._first_episode_replays(env)
        if not fits:
            raise ValueError(f"env_args={dict(env_args)} gives other rewards than the file has")
        description = self.description | {"env_args": described(dict(env_args))}
        return replace(self, env_spec=env.spec, description=description)

    def _first_episode_replays(self, env: gym.Env[Any, Any]) -> bool:
        env.reset(seed=int(self.seeds[0]))
        if env.action_space.shape != self.actions.shape[2:]:
            return False
        tolerance = _REPLAY_TOLERANCE * np.abs(self.rewards[0]).max()
        for action, stored_reward in zip(self.actions[0], self.rewards[0], strict=True):
            _, reward, *_ = env.step(action)
            is_close = abs(reward - stored_reward) <= tolerance
            if not is_close:
                return False
        return True


def _read_entries(path: str | Path) -> dict[str, Any]:
    """Read a file's entries, but for its version, which is checked."""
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
    arrays = ARRAYS if version >= 3 else _FIRST_ARRAYS
    missing = [name for name in (*arrays, "env", "agent") if name not in entries]
    if missing:
        raise ValueError(f"{path} is no file of episodes, as it lacks {', '.join(missing)}")
    return entries if version >= 3 else entries | _without_contexts(*entries["rewards"].shape)


def _without_contexts(n_episodes: int, horizon: int) -> dict[str, Any]:
    """Return the arrays that an earlier file lacks, as it had no contexts and no mix."""
    return {
        "contexts": np.zeros((n_episodes, horizon, 0)),
        "last_contexts": np.zeros((n_episodes, 0)),
        "arm_means": np.zeros((n_episodes, horizon, 0)),
        "task_numbers": np.zeros(n_episodes, np.int64),
    }
