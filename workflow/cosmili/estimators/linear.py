"""Linear statistics of rows in memory: principal axes, least squares and bases for a mean."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from cosmili.core.arrays import Array

# With fewer rows than this for each coefficient, a fit looks better on the training set than on
# new data, and a posterior that relies on it comes out too narrow.
ROWS_PER_COEFFICIENT = 20
EXACT_UP_TO = 1500  # rows or columns: beyond, the leading axes are found by random projection


def whitening(centred: Array, most: int) -> Array:
    """At most `most` principal axes as columns, longest first, scaled to give unit variance."""
    rows, size = centred.shape
    if min(rows, size) > max(EXACT_UP_TO, 4 * most):
        from sklearn.utils.extmath import randomized_svd

        # Single precision is ample for a random projection, and twice as fast.
        unit = np.abs(centred[0]).max() or 1.0
        single = np.divide(centred, unit, out=np.empty(centred.shape, np.float32))
        _, lengths, axes = randomized_svd(
            single, most, n_iter=2, power_iteration_normalizer="LU", random_state=0
        )
        lengths = unit * lengths.astype(float)
        kept = lengths > 1e-5 * lengths[0]
        return axes[kept].T * np.sqrt(rows) / lengths[kept]
    wide = size > rows
    variance, axes = np.linalg.eigh((centred @ centred.T if wide else centred.T @ centred) / rows)
    kept = np.flatnonzero(variance > 1e-10 * variance[-1])[::-1][:most]
    variance, axes = variance[kept], axes[:, kept]
    return centred.T @ axes / (variance * np.sqrt(rows)) if wide else axes / np.sqrt(variance)


def least_squares(inputs: Array, targets: Array) -> tuple[Array, Array, Array]:
    """Weights, intercept and residual covariance, on as many principal axes as the rows allow."""
    rows, size = targets.shape
    centred, spread = inputs - inputs.mean(0), targets - targets.mean(0)
    axes = whitening(centred, max(rows // ROWS_PER_COEFFICIENT, min(size, rows // 3)))
    weights = axes @ ((centred @ axes).T @ spread / rows)
    residuals = spread - centred @ weights
    used = axes.shape[1] + 1
    # The last factor adds the error of the weights, and the identity is one row of ignorance.
    scatter = residuals.T @ residuals + np.eye(size) / rows
    covariance = scatter / max(rows - used, 1) * (1 + used / rows)
    return weights, targets.mean(0) - inputs.mean(0) @ weights, covariance


def parameter_basis(latent: Array, most: float = np.inf) -> Array:
    """Smooth functions of the parameters: uncorrelated, with zero mean and unit variance."""
    functions = _smooth_functions(latent, int(min(most_coefficients(*latent.shape), most)))
    centred = functions - functions.mean(0)
    return centred @ whitening(centred, len(latent))


def most_coefficients(rows: int, dimensions: int) -> int:
    return max(rows // ROWS_PER_COEFFICIENT, dimensions)


def _smooth_functions(latent: Array, most: int) -> Array:
    dimensions = latent.shape[1]
    count = min(32 * dimensions, 256)
    unit = 2 * ndtr(latent) - 1
    # Waves along a few parameters at a time, as strong dependence rarely involves them all.
    rng = np.random.default_rng(0)
    involved = rng.random((dimensions, count)) < 2.5 / dimensions
    waves = np.cos(unit @ (2 * rng.normal(size=involved.shape) * involved) + 7 * rng.random(count))
    return np.hstack([latent, unit, unit**2, waves])[:, :most]


def is_linear(x: Array, latent: Array, features: Array) -> bool:
    """Whether the mean of x follows these features of the parameters as well as any others."""
    extended = np.hstack([features, parameter_basis(latent)])
    simple, flexible = (np.linalg.slogdet(least_squares(f, x)[2])[1] for f in (features, extended))
    return bool(simple - flexible < 1)


def leading_axes(centred: Array, dimensions: int) -> Array:
    """As many principal axes as a fit to these rows may use."""
    return whitening(centred, most_coefficients(len(centred), dimensions))


def response_basis(centred: Array, axes: Array, latent: Array) -> Callable[[Array], Array]:
    """Functions of any latent rows for the mean of these data, given their `leading_axes`."""
    most = most_coefficients(*latent.shape)
    functions = _smooth_functions(latent, most)
    centre = functions.mean(0)
    functions = functions - centre
    white = whitening(functions, most)
    order = np.linalg.svd(axes.T @ (centred.T @ functions) @ white)[2]
    strongest = white @ order[: min(6, axes.shape[1])].T

    def basis(latent: Array) -> Array:
        smooth = _smooth_functions(latent, most) - centre
        # Weak effects mostly multiply strong ones, so the basis is extended by such products.
        strong = smooth @ strongest
        products = strong[:, :, None] * np.hstack([strong, 2 * ndtr(latent) - 1])[:, None]
        return np.hstack([smooth @ white, products.reshape(len(latent), -1)])[:, :most]

    return basis


def count_significant(correlations: Array, values: int, functions: int, rows: int) -> int:
    """How many canonical correlations are higher than chance would have it."""
    return int(np.sum(correlations > (np.sqrt(values) + np.sqrt(functions) + 1) / np.sqrt(rows)))


def noise_axes(x: Array, latent: Array) -> Array:
    """Directions of unit variance whose mean shows no dependence on the parameters."""
    rows, centred = len(x), x - x.mean(0)
    axes = leading_axes(centred, latent.shape[1])
    basis = response_basis(centred, axes, latent)(latent)
    basis -= basis.mean(0)
    basis = basis @ whitening(basis, rows)
    rotation, correlations, _ = np.linalg.svd(axes.T @ (centred.T @ basis) / rows)
    return (
        axes @ rotation[:, count_significant(correlations, len(rotation), basis.shape[1], rows) :]
    )
