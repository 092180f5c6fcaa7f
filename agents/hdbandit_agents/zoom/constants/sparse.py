"""SparseZoom's constants. Those of the search that both agents share are in `search`.

Each comment says what a higher value gains and costs.
"""

# The race that opens a screening. A screening is flat if no two of its candidates differ.
RACE_CANDIDATES = 7  # More find a narrow effect sooner, and each is a poor point.
CANDIDATES_PER_FLAT_SCREENING = 2  # Added after each flat one, with the same gain and cost.
MOST_CANDIDATES = 32  # Past this, rounds go to repeats, which find weak effects, not narrow ones.
RACE_SHARE = 1 / 10  # Of the rounds so far: more sees weaker effects, and delays the search.
SCREENING_SPACING = 1.5  # Growth of the rounds between flat ones: more is cheaper, and finds later.

# Halving. Gaps are in standard errors.
WORTH_SPLITTING = 4.0  # More chases less noise, and needs more repeats to start.
LEAST_GAP = 1  # To go on: more drops a fading gap sooner, and a real one now and then.
SURE_OF_SIDE = 1.7  # More keeps the wrong half less often, at a cost that goes as the square.
MOST_TESTS_AT_SIDE = 3  # More settles closer calls, and is wasted where both halves matter.
SAME_REWARD = 2.0  # More pools rewards across steps, and blurs small effects.
PATIENCE_SHARE = 1 / 60  # Of the rounds so far: more follows weaker gaps, and gives up later.
PATIENCE_FACTOR = 12  # Times the first gap's repeats: more follows a gap that thins out further.

# Confirmation. Gaps are in standard errors.
CONFIRMED = 3.5  # More admits fewer idle coordinates, and takes longer to admit real ones.
MOST_TESTS = 8  # More rescues weak coordinates, and gives an idle one more chances.
LEAST_PROGRESS = 0.8  # Per √test: more drops an idle coordinate sooner, and a weak one too.

# Searching the coordinates found.
MOST_SEARCHED = 8  # More stays global in more dimensions, where that soon costs more than it finds.
FIRST_EPOCH = 10  # Rounds: more plans less often, on staler pools.
EPOCH_GROWTH = 0.5  # Of the rounds searched: more plans less often, on staler pools.
BLOCKS = 120  # In an epoch: more reacts sooner, and computes more.
LONGEST_BLOCK_SHARE = 1 / 30  # Of the rounds searched: more computes less, and reacts later.
FIRST_UNITS_IN_RANGE = 3  # Standard units in the range of rewards, at first: more explores less.
UNITS_IN_RANGE = 6  # The same once it has searched.
UNITS_TO_TOP = 1.5  # From the typical reward to the best: more expects no higher peak elsewhere.
TOP_CAUTION = 2  # Standard errors off that best: more ignores luck, and is slow to see a peak.

# Climbing, where too many coordinates matter. A screening is diffuse if its gap is spread out.
DIFFUSE_SCREENINGS = 3  # Before it climbs: more misses fewer sparse problems, and costs dense ones.
CLIMB_LENGTH = 3  # Times the rounds so far: more screens less, and finds structure later.
CLIMB_SCALE = 2.5  # Times the range of rewards: more takes steadier steps, and shorter ones.
