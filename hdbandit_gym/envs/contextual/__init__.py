"""Environments whose observation is a context, and whose action is the number of an arm."""
