"""Speed and memory, as ratios within one run: python benchmarks/speed.py [GROUP…]"""

from threadpoolctl import threadpool_limits

from targets import main

if __name__ == "__main__":
    with threadpool_limits(1):
        main("speed")
