"""Agents for continuum-armed bandits whose reward has few variables or few directions."""
