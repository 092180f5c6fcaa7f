"""Machines to tune: controllers, a beam, a tracking filter and a wind farm."""

import math

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from knobs import NumericKnob
from objectives import Params
from systems.spec import KnobSpec, SystemSpec, row_of_knobs, row_of_values

# The PID controllers

_LAGS_AND_DEAD_TIMES = [(10, 2), (25, 6), (5, 4)]  # of each loop, in time steps
_LOAD_LEVELS = 8
_STEPS_AT_A_LEVEL = 40
_COST_OF_INSTABILITY = 2


def _pid(params: Params, rng: Generator) -> float:
    """Control three lags with dead time, under random loads. Too much gain makes one unstable."""
    cost = 0.0
    for loop, (lag, dead_time) in enumerate(_LAGS_AND_DEAD_TIMES):
        p = params[f"p{loop}"]
        i = params[f"i{loop}"]
        d = params[f"d{loop}"]
        # These are polynomials in the delay z⁻¹. The plant is `plant` / (1 − pole · z⁻¹), and the
        # controller is `controller` / (1 − z⁻¹).
        pole = np.exp(-1 / lag)
        plant_gain = rng.uniform(0.8, 1.2)
        plant = np.append(np.zeros(dead_time + 1), (1 - pole) * plant_gain)
        controller = [p + i + d, -p - 2 * d, d]
        numerator = np.convolve(plant, [1, -1])
        denominator = np.convolve(plant, controller)
        denominator[:3] += [1, -1 - pole, pole]

        levels = np.repeat(rng.normal(size=_LOAD_LEVELS), _STEPS_AT_A_LEVEL)
        load = levels + rng.normal(0, 0.3, len(levels))
        errors = lfilter(numerator, denominator, load)
        cost += min(np.abs(errors).mean(), _COST_OF_INSTABILITY)
    return -cost


def _pid_gain(default: float) -> KnobSpec:
    return KnobSpec(NumericKnob(default / 30, default * 30, log=True), default)


_PID_KNOBS = {
    "p0": _pid_gain(default=0.6),
    "i0": _pid_gain(default=0.06),
    "d0": _pid_gain(default=0.3),
    "p1": _pid_gain(default=0.6),
    "i1": _pid_gain(default=0.06),
    "d1": _pid_gain(default=0.3),
    "p2": _pid_gain(default=0.6),
    "i2": _pid_gain(default=0.06),
    "d2": _pid_gain(default=0.3),
}

# The car in a valley

_CAR_STEPS = 200
_ENGINE = 0.0015
_GRAVITY = 0.0025
_TOP_SPEED = 0.07
_LEFT_WALL = -1.2
_GOAL = 0.45


def _mountain_car(params: Params, rng: Generator) -> float:
    """Return the steps to spare when Moore's weak car has swung out of its valley, or else 0."""
    position = rng.uniform(-0.6, -0.4)
    velocity = 0.0
    for step in range(_CAR_STEPS):
        offset = position + 0.5
        speed = velocity / _TOP_SPEED
        push = params["bias"] + params["offset"] * offset + params["speed"] * speed
        push += params["both"] * offset * speed + params["cubed"] * speed**3
        velocity += _ENGINE * math.tanh(push) - _GRAVITY * math.cos(3 * position)
        velocity = min(max(velocity, -_TOP_SPEED), _TOP_SPEED)
        position += velocity
        if position < _LEFT_WALL:
            position = _LEFT_WALL
            velocity = 0.0
        if position >= _GOAL:
            return _CAR_STEPS - step
    return 0.0


_CAR_KNOBS = {
    name: KnobSpec(NumericKnob(-10, 10), default=0.0)
    for name in ("bias", "offset", "speed", "both", "cubed")
}

# The platoon

_FOLLOWERS = 4
_PLATOON_STEPS = 80
_TIME_STEP = 0.25  # seconds
_HARDEST_BRAKING = 5.0  # m/s²
_ENGINE_RESPONSE = 0.4  # The share of a change of the command that takes effect in one step
_CRASH_COST = 60


