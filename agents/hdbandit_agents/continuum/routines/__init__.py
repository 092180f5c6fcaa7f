"""Finite-armed routines, which the continuum agents run on a grid of actions."""
