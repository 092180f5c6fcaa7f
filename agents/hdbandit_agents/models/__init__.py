"""Estimators. They learn from rounds, and choose no action."""
