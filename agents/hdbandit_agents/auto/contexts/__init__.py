"""What `Auto` plays where there are contexts. The manual's page on contexts explains the rule.

| Module | What it holds |
|---|---|
| `ensemble` | Three Bayesian models of the reward, and their blend |
| `policy` | From the blend to an arm |
| `agent` | The agent, which chooses the models that a problem needs |
| `constants` | The numbers that were tuned |
"""
