"""Dither, which plans its exploration from the horizon.

`agent` keeps the belief about θ, `exploration` plans from it what to try in a batch of rounds, and
`policy` plays that plan.
"""
