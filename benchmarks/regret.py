"""Regret and inference, on instances from seed 0: python benchmarks/regret.py [GROUP…]"""

from joblib import parallel_config

from targets import main

if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main("regret")
