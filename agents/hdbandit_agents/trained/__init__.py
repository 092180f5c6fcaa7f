"""Trained policies as agents."""
