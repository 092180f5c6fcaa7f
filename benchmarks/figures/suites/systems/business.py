"""Businesses to tune: stock, auctions, flights, upkeep, a portfolio and advertising."""

import numpy as np
from numpy.random import Generator

from knobs import NumericKnob
from objectives import Params
from systems.spec import SystemSpec, row_of_knobs, row_of_values

# The inventory

_PRODUCTS = 12
_DAYS = 30
_FIRST_STOCK = 20.0
_HOLDING_COST = 0.2  # for each item and day
_LOST_SALE_COST = 3
_ORDER_COST = 6
_TRUCK_CAPACITY = 90
_OVERLOAD_COST = 0.3  # for each item beyond that capacity


def _inventory(params: Params, rng: Generator) -> float:
    """Reorder twelve products up to a level when they run low. They share a truck."""
    reorder_points = np.array([params[f"low{i}"] for i in range(_PRODUCTS)])
    extras = np.array([params[f"extra{i}"] for i in range(_PRODUCTS)])
    mean_demands = np.geomspace(1, 12, _PRODUCTS)
    stock = np.full(_PRODUCTS, _FIRST_STOCK)
    ordered = np.zeros(_PRODUCTS)
    cost = 0.0
    for demand in rng.poisson(mean_demands, (_DAYS, _PRODUCTS)):
        lost_sales = np.maximum(demand - stock, 0)
        stock = np.maximum(stock - demand, 0) + ordered  # Yesterday's order arrives.
        ordered = np.where(stock <= reorder_points, reorder_points + extras - stock, 0)
        order_costs = np.where(ordered > 0, _ORDER_COST, 0)
        cost += (_HOLDING_COST * stock + _LOST_SALE_COST * lost_sales + order_costs).sum()
        cost += _OVERLOAD_COST * max(ordered.sum() - _TRUCK_CAPACITY, 0)
    return -cost / _DAYS


_INVENTORY_KNOBS = {
    **row_of_knobs("low", NumericKnob(0, 60, step=1), default=15, count=_PRODUCTS),
    **row_of_knobs("extra", NumericKnob(1, 60, step=1), default=20, count=_PRODUCTS),
}

# The auctions

_MARKETS = 8
_AUCTIONS_IN_A_MARKET = 25
_TYPICAL_BIDS = np.geomspace(0.5, 4, _MARKETS)


def _auctions(params: Params, rng: Generator) -> float:
    """Return the revenue of second-price auctions with reserve prices. A few bids are huge."""
    reserves = row_of_values(params, "reserve", _MARKETS)
    bids = _TYPICAL_BIDS[:, None] * rng.lognormal(0, 1, (_AUCTIONS_IN_A_MARKET, _MARKETS, 2))
    bids[..., 1] *= rng.random((_AUCTIONS_IN_A_MARKET, _MARKETS)) < 0.4  # Often nobody else bids.
    prices = np.maximum(bids.min(axis=2), reserves)
    return float(np.sum(prices * (bids.max(axis=2) >= reserves)))


_AUCTION_KNOBS = row_of_knobs("reserve", NumericKnob(0.05, 50, log=True), 0.5, count=_MARKETS)

# The flights

_SEATS = np.array([50, 80, 100, 120, 150, 180])
_SHOW_RATES = np.array([0.95, 0.8, 0.9, 0.85, 0.92, 0.75])
_FULL_FARE = 2.5  # The early fare is 1.
_BUMPING_COST = 6  # for each passenger who finds no seat
_SCANDAL_COST = 300
_SCANDAL_FROM = 8  # passengers bumped from one flight


def _flights(params: Params, rng: Generator) -> float:
    """Overbook six flights, and hold seats for late buyers. A rare scandal costs very much."""
    tickets = np.round(_SEATS * (1 + row_of_values(params, "overbook", len(_SEATS))))
    held = np.round(_SEATS * row_of_values(params, "hold", len(_SEATS)))
    early = np.minimum(rng.poisson(1.2 * _SEATS), tickets - held)
    late = np.minimum(rng.poisson(0.3 * _SEATS), tickets - early)
    bumped = np.maximum(rng.binomial((early + late).astype(int), _SHOW_RATES) - _SEATS, 0)
    costs = _BUMPING_COST * bumped + _SCANDAL_COST * (bumped >= _SCANDAL_FROM)
    return float(np.sum(early + _FULL_FARE * late - costs))


