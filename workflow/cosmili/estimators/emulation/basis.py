"""The functions of the parameters that an emulator is a sum of: polynomials, and Gaussian bumps.

A term is a row: an exponent for each parameter and then 0, or zeros and then the number of a bump.
Each parameter's orthonormal polynomials are tabulated along its latent axis, so evaluating them
needs no prior.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from typing import Self

import numpy as np
import torch
from numpy.polynomial.chebyshev import chebvander
from torch import Tensor

from cosmili.core.arrays import Array
from cosmili.core.marginals import LATENT_LIMIT

KNOTS = np.linspace(-LATENT_LIMIT, LATENT_LIMIT, 2049)
MAX_FACTORS = 4


def powers(tables: Tensor, latent: Tensor) -> Tensor:
    """Each parameter's polynomials, of shape (rows, parameters, 1 + degree)."""
    position = (latent.nan_to_num().clamp(*KNOTS[[0, -1]]) - KNOTS[0]) / (KNOTS[1] - KNOTS[0])
    below = position.floor().clamp(max=len(KNOTS) - 2)
    index = (below.long() + len(KNOTS) * torch.arange(len(tables), device=latent.device)).flatten()
    low, high = (tables.flatten(0, 1).index_select(0, index + up) for up in (0, 1))
    return torch.lerp(low, high, (position - below).reshape(-1, 1)).unflatten(0, latent.shape)


def products(powers: Tensor, factors: Tensor) -> Tensor:
    """Each column of `factors` picks the powers that make one polynomial."""
    values = powers.flatten(1).T.contiguous()
    product = values.index_select(0, factors[0])
    for factor in factors[1:]:
        product *= values.index_select(0, factor)
    return product.T


def bumps(powers: Tensor, metric: Tensor, centres: Tensor) -> Tensor:
    points = powers[..., 1] @ metric
    exponents = torch.addmm(centres.square().sum(1) / -2, points, centres.T)
    return exponents.sub_(points.square().sum(1, keepdim=True) / 2).exp_()


@dataclass(frozen=True)
class Basis:
    tables: Array  # (parameters, knots, 1 + degree)
    metric: Array  # takes the linear polynomials to a space in which the bumps have unit width
    centres: Array  # of the bumps, in that space

    @classmethod
    def of(cls, warps: Array, latent: Array, degree: int) -> Self:
        """Polynomials in `warps`, each parameter's values at the knots, orthonormal over latent."""
        tables = np.stack(
            [_orthonormal(*each, degree) for each in zip(warps, latent.T, strict=True)]
        )
        return cls(tables, np.zeros((len(tables), 1)), np.zeros((0, 1)))

    @property
    def dimensions(self) -> int:
        return len(self.tables)

    @property
    def degree(self) -> int:
        return self.tables.shape[2] - 1

    @property
    def linear(self) -> Array:
        return np.eye(self.dimensions, self.dimensions + 1, dtype=int)

    @property
    def bumps(self) -> Array:
        return np.pad(np.arange(len(self.centres))[:, None] + 1, [(0, 0), (self.dimensions, 0)])

    def lowest(self, degree: int, most: int) -> Array:
        """The constant first. Of each degree all terms if they fit, or else the pure powers."""
        size = self.dimensions
        terms = [np.zeros(size + 1, dtype=int)]
        for total in range(1, min(degree, self.degree) + 1):
            picks = list(islice(combinations_with_replacement(range(size), total), most))
            if total == 1 or len(terms) + len(picks) > most:
                picks = [(index,) * total for index in range(size)]
            if total == 1 or len(terms) + len(picks) <= most:
                terms += [np.bincount(pick, minlength=size + 1) for pick in picks]
        return np.array(terms)

    def successors(self, terms: Array) -> Array:
        """Those of one degree more, or of two in one parameter, as an odd function needs."""
        raised = [(terms + 2 * step)[terms @ step > 0] for step in self.linear]
        grown = np.vstack([(terms[:, None] + self.linear).reshape(-1, terms.shape[1]), *raised])
        return grown[(grown.max(1) <= self.degree) & ((grown > 0).sum(1) <= MAX_FACTORS)]

    def factors(self, terms: Array) -> Array:
        """Of polynomial terms, as `products` takes them."""
        count = max(int((terms > 0).sum(1).max(initial=0)), 1)
        columns = np.argsort(terms[:, :-1] == 0, axis=1, kind="stable")[:, :count]
        return (columns * (self.degree + 1) + np.take_along_axis(terms, columns, 1)).T.copy()

    def __call__(self, terms: Array, latent: Array) -> Array:
        each, bump = powers(torch.tensor(self.tables), torch.tensor(latent)), terms[:, -1]
        values = products(each, torch.tensor(self.factors(terms))).numpy()
        centres = torch.tensor(self.centres[bump[bump > 0] - 1])
        values[:, bump > 0] = bumps(each, torch.tensor(self.metric), centres).numpy()
        return values


@dataclass(frozen=True)
class Series:
    """A sum of terms, with a coefficient for each term and value."""

    terms: Array
    coefficients: Array

    @classmethod
    def constant(cls, basis: Basis, values: Array) -> Self:
        return cls(basis.lowest(0, 1), values[None])

    def __call__(self, basis: Basis, latent: Array) -> Array:
        return basis(self.terms, latent) @ self.coefficients

    def __add__(self, other: Self) -> Self:
        terms, places = np.unique(np.vstack([self.terms, other.terms]), axis=0, return_inverse=True)
        coefficients = np.zeros((len(terms), self.coefficients.shape[1]))
        np.add.at(coefficients, places.ravel(), np.vstack([self.coefficients, other.coefficients]))
        used = coefficients.any(1) | ~terms.any(1)
        return type(self)(terms[used], coefficients[used])

    def __matmul__(self, matrix: Array) -> Self:
        return type(self)(self.terms, self.coefficients @ matrix)


def _orthonormal(warp: Array, latent: Array, degree: int) -> Array:
    u = np.interp(latent, KNOTS, warp)
    middle, half = (u.max() + u.min()) / 2, np.ptp(u) / 2 or 1.0
    seen, table = (chebvander((each - middle) / half, degree) for each in (u, warp))
    # The ridge keeps them finite where there are fewer distinct values than polynomials.
    gram = seen.T @ seen / len(u) + np.diag([0, *degree * [1e-6]])
    return table @ np.linalg.inv(np.linalg.cholesky(gram)).T
