import numpy as np
import pytest
from scipy import signal


def morlet(octave, angle, elongation, dimensions):
    width = 0.8 * 2**octave
    reach = round(6 * width * elongation)
    x, y = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turned = (x + 1j * y) * np.exp(-1j * angle)
    turned = turned if dimensions == 2 else turned[:, reach]
    envelope = np.exp(-(turned.real**2 + (turned.imag / elongation) ** 2) / (2 * width**2))
    wave = np.exp(0.75j * np.pi * turned.real / 2**octave)
    return envelope * (wave - np.average(wave, weights=envelope)) / envelope.sum()


def difference_of_gaussians(octave):
    squares = np.sum((np.indices(3 * [12 * 2**octave + 1]) - 6 * 2**octave) ** 2, axis=0)
    narrow, wide = (np.exp(-squares / (2 * (share * 2**octave) ** 2)) for share in (0.5, 1))
    return narrow / narrow.sum() - wide / wide.sum()


@pytest.mark.parametrize(
    ("sides", "octaves", "settings"),
    [
        ((50,), 3, {"periodic": False}),
        ((16, 19), 3, {"masked": True}),
        ((18, 13), 2, {"periodic": False, "orientations": 6, "reduced": False}),
        ((8, 10, 9), 2, {"masked": True, "periodic": False}),
        ((9, 8, 11), 2, {}),
    ],
)
def test_coefficients_agree_with_convolutions_in_real_space(
    measured, rng, sides, octaves, settings
):
    settings, maps = dict(settings), rng.lognormal(size=(2, *sides))
    seen = rng.uniform(size=sides) > 0.3 * settings.pop("masked", False)
    count = settings.get("orientations", 4 if len(sides) == 2 else 1)
    bank = [
        [difference_of_gaussians(j)]
        if len(sides) == 3
        else [morlet(j, np.pi * n / count, max(count / 4, 1), len(sides)) for n in range(count)]
        for j in range(octaves)
    ]

    def moduli(channels, j):
        mode = "wrap" if settings.get("periodic", True) else "constant"
        padded = [np.pad(seen * (c - c[seen].mean()), len(bank[j][0]) // 2, mode) for c in channels]
        return np.array([abs(signal.convolve(p, k, "valid")) for p in padded for k in bank[j]])

    expected = []
    for channel in maps:
        envelopes = [moduli([channel], j) for j in range(octaves)]
        first = [envelope[:, seen].mean() for envelope in envelopes]
        expected += first + [
            moduli(envelopes[i], j)[:, seen].mean() / first[i] ** settings.get("reduced", True)
            for i, j in zip(*np.triu_indices(octaves, 1), strict=True)
        ]
    mask = None if seen.all() else seen
    values = measured("wavelets", maps[None], mask=mask, octaves=octaves, **settings)
    np.testing.assert_allclose(values[0], expected, rtol=1e-5)
