"""The constants of the search that both zoom agents run. Rewards are in standard units.

Each comment says what a higher value gains and costs.
"""

# The prior of the Gaussian process.
AMPLITUDE = 1.4  # More expects higher peaks elsewhere, and explores more.
LENGTH = 0.2  # Of the range: more generalizes from fewer points, and misses narrow peaks.
LENGTH_GROWTH = 0.1  # Its power of k: more keeps many dimensions affordable, and blurs them.
ROUGHNESS = 0.12  # More follows cusps, and smooths noise less.

# The pool of candidates.
MOST_DATA_POINTS = 220  # That the data are merged into: more is finer, and slower.
DRAWN_CANDIDATES = 600  # In each epoch: more is finer, and slower.
POOL_SIZE = 150  # The candidates that are kept: more is finer, and slows every block.
SAFEST_KEPT = 5  # More gives more to fall back on, and less room to explore.
FINEST_RADIUS = 0.05  # Around the leader, at most: more wastes fewer candidates, and is coarser.
WIDEST_RADIUS = 0.5  # More bridges to other peaks, and thins the candidates near this one.

# A point that was played is recommended over the leader if its lower bound is higher by a margin.
CAUTION = 4.0  # Standard errors off both: more is fooled less by luck, and favors old points.
MARGIN = 0.1  # More keeps the recommendation steadier, and passes up small gains.

# The upper bound is the mean + max(LEAST_OPTIMISM, OPTIMISM · ignorance − 1) standard deviations.
LEAST_OPTIMISM = 0.8  # More refines the peak sooner, and plays its flanks for longer.
OPTIMISM = 0.68  # More misses fewer far peaks, and pays for looking.
LEAST_NOISE_VARIANCE = 0.05  # In the ignorance: more explores less where the noise is low.
BLOCK_WORTH = 0.3  # A block over what is known of its point: more computes less, and wastes plays.
