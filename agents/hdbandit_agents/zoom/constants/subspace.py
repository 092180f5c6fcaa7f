"""SubspaceZoom's constants. Those of the search that both agents share are in `search`."""

# Epochs. A pair is a constant, and what each dimension adds to it.
FIRST_EPOCH = 20, 2  # Rounds: more gives the first fit more data, all of it from poor points.
EPOCH_GROWTH = 0.3  # Of the rounds so far: more fits less often, and corrects errors later.
ROWS_PER_EPOCH = 300, 4  # More tell directions apart better, and make each fit slower.
TYPICAL_ROWS = 100, 4  # That set the typical reward: more is steadier, and takes in good points.

# The moves out of the subspace.
MOVE = 0.6  # Of a half-width: more corrects the subspace sooner, and costs more until then.
CONTROL_EVERY = 8  # Blocks to one with no move: more teaches the subspace faster, its cost slower.
EARLY_ALLOWANCE = 20  # Their cost a round may be d times this over n: more explores for longer,
LATE_ALLOWANCE = 0.05  # plus d times this over √n: and loses more where no subspace is right.
COST_CHANGE = 0.2, 1.5  # Limits for one epoch: wider reacts sooner, to noise as well.

# The fit.
BUMPS = 24  # For one direction, doubled for each further one: more fits finer, and fits noise.
MOST_BUMPS = 100  # Likewise, and the time of a fit goes as the square.
ROWS_PER_BUMP = 12  # More guards small data from overfitting, and misses narrow peaks.
BUMP_WIDTH = 1.5  # Over their spacing: more is smoother, and blurs peaks.
SHRINKAGE = 0.1  # Of the coefficients: more is steadier, and flattens g.
LEAST_MISFIT = 0.003  # In standard units: more weighs rows more evenly, and wastes precise ones.
LEAST_GAIN = 0.02  # For each entry of B, to take another step: more is quicker, and rougher.

# The number of directions.
MOST_DIRECTIONS = 8  # More fits richer rewards, in a space too large to search globally.
HELD_OUT = 4  # Rows to one that judges: more leaves more to fit, and judges with more noise.
EVIDENCE_TO_ADD = 1  # Standard errors: more admits fewer idle directions, and real ones later.
EVIDENCE_TO_EXCHANGE = 2.5  # Standard errors: more keeps a good direction, and a wrong one too.
WEAK_DIRECTION = 0.1  # Of the strongest's squared slope: more drops idle ones, and weak real ones.
