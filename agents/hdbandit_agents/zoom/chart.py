"""SubspaceZoom's geometry: coordinates within a subspace, and random moves out of it.

Points here are relative to the center of the action set, in units of its half-widths. So a ball
becomes the unit ball, and a cube becomes [−1, 1]ᵈ.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, norm, scale
from hdbandit_gym.kernels.streams import Stream, unit_vectors
from hdbandit_gym.support.arrays import Floats

_CUBE_CORRECTIONS = 20  # Rounds of making up for what clipping to the cube takes away.

# These keep a divisor from being zero.
_LEAST_OFFSET = 1e-12
_LEAST_MOVE = 1e-9


class Chart(NamedTuple):
    """Coordinates on a subspace, scaled so that the action set has a range of about 1 in each.

    Attributes
    ----------
    basis : ndarray of shape (k, d)
        Orthonormal rows that span the subspace. There may be none.
    on_ball : bool
        Whether the action set is a ball, and not a cube.
    home : ndarray of shape (d,)
        The agent's start. The subspace is shifted to pass through it.
    """

    basis: Floats
    on_ball: bool
    home: Floats

    def locate(self, points: Floats) -> Floats:
        """Return the k coordinates of each point.

        Parameters
        ----------
        points : ndarray of shape (n, d) or (d,)
            Any points. Their parts outside the subspace are ignored.
        """
        return points @ self.basis.T / self._span

    def lift(self, coordinates: Floats) -> Floats:
        """Return points of the set with these coordinates, or as near to them as the set allows.

        Parameters
        ----------
        coordinates : ndarray of shape (n, k)
            A row for each point.
        """
        within = self._span * coordinates @ self.basis
        offset = self.home - self.home @ self.basis.T @ self.basis
        if self.on_ball:
            # The coordinates come first, and the offset gets the room that they leave.
            lengths = np.linalg.norm(within, axis=1, keepdims=True)
            room = np.sqrt(np.maximum(1 - lengths**2, 0))
            offset_shares = np.minimum(room / (np.linalg.norm(offset) + _LEAST_OFFSET), 1)
            return np.array(within / np.maximum(lengths, 1) + offset_shares * offset)

        points = within + offset
        for _ in range(_CUBE_CORRECTIONS):
            shortfall = coordinates - self.locate(np.clip(points, -1, 1))
            points += self._span * shortfall @ self.basis
        return np.clip(points, -1, 1)

    def confine(self, coordinates: Floats) -> Floats:
        """Return coordinates near the given ones that some point of the set has.

        Parameters
        ----------
        coordinates : ndarray of shape (n, k)
            A row for each point.
        """
        return self.locate(self.lift(coordinates))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Return random coordinates from all over the set, as rows.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        count : int
            How many to draw.
        """
        k = len(self.basis)
        if self.on_ball:
            directions = unit_vectors(rng, count, k)
            radii = rng.random((count, 1)) ** (1 / k)  # These are uniform by volume.
            return directions * radii / self._span
        return self.confine(rng.uniform(-0.5, 0.5, (count, k)))

    def move_lengths(self, points: Floats) -> Floats:
        """Return how far each point moves at right angles to the subspace, in a move of full size.

        Points at the rim of a ball move too, and are projected back. Otherwise the search would
        follow a spurious direction to the rim, escape the moves, and never learn the true one.

        Parameters
        ----------
        points : ndarray of shape (n, d)
            Points that `lift` gave.
        """
        k, d = self.basis.shape
        if self.on_ball and k < d:
            squared_room = 1 - np.sum(points**2, axis=1)
            return np.array(np.sqrt(np.maximum(squared_room, tuned.MOVE**2)))
        return np.full(len(points), tuned.MOVE * math.sqrt(d - k))

    @property
    def _span(self) -> float:
        """The width of the set along a direction of the basis, on average."""
        if self.on_ball:
            return 2.0
        return 2 * float(np.abs(self.basis).sum(axis=1).mean())


class OrthogonalMoves(NamedTuple):
    """A `Placement` that adds to a candidate a random move at right angles to the subspace.

    If the subspace is right, the move is free. If it is not, the rewards show how to correct it.
    Every eighth block is a control with no move, which shows what the moves cost.

    Attributes
    ----------
    anchors : ndarray of shape (n_arms, d)
        Each candidate's point before its move.
    move_lengths : ndarray of shape (n_arms,)
        The length of each candidate's move.
    basis : ndarray of shape (k, d)
        Orthonormal rows that span the subspace.
    center, half_widths : ndarray of shape (d,)
        A point x stands for the action center + half_widths · x.
    geometry : Geometry
        It projects that action onto the action set.
    stream : Stream
        The source of the moves.
    played_points : ndarray of shape (n_blocks, d)
        The point that each block played, after projection. `place` writes to it.
    """

    anchors: Floats
    move_lengths: Floats
    basis: Floats
    center: Floats
    half_widths: Floats
    geometry: Geometry
    stream: Stream
    played_points: Floats

    @long_kernel
    def place(self, arm: int, block: int, out: Floats) -> None:
        # A kernel cannot allocate, so this row holds the move, then the action, and last the point.
        row = self.played_points[block]
        for i in range(len(row)):
            row[i] = self.stream.sign() * (0.5 + self.stream.uniform())
        for j in range(len(self.basis)):  # Take out what lies within the subspace.
            add_scaled(row, -dot(self.basis[j], row), self.basis[j])
        is_control = block % tuned.CONTROL_EVERY == tuned.CONTROL_EVERY - 1
        if is_control:
            scale(row, 0.0)
        else:
            scale(row, self.move_lengths[arm] / (norm(row) + _LEAST_MOVE))

        for i in range(len(row)):
            row[i] = self.center[i] + self.half_widths[i] * (self.anchors[arm, i] + row[i])
        self.geometry.project(row, out)

        for i in range(len(row)):
            row[i] = (out[i] - self.center[i]) / self.half_widths[i]