_FLIGHT_KNOBS = {
    **row_of_knobs("overbook", NumericKnob(0, 0.5), default=0.03, count=len(_SEATS)),
    **row_of_knobs("hold", NumericKnob(0, 0.8), default=0.2, count=len(_SEATS)),
}

# The upkeep

_PARTS = 6
_TYPICAL_LIVES = np.geomspace(15, 90, _PARTS)  # days
_WEAR_OUT = 4  # the shape of the Weibull distribution of a part's life
_UPKEEP_DAYS = 60
_BREAKDOWN_COST = 40  # A planned replacement costs 1.


def _upkeep(params: Params, rng: Generator) -> float:
    """Replace each of six parts at fixed intervals. Breakdowns are rare, and dear."""
    intervals = row_of_values(params, "interval", _PARTS)
    replacements = rng.poisson(_UPKEEP_DAYS / intervals)
    hazards = (intervals / _TYPICAL_LIVES) ** _WEAR_OUT
    breakdowns = rng.binomial(replacements, -np.expm1(-hazards))
    return -float(replacements.sum() + _BREAKDOWN_COST * breakdowns.sum())


_UPKEEP_KNOBS = row_of_knobs("interval", NumericKnob(1, 100, log=True), default=4.0, count=_PARTS)

# The portfolio

_ASSETS = 20
_TRADING_DAYS = 250
_BETAS = np.random.default_rng(0).uniform(0.7, 1.3, _ASSETS)
_OWN_RISKS = np.random.default_rng(1).uniform(1, 3, _ASSETS)


def _portfolio(params: Params, rng: Generator) -> float:
    """Return minus a year's volatility of twenty stocks. Equal weights are hard to beat."""
    weights = row_of_values(params, "weight", _ASSETS)
    market = rng.standard_t(5, (_TRADING_DAYS, 1))
    returns = 0.3 * market * _BETAS + rng.normal(size=(_TRADING_DAYS, _ASSETS)) * _OWN_RISKS
    return -float(np.std(returns @ weights / weights.sum()))


_PORTFOLIO_KNOBS = row_of_knobs("weight", NumericKnob(0.05, 20, log=True), 1.0, count=_ASSETS)

# The advertising

_KEYWORDS = 100
_DAILY_SEARCHES = 20_000 / np.arange(1, _KEYWORDS + 1)
_CLICK_VALUES = np.random.default_rng(0).lognormal(0.5, 0.8, _KEYWORDS)
_RIVAL_BIDS = np.random.default_rng(1).lognormal(0, 0.5, _KEYWORDS)
_CLICK_RATE = 0.05


def _advertising(params: Params, rng: Generator) -> float:
    """Return a day's profit from bids on a hundred keywords. A few bring most of the searches."""
    bids = row_of_values(params, "bid", _KEYWORDS)
    won = bids**2 / (bids**2 + _RIVAL_BIDS**2)
    clicks = rng.poisson(_CLICK_RATE * _DAILY_SEARCHES * won)
    return float(clicks @ (_CLICK_VALUES - bids))


_ADVERTISING_KNOBS = row_of_knobs("bid", NumericKnob(0.1, 10, log=True), 0.7, count=_KEYWORDS)

SYSTEMS = {
    "inventory": SystemSpec(_inventory, _INVENTORY_KNOBS),
    "auctions": SystemSpec(_auctions, _AUCTION_KNOBS),
    "flights": SystemSpec(_flights, _FLIGHT_KNOBS),
    "upkeep": SystemSpec(_upkeep, _UPKEEP_KNOBS),
    "portfolio": SystemSpec(_portfolio, _PORTFOLIO_KNOBS),
    "advertising": SystemSpec(_advertising, _ADVERTISING_KNOBS),
}
