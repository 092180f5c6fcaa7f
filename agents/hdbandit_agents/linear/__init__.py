"""Agents for linear bandits, whose mean reward is ⟨x, θ⟩.

Each of `oful`, `thompson`, `alb`, `ids`, `elimination`, `estc` and `dither` is one agent, and
`clustering` has the two for many users. They share three helpers:

- `base`: the base classes, with what they do about logs and failed actions.
- `oracle`: the optimistic action, which `OFUL`, `ALB` and the agents for many users play.
- `optimal_designs`: actions that tell much about all of θ, for `ESTC` and `PhasedElimination`.
"""
