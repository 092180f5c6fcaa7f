"""Each user has an OFUL agent of its own, and the center clusters their estimates at the end."""

from hdbandit_agents import OFUL, edge_cluster
from hdbandit_gym.envs.parallel import parallel_env

env = parallel_env(n_users=12, n_clusters=3, separation=1.0, horizon=3_000)
agents = {user: OFUL(env.problem, seed=i) for i, user in enumerate(env.possible_agents)}

observations, infos = env.reset(seed=0)
while env.agents:
    actions = {user: agent.act(observations[user]) for user, agent in agents.items()}
    observations, rewards, _, _, infos = env.step(actions)
    for user, agent in agents.items():
        agent.update(actions[user], rewards[user])

print("found:", edge_cluster([agent.theta_hat for agent in agents.values()], threshold=0.5))
print("truth:", env.instance.labels)
print(f"regret of user 0: {infos['user_0']['cumulative_regret']:.0f}")
