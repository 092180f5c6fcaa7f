"""Models of data to tune: classifiers, a ranker, a regression, a denoiser and a quantizer."""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.fft import dctn
from scipy.spatial.distance import cdist

from hdbandit_gym.support.arrays import Floats
from knobs import CategoricalKnob, NumericKnob
from objectives import Params, load_dataset
from systems.spec import SWITCH, KnobSpec, SystemSpec, row_of_knobs, row_of_values

# The classifier

_KNOWN_WINES = 100
_CULTIVARS = 3
_WINE_FEATURES = 13
_LEAST_DISTANCE = 1e-9  # A neighbor at no distance would get an infinite vote.


def _classifier(params: Params, rng: Generator) -> float:
    """Return the accuracy of nearest neighbors on 78 wines, given the other 100."""
    features, labels = load_dataset("wine")
    order = rng.permutation(len(labels))
    x = features[order]
    y = labels[order]
    if params["logarithm"]:
        x = np.log(x)
    weights = [params[f"weight{i}"] for i in range(x.shape[1])]
    x = x / x[:_KNOWN_WINES].std(axis=0) ** params["scaling"] * weights

    distances = cdist(x[_KNOWN_WINES:], x[:_KNOWN_WINES], params["metric"])
    nearest = distances.argsort(axis=1)[:, : params["neighbors"]]
    nearest_distances = np.take_along_axis(distances, nearest, axis=1)
    votes = (nearest_distances + _LEAST_DISTANCE) ** -params["closeness"]
    one_hot_labels = np.eye(_CULTIVARS)[y[nearest]]
    tally = (votes[..., None] * one_hot_labels).sum(axis=1)
    return float(np.mean(tally.argmax(axis=1) == y[_KNOWN_WINES:]))


_METRIC = CategoricalKnob(("euclidean", "cityblock", "chebyshev", "cosine"))
_CLASSIFIER_KNOBS = {
    "neighbors": KnobSpec(NumericKnob(1, 50, step=1, log=True), default=5),
    "closeness": KnobSpec(NumericKnob(0, 4), default=0.0),
    "metric": KnobSpec(_METRIC, default="euclidean"),
    "scaling": KnobSpec(NumericKnob(0, 1.5), default=0.0),
    "logarithm": KnobSpec(SWITCH, default=False),
    **row_of_knobs("weight", NumericKnob(0.1, 10, log=True), default=1.0, count=_WINE_FEATURES),
}

# The ranker

_SEARCHES = 30
_HITS = 20
_SHOWN_HITS = 3
_IMAGE_SIDE = 8
_CHANCE_OF_ANY_CLICK = 0.02
_CHANCE_ADDED_BY_A_MATCH = 0.4


def _ranker(params: Params, rng: Generator) -> float:
    """Count the clicks in 30 searches for similar digits. Each shows the best 3 of its 20 hits."""
    pixels, digits = load_dataset("digits")
    queries = rng.integers(len(digits), size=(_SEARCHES, 1))
    hits = rng.integers(len(digits), size=(_SEARCHES, _HITS))
    differences = np.abs(pixels[hits] - pixels[queries])
    row_differences = differences.reshape(_SEARCHES, _HITS, _IMAGE_SIDE, _IMAGE_SIDE).mean(axis=3)
    row_weights = [params[f"row{i}"] for i in range(_IMAGE_SIDE)]
    scores = -row_differences @ row_weights
    scores += params["fresh"] * hits / 100  # An image's index stands for its date.
    scores += params["ink"] * pixels[hits].mean(axis=2)

    best_first = np.argsort(-scores, axis=1)
    shown = np.take_along_axis(hits, best_first[:, :_SHOWN_HITS], axis=1)
    bonus = np.where(digits[shown] == digits[queries], _CHANCE_ADDED_BY_A_MATCH, 0)
    positions = np.arange(1, _SHOWN_HITS + 1)
    chances = (_CHANCE_OF_ANY_CLICK + bonus) / positions
    clicks = rng.random(chances.shape) < chances
    return float(clicks.sum())


_RANKER_KNOBS = {
    "fresh": KnobSpec(NumericKnob(-2, 2), default=1.0),
    "ink": KnobSpec(NumericKnob(-10, 10), default=0.0),
    **row_of_knobs("row", NumericKnob(-1, 3), default=0.5, count=_IMAGE_SIDE),
}

# The regression

_PATIENT_FEATURES = 10
_KNOWN_PATIENTS = 60
_NEW_PATIENTS = 150


def _regression(params: Params, rng: Generator) -> float:
    """Return the R² of kernel ridge regression on diabetes, with a switch for each feature."""
    features, targets = load_dataset("diabetes")
    rows = rng.permutation(len(targets))[: _KNOWN_PATIENTS + _NEW_PATIENTS]
    x = features[rows] / features.std(axis=0) * row_of_values(params, "use", _PATIENT_FEATURES)
    y = (targets[rows] - targets.mean()) / targets.std()
    distances = cdist(x, x[:_KNOWN_PATIENTS], params["metric"])
    kernel = np.exp(-params["gamma"] * distances)
    gram = kernel[:_KNOWN_PATIENTS] + params["ridge"] * np.eye(_KNOWN_PATIENTS)
    predicted = kernel[_KNOWN_PATIENTS:] @ np.linalg.solve(gram, y[:_KNOWN_PATIENTS])
    return 1 - float(np.mean((predicted - y[_KNOWN_PATIENTS:]) ** 2))


