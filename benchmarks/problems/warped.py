"""A problem of any size: x = sinh((A (θ + θ³) + noise) / 2), with θ uniform in ±1.

It has shaped some defaults. Its posterior is Gaussian in θ + θ³, up to the prior.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

# The noise on θ + θ³, from all the values together.
SCATTER = 0.1


class Warped:
    def __init__(self, parameters: int, shape: tuple[int, ...]) -> None:
        self.shape, size = shape, math.prod(shape)
        white = np.random.default_rng(0).standard_normal((parameters, *shape))
        smooth = gaussian_filter(white, [0, *(side // 50 for side in shape)]).reshape(-1, size)
        self.templates = smooth / np.sqrt(np.mean(smooth**2, axis=1, keepdims=True))
        self.noise = SCATTER * math.sqrt(size)
        self.unit = math.sqrt(parameters + self.noise**2)

    def simulate(self, theta, rng):
        y = rng.normal((theta + theta**3) @ self.templates, self.noise)
        return np.sinh(y / self.unit / 2).reshape(-1, *self.shape)

    def log_likelihood(self, theta, x):
        x = x.reshape(len(x), -1)
        misfit = (self._unwarped(x) - (theta + theta**3) @ self.templates) / self.noise
        stretch = np.log(2 * self.unit / self.noise) - np.log(2 * np.pi * (1 + x**2)) / 2
        return np.sum(stretch - misfit**2 / 2, axis=1)

    def exact(self, x):
        """Weighted draws from the posterior."""
        covariance = np.linalg.inv(self.templates @ self.templates.T)
        centre = covariance @ self.templates @ self._unwarped(x.ravel())
        z = np.random.default_rng(0).multivariate_normal(
            centre, self.noise**2 * covariance, 400_000
        )
        exact = 2 / math.sqrt(3) * np.sinh(np.arcsinh(1.5 * math.sqrt(3) * z) / 3)
        prior = np.prod((np.abs(exact) < 1) / (1 + 3 * exact**2), axis=1)
        return exact, prior

    def _unwarped(self, x):
        return 2 * self.unit * np.arcsinh(x)
