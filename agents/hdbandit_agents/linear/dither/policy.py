"""The rounds of one of Dither's batches."""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.dither.exploration import Perturbation
from hdbandit_agents.models.ridge import Evidence
from hdbandit_agents.models.sketch import Sketch
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_SIGNS_PER_DRAW = 64  # Each bit of a random word is one sign.


class Dithering(NamedTuple):
    """The policy that plays the best action for θ̂ plus a random perturbation.

    Attributes
    ----------
    data : Evidence or Sketch
        The agent's data, to which `update` adds.
    largest_reward : ndarray of shape (1,)
        The largest size of any reward so far, which `update` raises.
    estimate : ndarray of shape (d,)
        θ̂ in units of the noise, for actions with each coordinate in its unit.
    perturbation : Perturbation
        What is added to it, in the same units.
    units : ndarray of shape (d,)
        The unit of each coordinate of the actions.
    geometry : Geometry
        The action set, as kernels see it.
    stream : Stream
        The source of the signs and draws.
    theta : ndarray of shape (d,)
        The latest perturbed θ, for actions as they are played. `act` writes it.
    """

    data: Evidence | Sketch
    largest_reward: Floats
    estimate: Floats
    perturbation: Perturbation
    units: Floats
    geometry: Geometry
    stream: Stream
    theta: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        assign(self.theta, self.estimate)
        _add_with_random_signs(self.theta, self.perturbation.moves, self.stream)
        _add_draws(self.theta, self.perturbation.draws, self.perturbation.chances, self.stream)
        for i in range(len(out)):
            self.theta[i] /= self.units[i]
        self.geometry.argmax(self.theta, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.data.add(action, reward, 1.0)
        self.largest_reward[0] = max(self.largest_reward[0], abs(reward))
        return False


@long_kernel
def _add_with_random_signs(theta: Floats, moves: Floats, stream: Stream) -> None:
    """Add each move to `theta`, or subtract it. A move is a row, or a length along an axis."""
    for start in range(0, len(moves), _SIGNS_PER_DRAW):
        bits = np.int64(stream.bits())
        for i in range(start, min(start + _SIGNS_PER_DRAW, len(moves))):
            sign = 2.0 * (bits & 1) - 1.0
            bits >>= 1
            if moves.ndim == 1:  # Numba compiles only the branch that applies.
                theta[i] += sign * moves[i]
            else:
                add_scaled(theta, sign, moves[i])


@long_kernel
def _add_draws(theta: Floats, draws: Floats, chances: Floats, stream: Stream) -> None:
    """Add each direction to `theta` with its chance, times a standard normal number."""
    for i in range(len(draws)):
        factor = stream.normal() if stream.uniform() < chances[i] else 0.0
        if draws.ndim == 1:
            theta[i] += factor * draws[i]
        else:
            add_scaled(theta, factor, draws[i])
