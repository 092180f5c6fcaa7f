"""Where the benchmark can rank a trained policy, which has met the problem before its runs."""

from contextlib import closing

from hdbandit_bench.runs.task_spec import TaskSpec


def require_fair_test(task: TaskSpec) -> None:
    """Refuse a task on which a trained policy's regret would not say how good it is.

    Parameters
    ----------
    task : TaskSpec
        The task. Its first two instances are made and compared.

    Raises
    ------
    ValueError
        If the policy may have been trained on the task's very rows, or if it cannot know the
        action set because that changes with the seed.
    """
    # It loads pandas, which a worker otherwise does without.
    from hdbandit_gym.envs.contextual.classification import ClassificationEnv

    env, problem = task.make(seed=0)
    other_env, other_problem = task.make(seed=1)
    with closing(env), closing(other_env):
        inner = env.unwrapped
    if isinstance(inner, ClassificationEnv) and inner.split is None:
        raise ValueError(
            f"a trained policy may have learnt the very rows of {task.label}; train it with "
            "split='train' and compare with split='test', or say split='all' if it has seen none"
        )
    if problem.action_set != other_problem.action_set:
        raise ValueError(
            f"the action set of {task.label} changes with the seed, and no observation shows it to "
            "a trained policy; give the environment action_set_seed, as in action_set_seed=0 "
            "for a policy that was trained with the default instance_seed"
        )
