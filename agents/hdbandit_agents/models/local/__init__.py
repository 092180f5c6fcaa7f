"""A Gaussian process over contexts and arms, whose cost does not grow with the rounds.

It conditions only on the rounds that lie nearest to the context in question, as in Gramacy and
Apley, Local Gaussian Process Approximation for Large Computer Experiments, 2015.

| Module | What it holds |
|---|---|
| `memory` | The rounds, merged into a bounded number of rows, and the search for the nearest |
| `covariance` | The covariance function, and its hyperparameters |
| `neighborhood` | The exact posterior given the nearest rows |
| `tuning` | Gradient steps on the hyperparameters |
| `process` | The model that joins these |
"""
