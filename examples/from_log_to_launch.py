"""From a log to live play: judge a policy on old rounds, start warm from them, and go on learning.

Run it with `python examples/from_log_to_launch.py`.
"""

import numpy as np

from hdbandit_agents import Auto
from hdbandit_bench import evaluate_log
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.support.arrays import Floats

N_BANNERS = 3
N_FEATURES = 4  # a visitor's age, income, hour of the day and screen size, each from 0 to 1
LOGGED_ROUNDS = 6_000
LIVE_ROUNDS = 3_000
rng = np.random.default_rng(0)


def clicks_on(banner: int, visitor: Floats) -> bool:
    """Show a banner, and say whether the visitor clicks. This stands for your site.

    Parameters
    ----------
    banner : int
        The banner shown.
    visitor : ndarray of shape (4,)
        Who sees it.
    """
    age, income, hour, _ = visitor
    is_young_at_night = age < 0.5 and hour > 0.5
    chances = 0.2, 0.5 if is_young_at_night else 0.05, 0.4 * income
    return bool(rng.random() < chances[banner])


# 1. The log. The old system mostly showed banner 0, and wrote down the chance of each choice.
old_chances = np.array([0.6, 0.2, 0.2])
visitors = rng.random((LOGGED_ROUNDS, N_FEATURES))
shown = rng.choice(N_BANNERS, size=LOGGED_ROUNDS, p=old_chances)
clicked = np.array(list(map(clicks_on, shown, visitors)))
propensities = old_chances[shown]
print(f"The old system earned {clicked.mean():.3f} clicks a visitor.")

# 2. Learn from one half, and judge on the other. Rows that it has learnt from would flatter it.
agent = Auto(Problem(Arms(N_BANNERS), context_shape=(N_FEATURES,), reward_range=(0, 1)), seed=0)
early = slice(LOGGED_ROUNDS // 2)
late = slice(LOGGED_ROUNDS // 2, None)
agent.update_batch(shown[early], clicked[early], contexts=visitors[early])
estimate, low, high = evaluate_log(
    agent.recommend, visitors[late], shown[late], clicked[late], propensities[late]
)
print(f"The agent's advice would have earned {estimate:.3f}, from {low:.3f} to {high:.3f}.")

# 3. Start warm from the whole log, and play live. The new log can judge the next idea.
agent.update_batch(shown[late], clicked[late], contexts=visitors[late])
new_log = []
for visitor in rng.random((LIVE_ROUNDS, N_FEATURES)):
    is_in_stock = rng.random() < 0.95
    available = [True, True, is_in_stock]
    banner = agent.act(visitor, available=available)
    propensity = agent.probabilities(visitor, available=available)[banner]
    click = clicks_on(banner, visitor)
    agent.update(banner, click)
    new_log.append((visitor, banner, click, propensity))
print(f"Live, it earned {np.mean([click for _, _, click, _ in new_log]):.3f}.")
print("It predicts", agent.predict([0.2, 0.5, 0.9, 0.5]).round(2), "for a young visitor at night.")
