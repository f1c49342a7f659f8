from itertools import combinations, product

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import data

from napari_nnseg.core.methods.trace import selection
from napari_nnseg.core.methods.trace.features import Scan, Triples
from napari_nnseg.core.methods.trace.functionals import FULL, STEADY, Over
from napari_nnseg.core.methods.trace.lines import segments
from napari_nnseg.core.methods.trace.rules import Discriminant, NearestMean

GREY = np.ones((1, 1), np.float32), ("grey",)


def features(triples, tiles):
    return np.vstack(list(triples.batches([np.float32(each)[None] for each in tiles])))


def cut(profile, noise):
    slope = np.r_[0, np.diff(profile), 0]
    cuts = [
        at
        for at in range(1, len(profile))
        if abs(slope[at]) > noise and all((slope[at] - slope[[at - 1, at + 1]]) * slope[at] > 0)
    ]
    pieces = np.split(profile, cuts)
    return np.array([len(each) for each in pieces]), np.array([each.mean() for each in pieces])


def reduced(name, values, wraps=False):
    steps = np.diff(np.r_[values, values[0]] if wraps else values)
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    sd = np.std(values) + 1e-3
    return {
        "count": len(values),
        "sum": np.sum(values),
        "integral": np.sum(values) * np.pi / len(values),
        "mean": np.mean(values),
        "sd": np.std(values),
        "max": np.max(values),
        "min": np.min(values),
        "range": np.ptp(values),
        "lower quartile": low,
        "median": middle,
        "upper quartile": high,
        "squared differences": np.sum(steps**2),
        "absolute differences": np.sum(abs(steps)),
        "skewness": np.mean((values - np.mean(values)) ** 3) / sd**3,
        "kurtosis": np.mean((values - np.mean(values)) ** 4) / sd**4,
        "roughness": np.sum(abs(steps)) / len(values) / sd,
        "unevenness": np.sqrt(np.sum(steps**2) * len(values)) / (np.sum(abs(steps)) + 1e-3),
    }[name]


def along(name, lengths, brightness):
    group, _, functional = name.partition(" ")
    if functional == "against length":
        covariance = np.cov(lengths, brightness, bias=True)[0, 1]
        return covariance / (lengths.std() + 1e-3) / (brightness.std() + 1e-3)
    return reduced(functional, lengths if group == "length" else brightness)


def test_lines_are_cut_at_the_steepest_changes_above_the_noise():
    profiles = np.float32([[0, 0, 1, 4, 5, 5, 5.1, 5, 2, 2], [9, 9, *[3] * 8]]).T[..., None]
    lengths, brightness, _ = segments(profiles.copy(), np.array([[10], [3]]), noise=0.5)
    assert lengths.T.tolist() == [[[3, 5, 2], [2, 1, 0]]]
    np.testing.assert_allclose(brightness.T, [[[1 / 3, 4.82, 2], [9, 3, 0]]], rtol=1e-6)


@pytest.mark.parametrize("length", [2, 255, 256, 512])
def test_lines_of_any_length_are_cut_alike(length):
    profile = np.float32(np.arange(length) % 2 + np.random.default_rng(0).random(length))
    found = segments(profile.reshape(-1, 1, 1).copy(), np.array([[length]]), noise=0.001)
    np.testing.assert_allclose(np.array(found[:2])[..., 0, 0], cut(profile, 0.001), atol=1e-4)


def test_quantiles_are_right_for_any_number_of_lines():
    for count in range(2, 65):
        values = np.random.default_rng(count).random((count, 200), np.float32)
        found = [Over(values, wraps=False).quantile(at / (count - 1)) for at in range(count)]
        np.testing.assert_array_equal(found, np.sort(values, axis=0))


def test_every_feature_is_what_its_name_says():
    tile, radius = np.random.default_rng(0).random((24, 24)), 11.5
    lines = []
    for theta in (np.arange(4) + 0.5) * np.pi / 4:
        lines.append([])
        for rho in np.linspace(-0.85, 0.85, 5) * radius:
            count = int(2 * np.sqrt(radius**2 - rho**2)) + 1
            points = (rho + 1j * (np.arange(count) - (count - 1) / 2)) * np.exp(1j * theta)
            where = [radius + points.imag, radius + points.real]
            lines[-1].append(cut(ndimage.map_coordinates(tile, where, order=1), 0.1))
    traces = {t: np.array([[along(t, *line) for line in row] for row in lines]) for t in FULL.trace}
    circus = {
        (p, t): np.array([reduced(p, row) for row in traces[t]])
        for p, t in product(FULL.diametric, FULL.trace)
    }

    triples = Triples(*GREY, (Scan(24, 4, 5, 0.85),), 0.1, FULL)
    (found,) = features(triples, [tile])
    table = triples.described(np.arange(len(found)))
    assert len(set(table["feature"])) == len(found) >= 1000
    assert set(table["group"]) == {"geometric", "brightness"}
    for name, value in zip(table["feature"], found, strict=True):
        theta, p, t = name.removesuffix(" (grey, 24 px)").split(" ∘ ")
        expected = reduced(theta, circus[p, t], wraps=True)
        assert value == pytest.approx(expected, rel=2e-3, abs=2e-3), name


