"""The search behind `Auto` and the Optuna sampler. It works in a cube or a ball of unit size."""
