"""Seeds for other libraries' code, which draws from global generators."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seed NumPy's global generator from `rng`, and PyTorch's if it is loaded. Restore both."""
    seed = int(rng.integers(2**32))
    with ExitStack() as restore:
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
