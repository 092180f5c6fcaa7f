"""The sets that actions come from. Each has `project`, `contains`, `sample` and `argmax`.

| Set | Its points |
|---|---|
| `Cube`, `Ball` | All of a box or a ball |
| `Sphere`, `LpSphere`, `Ellipsoid`, `EllipsoidUnion` | A curved surface, without its inside |
| `FiniteSet` | A list of vectors |
| `Arms` | The integers below n, for problems with contexts |

A set of your own is any object with `project`, `argmax` and `sample`, as `Problem` explains.
"""

from hdbandit_gym.action_sets.arms import Arms
from hdbandit_gym.action_sets.base import ActionSet, Geometry
from hdbandit_gym.action_sets.finite import FiniteSet
from hdbandit_gym.action_sets.solids import Ball, Cube
from hdbandit_gym.action_sets.surfaces import Ellipsoid, EllipsoidUnion, LpSphere, Sphere

__all__ = [
    "ActionSet",
    "Arms",
    "Ball",
    "Cube",
    "Ellipsoid",
    "EllipsoidUnion",
    "FiniteSet",
    "Geometry",
    "LpSphere",
    "Sphere",
]
