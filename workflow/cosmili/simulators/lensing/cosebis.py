"""The logarithmic COSEBIs of Schneider, Eifler and Krause 2010 (arXiv:1002.2136):

    E_n = ∫ dθ θ T_n(θ) ξ+(θ), if there are no B modes

T_n is a polynomial of degree n + 1 in ln θ. It is orthogonal to θ, to θ³ and to the earlier ones.
"""

import numpy as np
from numpy.polynomial import legendre

from cosmili.core.arrays import Array

NODES = 400


def cosebi_filters(smallest: float, largest: float, modes: int) -> tuple[Array, Array]:
    """Angles in the unit of the limits, and weights: `weights[n - 1] @ ξ+(angles)` is E_n."""
    nodes, steps = legendre.leggauss(NODES)
    half = np.log(largest / smallest) / 2
    angles = smallest * np.exp(half * (nodes + 1))
    # Functions are held times this, so that their dot products are means over θ.
    root = np.sqrt(steps * half * angles / (largest - smallest))
    polynomials, triangle = np.linalg.qr(root[:, None] * legendre.legvander(nodes, modes + 1))
    polynomials *= np.sign(np.diag(triangle))
    others = [root * (angles / largest) ** power for power in (1, 3)]
    for degree in range(2, modes + 2):
        basis = polynomials[:, : degree + 1]
        coefficients = np.linalg.svd(others @ basis)[2][-1]
        others.append(basis @ coefficients * np.sign(coefficients[-1]))
    return angles, np.array(others[2:]) * root * angles * (largest - smallest)
