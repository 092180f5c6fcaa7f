"""Agents for many users, who may share their θ.

`cluster` and `club` are the agents. Both play through `pooling`, in which each group of users acts
as one learner. `grouping` has the rules by which `cluster` partitions the users.
"""
