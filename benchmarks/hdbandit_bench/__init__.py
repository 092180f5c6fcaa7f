from hdbandit_bench.episode import Trace, rollout
