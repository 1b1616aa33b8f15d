"""Structure formation: second-order Lagrangian perturbation theory, then COLA steps.

COLA (Tassev, Zaldarriaga & Eisenstein 2013) integrates only what the particles do beyond their
paths q + D₁Ψ₁ + D₂Ψ₂, so that large scales are right with few steps. With time in units of 1/H₀,

    dx/da = p / (a³ E),    dp/da = 3/2 Ω_m (g − D₁Ψ₁ − (D₂ − D₁²) Ψ₂) / (a² E),

where x and p are the residual displacement and momentum, and g the particle-mesh attraction.
"""

from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np

from cosmili.core.arrays import Array
from cosmili.cosmology.background import growth, matter_fraction
from cosmili.cosmology.upstream import Cosmology
from cosmili.simulators.fields.box import Box
from cosmili.simulators.fields.particle_mesh import attraction, green_function
from cosmili.simulators.fields.power import axes, shell_of_modes

FIRST_SCALE_FACTOR = 0.05
SINGLE = jnp.float32


def linear_modes(power: jax.Array, key: jax.Array, box: Box) -> jax.Array:
    """The real FFT of today's linear density contrast, for the spectrum `power` on each shell."""
    amplitude = jnp.sqrt(power * (box.mesh / box.side) ** 3).astype(SINGLE)
    white = jax.random.normal(key, 3 * (box.mesh,), SINGLE)
    return jnp.fft.rfftn(white) * amplitude[shell_of_modes(box)]


def displacements(modes: jax.Array, box: Box) -> tuple[jax.Array, jax.Array]:
    """Ψ₁ = −∇φ₁ and Ψ₂ = ∇φ₂ in cells, where ∇²φ₁ = δ and ∇²φ₂ = Σ φ₁,ii φ₁,jj − φ₁,ij²."""
    # A mode at the Nyquist frequency has no slope at the nodes.
    k = [jnp.where(2 * abs(n) == box.mesh, 0, n).astype(SINGLE) for n in axes(box)]
    shell = shell_of_modes(box).astype(SINGLE)
    inverse = jnp.where(shell > 0, 1 / shell, 0)

    def real(spectrum: jax.Array) -> jax.Array:
        return jnp.fft.irfftn(spectrum * inverse, 3 * (box.mesh,))

    def inflow(source: jax.Array) -> jax.Array:
        return jnp.stack([real(1j * n * source).ravel() for n in k]) * (box.mesh / (2 * np.pi))

    diagonal = [real(n * n * modes) for n in k]
    pairs = combinations(range(3), 2)
    source = sum(diagonal[i] * diagonal[j] - real(k[i] * k[j] * modes) ** 2 for i, j in pairs)
    return inflow(modes), -inflow(jnp.fft.rfftn(source))


def evolve(
    modes: jax.Array, cosmo: Cosmology, box: Box, force_mesh: int, steps: int
) -> tuple[jax.Array, jax.Array]:
    """Today's positions, and velocities over H₀, as shares of the box's side."""
    first, second = (psi / box.mesh for psi in displacements(modes, box))
    # Midway between the nodes of the force mesh, where the weights are smooth in the displacement.
    lattice = jnp.indices(3 * (box.mesh,), SINGLE).reshape(3, -1) / box.mesh + 0.5 / force_mesh

    def step(state: tuple, factors: jax.Array) -> tuple[tuple, None]:
        (x, p), (drift, kick, d1, d2) = state, factors
        x += drift * p
        pull = attraction((lattice + (d1 * first + d2 * second + x)) * force_mesh, green)
        return (x, p + kick * (pull / force_mesh - d1 * first - (d2 - d1**2) * second)), None

    x = p = jnp.zeros_like(first)
    if steps:
        green = green_function(force_mesh)
        (x, p), _ = jax.lax.scan(step, (x, p), _step_factors(cosmo, steps).astype(SINGLE))
    d2 = _second_order(cosmo, np.ones(1))[0].astype(SINGLE)
    f1 = (jnp.log(growth(cosmo, np.expm1([1e-4])))[0] / -1e-4).astype(SINGLE)
    f2 = (2 * jnp.asarray(cosmo.Omega_m) ** (6 / 11)).astype(SINGLE)
    return lattice + (first + d2 * second + x), f1 * first + f2 * d2 * second + p


def _second_order(cosmo: Cosmology, a: Array) -> jax.Array:
    return -3 / 7 * growth(cosmo, 1 / a - 1) ** 2 * matter_fraction(cosmo, a) ** (-1 / 143)


def _step_factors(cosmo: Cosmology, steps: int) -> jax.Array:
    """The drift, kick, D₁ and D₂ of each leapfrog step, for steps that are even in a.

    Each force acts from halfway back to halfway on, or until today.
    """
    a = np.linspace(FIRST_SCALE_FACTOR, 1, steps + 1)
    halfway = np.append((a[1:] + a[:-1]) / 2, 1)

    def integral(ends: Array, power: int) -> jax.Array:
        nodes, weights = np.polynomial.legendre.leggauss(8)
        half = np.diff(ends)[:, None] / 2
        inner = ends[:-1, None] + half * (1 + nodes)
        expansion = jnp.sqrt(cosmo.Omega_m / inner**3 / matter_fraction(cosmo, inner))
        return jnp.dot(half / (inner**power * expansion), weights)

    drift, kick = integral(a, 3), 1.5 * cosmo.Omega_m * integral(halfway, 2)
    return jnp.column_stack(
        [drift, kick, growth(cosmo, 1 / a[1:] - 1), _second_order(cosmo, a[1:])]
    )
