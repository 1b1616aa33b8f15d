"""The Fourier modes of a periodic mesh, grouped into shells and bins.

Shell n holds the modes with |k|² = n (2π / side)², so a function of |k| is a table over n.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array

FIRST_SHELLS = (1, 2, 3, 4, 5, 6, 8, 9, 10)


@dataclass(frozen=True)
class Box:
    side: float
    mesh: int

    @property
    def fundamental(self) -> float:
        return 2 * np.pi / self.side

    @property
    def nyquist(self) -> float:
        return self.fundamental * self.mesh / 2

    @cached_property
    def frequencies(self) -> Array:
        return np.fft.fftfreq(self.mesh, 1 / self.mesh).round().astype(np.int32)

    @cached_property
    def modes(self) -> Array:
        """The number of modes in each shell, counting k and −k separately."""
        squares = self.frequencies**2
        plane = np.bincount(np.add.outer(squares, squares).ravel())
        modes = np.zeros(3 * squares.max() + 1, dtype=int)
        for square in squares:
            modes[square : square + len(plane)] += plane
        return modes

    @property
    def wavenumbers(self) -> Array:
        return self.fundamental * np.sqrt(np.arange(len(self.modes)))

    def support(self, count: int) -> Array:
        """The wavenumbers of a spectrum: the first shells, then even in ln k past the last."""
        first = self.wavenumbers[list(FIRST_SHELLS)]
        rest = np.geomspace(first[-1], 1.005 * self.wavenumbers[-1], count - len(first) + 1)
        return np.concatenate([first[:-1], rest])

    def bins(self, edges: Array, fewest_modes: int) -> Array:
        """Each shell's bin, or −1. A bin of too few independent modes joins the next."""
        fine = np.digitize(self.wavenumbers, edges) - 1
        found, current = np.full(len(fine), -1), 0
        for index in range(len(edges) - 1):
            found[fine == index] = current
            current += self.modes[found == current].sum() >= 2 * fewest_modes
        return np.where(found == current, current - 1, found)
