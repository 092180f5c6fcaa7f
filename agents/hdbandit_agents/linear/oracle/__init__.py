"""The optimistic action: the best one under the most favorable θ of a confidence ellipsoid.

Each module rests on the next:

- `optimism`: the policy, and an oracle for each kind of action set.
- `ellipsoids`: the exact oracle on spheres, ellipsoids and their unions.
- `spectrum`: the eigendecomposition of V that this needs, kept up to date from round to round.
- `secular`: the equation that one such update solves.
- `pole_sums`: that equation's inner loop, in vector instructions.
"""