_REGRESSION_KNOBS = {
    "metric": KnobSpec(CategoricalKnob(("sqeuclidean", "euclidean", "cityblock")), "sqeuclidean"),
    "gamma": KnobSpec(NumericKnob(1e-3, 3, log=True), default=0.1),
    "ridge": KnobSpec(NumericKnob(1e-3, 30, log=True), default=0.1),
    **row_of_knobs("use", SWITCH, default=True, count=_PATIENT_FEATURES),
}

# The denoiser

_NOISY_IMAGES = 16
_FULL_INK = 16
_SPECKLE_SHARE = 0.06


def _denoiser(params: Params, rng: Generator) -> float:
    """Return minus the error that is left in images of digits, after speckles and noise."""
    pixels, _ = load_dataset("digits")
    clean = pixels[rng.integers(len(pixels), size=_NOISY_IMAGES)]
    clean = clean.reshape(-1, _IMAGE_SIDE, _IMAGE_SIDE)
    noisy = clean + rng.normal(0, 3, clean.shape)
    noisy[rng.random(clean.shape) < _SPECKLE_SHARE] = _FULL_INK

    window = (1, params["height"], params["width"])
    if params["filter"] == "median":
        smooth = ndimage.median_filter(noisy, window, mode=params["edges"])
    elif params["filter"] == "box":
        smooth = ndimage.uniform_filter(noisy, window, mode=params["edges"])
    else:
        smooth = ndimage.gaussian_filter(noisy, (np.array(window) - 1) / 3, mode=params["edges"])
    restored = params["contrast"] * (noisy + params["blend"] * (smooth - noisy))
    restored[restored < params["black_below"]] = 0
    if params["clip"]:
        restored = np.minimum(restored, _FULL_INK)
    return -float(np.abs(restored - clean).mean())


_DENOISER_KNOBS = {
    "filter": KnobSpec(CategoricalKnob(("box", "gaussian", "median")), default="box"),
    "edges": KnobSpec(CategoricalKnob(("reflect", "constant", "wrap")), default="reflect"),
    "height": KnobSpec(NumericKnob(1, 5, step=1), default=3),
    "width": KnobSpec(NumericKnob(1, 5, step=1), default=3),
    "blend": KnobSpec(NumericKnob(0, 1), default=0.5),
    "contrast": KnobSpec(NumericKnob(0.5, 1.5), default=1.0),
    "black_below": KnobSpec(NumericKnob(0, 10), default=1.0),
    "clip": KnobSpec(SWITCH, default=False),
}

# The quantizer

_PACKED_IMAGES = 100
_ERROR_FOR_A_BIT = 3  # The squared error that one bit is worth


def _quantizer(params: Params, rng: Generator) -> float:
    """Round the cosine transforms of digits, as JPEG does. Errors cost, and so do bits."""
    spectra = _spectra()
    chosen = spectra[rng.integers(len(spectra), size=_PACKED_IMAGES)]
    frequencies = np.add.outer(np.arange(_IMAGE_SIDE), np.arange(_IMAGE_SIDE)).ravel()
    steps = row_of_values(params, "step", 2 * _IMAGE_SIDE - 1)[frequencies]
    levels = np.floor(np.abs(chosen) / steps + params["round_up_from"])
    errors = np.abs(chosen) - levels * steps
    bits = 1 + 2 * np.log2(1 + levels)  # about the length of an exponential Golomb code
    return -float(np.mean(errors**2 + _ERROR_FOR_A_BIT * bits))


@cache
def _spectra() -> Floats:
    pixels, _ = load_dataset("digits")
    images = pixels.reshape(-1, _IMAGE_SIDE, _IMAGE_SIDE)
    spectra: Floats = dctn(images, axes=(1, 2), norm="ortho").reshape(len(images), -1)
    return spectra


_QUANTIZER_KNOBS = {
    "round_up_from": KnobSpec(NumericKnob(0, 1), default=0.5),
    **row_of_knobs("step", NumericKnob(0.5, 50, log=True), 5.0, count=2 * _IMAGE_SIDE - 1),
}

# The templates

_PIXELS = _IMAGE_SIDE**2
_DIGITS = 10
_IMAGES_TO_MATCH = 600


def _templates(params: Params, rng: Generator) -> float:
    """Return how many digits are nearest to their own mean image, with a weight for each pixel."""
    pixels, digits = load_dataset("digits")
    rows = rng.integers(len(digits), size=_IMAGES_TO_MATCH)
    templates = _mean_images()
    weighted = templates * row_of_values(params, "weight", _PIXELS)
    scores = pixels[rows] @ weighted.T - np.sum(weighted * templates, axis=1) / 2
    return float(np.mean(scores.argmax(axis=1) == digits[rows]))


@cache
def _mean_images() -> Floats:
    pixels, digits = load_dataset("digits")
    return np.array([pixels[digits == digit].mean(axis=0) for digit in range(_DIGITS)])


_TEMPLATE_KNOBS = row_of_knobs("weight", NumericKnob(0.1, 10, log=True), 1.0, count=_PIXELS)

SYSTEMS = {
    "classifier": SystemSpec(_classifier, _CLASSIFIER_KNOBS),
    "ranker": SystemSpec(_ranker, _RANKER_KNOBS),
    "regression": SystemSpec(_regression, _REGRESSION_KNOBS),
    "denoiser": SystemSpec(_denoiser, _DENOISER_KNOBS),
    "quantizer": SystemSpec(_quantizer, _QUANTIZER_KNOBS),
    "templates": SystemSpec(_templates, _TEMPLATE_KNOBS),
}
