"""Estimate from a log of contextual rounds what another policy would have earned.

| Module | What it holds |
|---|---|
| `evaluation` | `evaluate_log` |
| `choices` | What a function or an agent would have played in each row |
| `logged` | The log, checked |
| `reward_model` | Each arm's reward in each row, as the other rows predict it |
| `doubly_robust` | The estimate and its interval |
"""
