"""The mean of the data: a polynomial that gains terms while they matter, or a Gaussian process."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.basis import Basis, Series
from cosmili.estimators.emulation.noise import Noise, moments, whitener
from cosmili.estimators.emulation.process import eigenfunctions, with_bumps
from cosmili.estimators.emulation.regression import Regression, regress
from cosmili.estimators.emulation.relevance import USUAL_RATE
from cosmili.estimators.emulation.rows import Rows

FIRST_TERMS, MAX_TERMS, TERMS_OF_ERROR = 130, 500, 60
# A term's successors are tried if shrinking leaves this share of it.
FERTILE = 0.6
MAX_BORROWED_SHAPES, MIN_SIGNAL = 8, 0.1


class _Shapes(NamedTuple):
    """Functions that are fitted beside the terms, each counted as a term of some degree."""

    series: Series
    degrees: Array


class Mean:
    """Fitted again and again, as the noise becomes better known.

    If `within`, it is fitted to how rows differ within a simulation, which shows the effect of a
    nuisance parameter free of cosmic variance. Otherwise it is fitted to each simulation's mean.
    """

    fit: Regression

    def __init__(self, basis: Basis, rows: Rows, *, within: bool, cheap: Series | None = None):
        """With `cheap`, the rows hold the difference from it."""
        self.basis, self._rows, self._within, self._cheap = basis, rows, within, cheap
        self._local = rows.within(rows.latent).std(0) > 1e-6 * rows.latent.std(0)
        self._count = len(rows.y) - rows.groups if within else rows.groups
        self.terms = self._own(basis.lowest(3, FIRST_TERMS))
        self.series = Series.constant(basis, np.zeros(rows.y.shape[1]))
        self._priors: Array | None = None
        self._refitted = False
        self._process: _Shapes | None = None
        few = basis(self._own(basis.lowest(3, min(FIRST_TERMS, self._count // 4))), rows.latent)
        features, y = (self._stratum(each - each.mean(0)) for each in (few, rows.y))
        self.residuals: Array = y - features @ np.linalg.lstsq(features, y)[0]

    def refit(self, y: Array, weights: Array, alike: Sequence[Array]) -> None:
        """`weights` make the noise of all rows about the same size."""
        basis, rows = self.basis, self._rows
        weights = weights if self._within else rows.means(weights[:, None])[:, 0]
        covariance = self._covariance(weights[:, None] * self.residuals, alike)
        white = whitener(covariance)
        self._y, self._unwhite = self._stratum(y) @ white, white.T @ covariance
        if self._priors is not None and not self._process:
            self._grow(self._priors)
        shapes, known = self._process, None
        if self._cheap:
            shapes = self._borrowed(self._cheap @ white)
            known = signals(self._cheap(basis, rows.latent) @ white, 2 * basis.dimensions)
        series, degrees = shapes or (Series(self.terms[:0], np.zeros((0, 0))), np.zeros(0))
        evenly = np.full(basis.dimensions, 1 / basis.dimensions)
        exponents = np.vstack([self.terms[:, :-1], np.outer(degrees, evenly)])
        variance = self._y.var(0).sum() + 1 / self._count
        priors = variance * np.exp(USUAL_RATE * (exponents.sum(1) - 1))
        if self._priors is not None:
            priors[: len(self._priors)] = self._priors
        features = np.hstack([basis(self.terms, rows.latent), series(basis, rows.latent)])
        self._features = self._stratum(features)
        given = {"weights": weights, "known": known}
        self.fit = fit = regress(self._features, exponents, self._y, priors, self._count, **given)
        own, borrowed = np.split(fit.coefficients @ self._unwhite, [len(self.terms)])
        self._priors = fit.priors[: None if self._process else len(own)]
        self.residuals, self._refitted = fit.residuals @ self._unwhite, True
        self.series = Series.constant(basis, fit.constant @ self._unwhite)
        self.series += Series(self.terms, own) + series @ borrowed

    def become_process(self) -> None:
        """From now on its curvature is a Gaussian process, of the directions found so far."""
        if len(self.fit.directions):
            latent = self._rows.means(self._rows.latent)
            y = self._y @ self.fit.directions.T
            self.basis = with_bumps(self.basis, latent, y, ~self._local)
            series, sizes = eigenfunctions(self.basis, latent)
            self._process = _Shapes(series, 2 + np.log(sizes / sizes.max(initial=0)) / USUAL_RATE)
            self.terms, self._priors = self._own(self.basis.linear), None

    def error(self) -> tuple[Series, Array]:
        """Its variance, as a sum of squared terms that follows the leverage of the rows, along
        each of some axes."""
        terms, fit = self.basis.lowest(4, TERMS_OF_ERROR), self.fit
        squares = self._stratum(self.basis(terms, self._rows.latent) ** 2)
        shares = (fit.variances / (fit.errors + 1e-300)).sum(1)
        leverage = (self._features - self._features.mean(0)) ** 2 @ shares + 1e-12
        growth = nnls(squares / leverage[:, None] ** 0.5, leverage**0.5)[0]
        series = Series(terms, np.outer(growth / (squares @ growth).mean(), fit.errors))
        return series, fit.directions @ self._unwhite

    def _covariance(self, residuals: Array, alike: Sequence[Array]) -> Array:
        labels = self._rows.group if self._within else np.arange(self._rows.groups)
        noise = Noise.rough(residuals, labels, alike) if self._refitted else Noise.plain()
        return noise(moments(residuals))

    def _borrowed(self, cheap: Series) -> _Shapes:
        """The cheap model's curvature, which may be right in shape but not in size."""
        basis, latent = self.basis, self._rows.latent
        trend = basis.lowest(1, 0)
        slopes = np.linalg.lstsq(basis(trend, latent), cheap(basis, latent))[0]
        curved = cheap + Series(trend, -slopes)
        curved = curved @ signals(curved(basis, latent), MAX_BORROWED_SHAPES).T
        sizes = curved(basis, latent).std(0)
        # The largest is about as likely to matter as a linear term, and the smaller ones far less.
        degrees = 1.1 + 2 * np.log(sizes / sizes.max(initial=0)) / USUAL_RATE
        return _Shapes(curved @ np.diag(1 / sizes), degrees)

    def _grow(self, priors: Array) -> None:
        kept = self.fit.kept[: len(self.terms)].max(1, initial=0)
        order = np.argsort(-kept, kind="stable")
        terms, priors, kept = self.terms[order], priors[order], kept[order]
        new = self._own(self.basis.successors(terms[kept > FERTILE]))
        new, alive = new[np.argsort(new.sum(1), kind="stable")], int((kept > FERTILE / 4).sum())
        terms = np.vstack([terms[:alive], new, terms[alive:]])
        priors = np.insert(priors, alive, np.full(len(new), 0.5 / self._count))
        first = np.sort(np.unique(terms, axis=0, return_index=True)[1])[:MAX_TERMS]
        self.terms, self._priors = terms[first], priors[first]

    def _own(self, terms: Array) -> Array:
        return terms[terms.any(1) & (terms[:, :-1][:, self._local].any(1) == self._within)]

    def _stratum(self, values: Array) -> Array:
        return self._rows.within(values) if self._within else self._rows.means(values)


def signals(white: Array, most: int) -> Array:
    """The orthonormal directions in which these rows of a white mean vary most."""
    sizes, axes = np.linalg.eigh(np.atleast_2d(np.cov(white.T)))
    return axes.T[sizes > MIN_SIGNAL**2][::-1][:most]
