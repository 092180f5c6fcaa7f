"""Thin adapters for other libraries' optimizers and bandits. They need the `peers` extra."""

from hdbandit_bench.peers.base import Peer
from hdbandit_bench.peers.bayesian_bandits import BayesianBandits
from hdbandit_bench.peers.cma_es import CMAES
from hdbandit_bench.peers.lin_ucb import MABWiser, River
from hdbandit_bench.peers.ngopt import NGOpt
from hdbandit_bench.peers.optuna_samplers import GP, TPE
from hdbandit_bench.peers.pyxab import HCT, VHCT
from hdbandit_bench.peers.vowpal_wabbit import VowpalWabbit

__all__ = [
    "CMAES",
    "GP",
    "HCT",
    "TPE",
    "VHCT",
    "BayesianBandits",
    "MABWiser",
    "NGOpt",
    "Peer",
    "River",
    "VowpalWabbit",
]
