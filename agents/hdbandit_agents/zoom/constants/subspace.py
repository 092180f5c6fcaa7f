"""SubspaceZoom's constants. Those of the search that both agents share are in `search`.

Each comment says what a higher value gains and costs. A row of the data is a point with its mean
reward, and the fit is a ridge function g(Bx).
"""

# Epochs. Three sizes are a constant, plus something for each of the d dimensions.
FIRST_EPOCH = 20  # Rounds: more gives the first fit more data, all of it from poor points.
FIRST_EPOCH_PER_DIMENSION = 2
ROWS_PER_EPOCH = 300  # More tell directions apart better, and make each fit slower.
ROWS_PER_EPOCH_PER_DIMENSION = 4
TYPICAL_ROWS = 100  # That set the typical reward: more is steadier, and takes in good points.
TYPICAL_ROWS_PER_DIMENSION = 4
EPOCH_GROWTH = 0.3  # Of the rounds so far: more fits less often, and corrects errors later.

# The moves out of the subspace.
MOVE = 0.6  # Of a half-width: more corrects the subspace sooner, and costs more until then.
CONTROL_EVERY = 8  # Blocks to one with no move: more teaches the subspace faster, its cost slower.

# After n rounds, the moves may cost d · (EARLY_ALLOWANCE / n + LATE_ALLOWANCE / √n) a round.
EARLY_ALLOWANCE = 20  # More explores for longer.
LATE_ALLOWANCE = 0.05  # More explores for longer, and loses more where no subspace is right.
LEAST_COST_FACTOR = 0.2  # For one epoch: more shrinks the moves later, and reacts less to noise.
MOST_COST_FACTOR = 1.5  # For one epoch: more restores the moves sooner, and reacts to noise.

# The fit.
BUMPS = 24  # For one direction, doubled for each further one: more fits finer, and fits noise.
MOST_BUMPS = 100  # More fits finer in many directions, in a time that goes as the square.
ROWS_PER_BUMP = 12  # More guards small data from overfitting, and misses narrow peaks.
BUMP_WIDTH = 1.5  # Over their spacing: more is smoother, and blurs peaks.
SHRINKAGE = 0.1  # Of the coefficients: more is steadier, and flattens g.
LEAST_MISFIT = 0.003  # In standard units: more weighs rows more evenly, and wastes precise ones.
LEAST_GAIN = 0.02  # For each entry of B, to take another step: more is quicker, and rougher.

# The number of directions.
MOST_DIRECTIONS = 8  # More fits richer rewards, in a space too large to search globally.
HELD_OUT_EVERY = 4  # Rows to one that judges: more leaves more to fit, and judges with more noise.
EVIDENCE_TO_ADD = 1  # Standard errors: more admits fewer idle directions, and real ones later.
EVIDENCE_TO_EXCHANGE = 2.5  # Standard errors: more keeps a good direction, and a wrong one too.
WEAK_DIRECTION = 0.1  # Of the strongest's squared slope: more drops idle ones, and weak real ones.

# A change of the reward. Errors are shares of the gain, and a surprise is one over the usual.
WELL_KNOWN = 0.1  # A point's standard deviation, to count: more notices sooner, and mistakes more.
FIRST_ERROR = 0.3  # More waits for longer before it trusts the predictions.
LEAST_ERROR = 0.08  # More has fewer false alarms without noise, and misses small changes.
ERROR_MEMORY = 100  # Blocks: more forgets a bad spell later, and gets used to a change later too.
LARGEST_SURPRISE = 4.0  # More notices a change in fewer blocks, and trusts a few wild ones more.
USUAL_SURPRISE = 1.5  # More forgives a poor model, and misses small changes.
CHANGE = 20.0  # The sum of the excesses that it takes: more is surer, and later.
