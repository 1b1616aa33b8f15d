import numpy as np
import pytest
from scipy.special import eval_legendre


def wavevectors(sides, spacing):
    return np.array(
        np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n, spacing) for n in sides), indexing="ij")
    )


def test_plane_waves_have_their_power_in_one_bin(measured):
    phase = 2 * np.pi * 5 * np.arange(32) / 32 + np.zeros((32, 1))
    maps = 7 + np.array([2 * np.cos(phase), 3 * np.cos(phase + 1)])
    side = 0.1
    edges = 2 * np.pi / side * np.array([1, 5, 5.05, 16])  # the wave lies on an edge
    spectra = measured("power", maps[None], side=side, edges=list(edges)).reshape(3, 3)
    # Two of the twelve modes with i² + j² = 25 hold the wave.
    expected = np.array([4, 6 * np.cos(1), 9]) * side**2 / 4 * 2 / 12
    np.testing.assert_allclose(spectra, np.outer(expected, [0, 1, 0]), atol=1e-15)


@pytest.mark.parametrize(("sides", "slope"), [((501,), 0), ((48, 33), -2), ((16, 20, 18), -1)])
def test_gaussian_fields_have_the_spectrum_that_they_were_drawn_from(built_in, rng, sides, slope):
    spacing, axes, count = 2.5, tuple(range(-len(sides), 0)), 200
    k = np.linalg.norm(wavevectors(sides, spacing), axis=0)
    spectrum = np.where(k > 0, k, 1) ** slope
    white = np.fft.fftn(rng.normal(size=(count, *sides)), axes=axes)
    rows = np.fft.ifftn(white * np.sqrt(spectrum / spacing ** len(sides)), axes=axes).real
    power = built_in("power", side=spacing * sides[0])
    edges = power.bin_edges(power.grid(sides))
    np.testing.assert_allclose(edges[[0, -1]], [k[k > 0].min(), np.pi / spacing])
    edges *= np.append(np.full(len(edges) - 1, 1 - 1e-12), 1 + 1e-12)
    modes, total = np.histogram(k, edges)[0], np.histogram(k, edges, weights=spectrum)[0]
    error = np.sqrt(2 * np.histogram(k, edges, weights=spectrum**2)[0] / count) / modes
    assert modes.min() >= 8
    assert np.all(abs(power.build(sides)(rows).mean(axis=0) - total / modes) < 4 * error)


@pytest.mark.parametrize("sides", [(12, 9, 10), (10, 12, 9)])
def test_masked_multipoles_are_sums_over_all_modes(measured, rng, sides):
    maps = 5 + rng.normal(size=(2, *sides))
    mask = rng.uniform(size=maps.shape) * (rng.uniform(size=maps.shape) > 0.3)
    edges, vectors = [0.1, 1.3, 2.2, 6], wavevectors(sides, 1)
    k = np.linalg.norm(vectors, axis=0)
    modes = [
        np.fft.fftn(w * (m - np.average(m, weights=w))) for m, w in zip(maps, mask, strict=True)
    ]
    expected = []
    for a, b in (0, 0), (0, 1), (1, 1):
        product = (modes[a] * modes[b].conj()).real / np.sum(mask[a] * mask[b])
        for ell in 0, 2, 4:
            terms = (2 * ell + 1) * product * eval_legendre(ell, vectors[2] / np.maximum(k, 1e-9))
            expected += list(np.histogram(k, edges, weights=terms)[0] / np.histogram(k, edges)[0])
    values = measured("power", maps[None], mask=mask, edges=edges, multipoles=[0, 2, 4])
    np.testing.assert_allclose(values[0], expected, atol=1e-11)


def test_a_mask_leaves_white_noise_at_its_level(measured, rng):
    mask = np.ones((32, 32))
    mask[:20, :20] = 0
    rows = rng.normal(10, [[[1]], [[2]]], size=(200, 2, 32, 32))
    autos = measured("power", rows, mask=mask, cross=False, k_min=1, k_max=3, bins=2)
    np.testing.assert_allclose(autos.mean(axis=0), [1, 1, 4, 4], rtol=0.03)


def test_channels_and_their_masks_may_come_last(measured, rng):
    maps, mask = rng.normal(size=(1, 2, 16, 19)), rng.uniform(size=(2, 16, 19))
    last = measured("power", np.moveaxis(maps, 1, -1), mask=np.moveaxis(mask, 0, -1))
    np.testing.assert_array_equal(last, measured("power", maps, mask=mask))