def _platoon(params: Params, rng: Generator) -> float:
    """Keep four cars close behind a leader whose speed varies. Gaps cost, and a crash far more."""
    ahead = (20 + np.cumsum(np.repeat(rng.normal(0, 0.4, _PLATOON_STEPS // 8), 8))).tolist()
    cost = 0.0
    for car in range(_FOLLOWERS):
        wanted_gap = gap = params[f"gap{car}"]
        gap_gain = params[f"gap_gain{car}"]
        speed_gain = params[f"speed_gain{car}"]
        speeds = [ahead[0]]
        acceleration = 0.0
        for speed_ahead in ahead[1:]:
            opening = speed_ahead - speeds[-1]
            gap += _TIME_STEP * opening
            if gap < 0:
                return -_CRASH_COST
            command = max(gap_gain * (gap - wanted_gap) + speed_gain * opening, -_HARDEST_BRAKING)
            acceleration += _ENGINE_RESPONSE * (command - acceleration)
            speeds.append(speeds[-1] + _TIME_STEP * acceleration)
            cost += gap + acceleration**2
        ahead = speeds
    return -min(cost / (_FOLLOWERS * _PLATOON_STEPS), _CRASH_COST)


_PLATOON_KNOBS = {
    **row_of_knobs("gap", NumericKnob(1, 40), default=20.0, count=_FOLLOWERS),
    **row_of_knobs("gap_gain", NumericKnob(0.02, 5, log=True), default=0.2, count=_FOLLOWERS),
    **row_of_knobs("speed_gain", NumericKnob(0.1, 10, log=True), default=1.0, count=_FOLLOWERS),
}

# The beam

_SEGMENTS = 16
_BREAKAGE_COST = 2


def _beam(params: Params, rng: Generator) -> float:
    """Return minus the weight of a cantilever. It breaks if a segment is too thin for the load."""
    heights = row_of_values(params, "height", _SEGMENTS)
    moments = rng.lognormal(math.log(0.4), 0.1) * np.linspace(1, 1 / _SEGMENTS, _SEGMENTS)
    strengths = heights**2 * rng.lognormal(0, 0.05, _SEGMENTS)
    weight = heights.mean() * rng.normal(1, 0.02)
    return float(-weight - _BREAKAGE_COST * (moments > strengths).any())


_BEAM_KNOBS = row_of_knobs("height", NumericKnob(0.1, 1.3), default=0.95, count=_SEGMENTS)

# The tracker

_AXES = [(0.02, 1.0), (0.05, 1.0), (0.1, 0.7)]  # The sizes of each one's maneuvers and its noise
_TRACK_STEPS = 400


def _tracker(params: Params, rng: Generator) -> float:
    """Return minus the error of α-β filters that follow a target. The default is a usual choice."""
    error = 0.0
    for axis, (maneuver, noise) in enumerate(_AXES):
        alpha = params[f"alpha{axis}"]
        beta = params[f"beta{axis}"]
        track = np.cumsum(np.cumsum(rng.normal(0, maneuver, _TRACK_STEPS)))
        measured = track + rng.normal(0, noise, _TRACK_STEPS)
        estimated = lfilter([alpha, beta - alpha], [1, alpha + beta - 2, 1 - alpha], measured)
        error += np.abs(estimated - track).mean()
    return -error


_TRACKER_KNOBS = {
    **row_of_knobs("alpha", NumericKnob(0.02, 1), default=0.35, count=len(_AXES)),
    **row_of_knobs("beta", NumericKnob(0.001, 1, log=True), default=0.07, count=len(_AXES)),
}

# The wind farm

_FARM_SIDE = 6
_TURBINES = _FARM_SIDE**2
_SPACING = 5  # rotor diameters
_WAKE_GROWTH = 0.04
_TURBINE_PLACES = _SPACING * np.indices((_FARM_SIDE, _FARM_SIDE)).reshape(2, -1)


def _wind_farm(params: Params, rng: Generator) -> float:
    """Return a farm's power. A turbine that turns away loses some, but steers its wake aside."""
    yaws = np.radians(row_of_values(params, "yaw", _TURBINES))
    wind = math.radians(rng.normal(2, 0.5))
    rotation = np.array([[math.cos(wind), math.sin(wind)], [-math.sin(wind), math.cos(wind)]])
    along, across = rotation @ _TURBINE_PLACES
    # Rows are the turbines that meet a wake, and columns those that cause it.
    behind = np.maximum(along[:, None] - along, 0)
    widths = 0.35 + _WAKE_GROWTH * behind
    deflections = 0.25 * np.sin(yaws) * np.cos(yaws) ** 2 * behind
    aside = across[:, None] - across + deflections
    deficits = (behind > 1) * 0.1 * np.cos(yaws) / widths**2 * np.exp(-((aside / widths) ** 2) / 2)
    speeds = 1 - np.linalg.norm(deficits, axis=1)
    return float(np.mean(speeds**3 * np.cos(yaws) ** 2))


_FARM_KNOBS = row_of_knobs("yaw", NumericKnob(-40, 40), default=0.0, count=_TURBINES)

SYSTEMS = {
    "pid": SystemSpec(_pid, _PID_KNOBS),
    "mountain_car": SystemSpec(_mountain_car, _CAR_KNOBS),
    "platoon": SystemSpec(_platoon, _PLATOON_KNOBS),
    "beam": SystemSpec(_beam, _BEAM_KNOBS),
    "tracker": SystemSpec(_tracker, _TRACKER_KNOBS),
    "wind_farm": SystemSpec(_wind_farm, _FARM_KNOBS),
}
