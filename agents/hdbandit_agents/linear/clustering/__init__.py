"""Agents for many users, who may share their θ."""