def test_lines_that_are_cut_in_groups_give_the_same_features(monkeypatch):
    tiles = np.random.default_rng(0).random((5, 32, 32))
    triples = Triples.standard(*GREY, 32, 3, 0.03, STEADY)
    together = features(triples, tiles)
    monkeypatch.setattr("napari_nnseg.core.methods.trace.features._GROUP_SAMPLES", 2600)
    np.testing.assert_allclose(features(triples, tiles), together, rtol=1e-5, atol=1e-5)


def test_a_coarser_scan_is_that_of_the_shrunken_tile():
    tile = np.random.default_rng(0).random((32, 32))
    triples = Triples(*GREY, (Scan(16, 8, 9, 0.85),), 0.03, STEADY)
    shrunken = tile.reshape(16, 2, 16, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(features(triples, [tile]), features(triples, [shrunken]), atol=1e-3)


@pytest.fixture(scope="module")
def textures():
    pictures = data.brick(), data.grass(), data.gravel()
    return [each[at : at + 96, at : at + 96] / 40 for each in pictures for at in (0, 200, 400)]


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr, np.transpose])
def test_quarter_turns_and_mirrors_change_no_feature(textures, turn):
    rng = np.random.default_rng(0)
    tiles = [each + rng.normal(0, 0.05, each.shape) for each in textures]
    triples = Triples.standard(*GREY, 96, 4, 0.03, FULL)
    turned = features(triples, [turn(each) for each in tiles])
    assert np.isclose(features(triples, tiles), turned, rtol=1e-2, atol=1e-3).mean() > 0.99


@pytest.mark.parametrize("angle", [10, 30, 45, 77])
def test_other_turns_barely_change_the_features(textures, angle):
    triples = Triples.standard(*GREY, 96, 4, 0.03, STEADY)
    upright = features(triples, textures)
    turned = [ndimage.rotate(each, angle, reshape=False, mode="reflect") for each in textures]
    change = abs(features(triples, turned) - upright) / abs(upright).mean(axis=0)
    assert np.median(change) < 0.05


@pytest.fixture
def table():
    labels = np.repeat([0, 1, 2], [5, 7, 4])
    noise = np.random.default_rng(0).normal(size=(16, 5))
    return np.float32(noise + np.outer(labels, [0, 0.5, 1, 2, 6])), labels


def within_class_spread(values, labels):
    pairs = [(a, b) for a, b in combinations(range(len(labels)), 2) if labels[a] == labels[b]]
    return np.sqrt(np.mean([(values[a] - values[b]) ** 2 for a, b in pairs], axis=0))


def test_statistical_weights(table):
    q = within_class_spread(*table) / table[0].std(axis=0)
    expected = np.maximum(2**0.5 - q, 0)
    np.testing.assert_allclose(selection.statistical_weights(*table), expected, atol=1e-5)


def test_clustering_weights(table):
    sigma = within_class_spread(stats.zscore(table[0]), table[1])
    summed, multiplied = sigma**-2 / np.sum(sigma**-2), np.prod(sigma) ** (1 / 5) / sigma
    np.testing.assert_allclose(selection.clustering_weights(*table), summed, rtol=1e-4)
    np.testing.assert_allclose(selection.clustering_product_weights(*table), multiplied, rtol=1e-4)


def test_features_of_weight_one_half_are_kept_or_else_the_best_k():
    weights = selection.rescaled(np.float32([3, 0, 1, 5, 2]))
    assert weights.tolist() == [0.5, 0, 0, 1, 0.25]
    assert selection.best(weights, None).tolist() == [3, 0]
    assert selection.best(weights, 3).tolist() == [3, 0, 4]


def test_the_published_rule(table):
    values, labels = table
    weights = np.float32([0.5, 1, 0.7, 0.9, 0.6])
    distances = [
        np.sum(weights * abs(values - values[labels == k].mean(axis=0)) / values.std(axis=0), 1)
        for k in range(3)
    ]
    scores = NearestMean.fit(values, labels, weights).scores(values)
    np.testing.assert_allclose(scores, -4 * np.array(distances) / weights.sum(), rtol=1e-4)


def test_the_discriminant_is_ridge_regression_with_classes_of_equal_weight(table):
    values, labels = table
    rule = Discriminant.fit(values, labels)
    inputs = stats.zscore(np.arcsinh(values / (0.3 * abs(values).mean(axis=0) + 1e-3)))
    inputs = np.c_[inputs, np.ones(16)]
    weighted = inputs.T * (16 / 3 / np.bincount(labels)[labels])
    ridge = np.diag([0.3 * 5] * 5 + [0])
    solution = np.linalg.solve(weighted @ inputs + ridge, weighted @ (np.eye(3)[labels] - 1 / 3))
    np.testing.assert_allclose(rule.scores(values), 4 * (inputs @ solution).T, atol=1e-3)
