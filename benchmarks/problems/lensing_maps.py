"""The survey of sbi_lens, its prior, and its recipe written plainly on stock jax-cosmo."""

import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import gammaincinv
from scipy.stats import truncnorm

from cosmili.cosmology.upstream import Planck15
from cosmili.simulators.lensing_maps.options import LensingMapsOptions

# Each parameter's mean, which is the truth, its width and its limits.
PRIOR = {
    "Omega_c": (0.2664, 0.2, 0, np.inf),
    "Omega_b": (0.0492, 0.006, 0, np.inf),
    "sigma8": (0.831, 0.14, 0, np.inf),
    "h": (0.6727, 0.063, 0, np.inf),
    "n_s": (0.9645, 0.08, 0, np.inf),
    "w0": (-1.0, 0.9, -2, -0.3),
}
NAMES = list(PRIOR)
TRUTH, WIDTHS, LOWEST, HIGHEST = np.transpose(list(PRIOR.values()))
SMAIL, BINS, PHOTO_Z, DENSITY, SIGMA_E = (2, 0.68, 0.11), 5, 0.05, 27, 0.26
PIXELS, SIDE = 256, np.deg2rad(10)
NOISE = SIGMA_E / np.sqrt(DENSITY / BINS * (np.rad2deg(SIDE) * 60 / PIXELS) ** 2)

PAIRS = np.triu_indices(BINS)
# Of each mode of a real Fourier transform.
MULTIPOLES = (2 * np.pi / SIDE) * np.hypot(
    np.fft.fftfreq(PIXELS, 1 / PIXELS)[:, None], np.arange(PIXELS // 2 + 1)
)


def data_file(name):
    return Path(os.environ.get("COSMILI_DATA", "resources"), "sbi-lens", name).resolve()


def survey(lookup=None):
    """With the table of shifts if `lookup` says how to read it, or else with the fit."""
    table = data_file("lognormal_shifts_LSSTY10_om_s8_w_bin.npy")
    return LensingMapsOptions(
        name="lensing_maps",
        bins=[{"smail": SMAIL, "split": BINS, "photo_z": PHOTO_Z, "density": DENSITY}],
        **({"lognormal_shifts": table, "shift_lookup": lookup} if lookup else {}),
    )


def reference_map():
    return survey().cut(np.load(data_file("m_data__256N_10ms_27gpa_0.26se.npy")))


def reference_draws():
    """The white noise behind its map's fields and shape noise, which NumPyro drew from seed 42."""
    with jax.threefry_partitionable(False):
        rest, sky = jax.random.split(jax.random.key(42))
        white = jax.random.normal(sky, (BINS, PIXELS, PIXELS), jnp.float32)
        noise = jax.random.normal(jax.random.split(rest)[1], (PIXELS, PIXELS, BINS), jnp.float32)
    return np.asarray(white), np.moveaxis(noise, -1, 0)


def prior_draws(count):
    limits = (LOWEST - TRUTH) / WIDTHS, (HIGHEST - TRUTH) / WIDTHS
    return truncnorm.rvs(*limits, TRUTH, WIDTHS, size=(count, len(NAMES)), random_state=0)


def bin_densities(z):
    """Each bin's n(z), between the closed-form quantiles of the Smail distribution."""
    a, b, z0 = SMAIL
    edges = z0 * gammaincinv((a + 1) / b, np.linspace(0, 1, BINS + 1)) ** (1 / b)
    below = [jax.scipy.special.ndtr((edge - z) / (PHOTO_Z * (1 + z))) for edge in edges.tolist()]
    return [z**a * jnp.exp(-((z / z0) ** b)) * (below[i + 1] - below[i]) for i in range(BINS)]


def stock_spectra(ell):
    """A function of theta that gives each pair's spectrum at `ell`."""
    import jax_cosmo as jc

    @jax.tree_util.register_pytree_node_class
    class Bin(jc.redshift.redshift_distribution):
        def pz_fn(self, z):
            return bin_densities(z)[self.config["number"]]

    probes = [jc.probes.WeakLensing([Bin(number=number) for number in range(BINS)])]

    def spectra(theta):
        return jc.cl.angular_cl(Planck15(**dict(zip(NAMES, theta, strict=True))), ell, probes)

    return spectra


def plain_roots(spectra, shifts, absolute=False):
    """From each pair's spectrum at every mode, the root of the Gaussian fields' matrix there."""
    correlation = jnp.fft.irfft2(spectra.at[:, 0, 0].set(0)) * (PIXELS / SIDE) ** 2
    products = jnp.outer(shifts, shifts)[PAIRS][:, None, None]
    power = jnp.fft.rfft2(jnp.log1p(correlation / products)).real.at[:, 0, 0].set(0)
    power = jnp.moveaxis(jnp.abs(power) if absolute else power, 0, -1)
    upper = jnp.zeros((*MULTIPOLES.shape, BINS, BINS), power.dtype).at[..., *PAIRS].set(power)
    values, vectors = jnp.linalg.eigh(upper.mT, symmetrize_input=False)
    return vectors * jnp.sqrt(jnp.maximum(values, 0))[..., None, :] @ vectors.mT


def plain_map(roots, shifts, key, variance=None):
    """Without a `variance`, each Gaussian field's own is used, as in sbi_lens."""
    white, noise = jax.random.normal(key, (2, BINS, PIXELS, PIXELS), roots.dtype)
    gaussian = jnp.fft.irfft2(jnp.einsum("xyij,jxy->ixy", roots, jnp.fft.rfft2(white)))
    variance = gaussian.var(axis=(1, 2)) if variance is None else variance
    signal = shifts[:, None, None] * jnp.expm1(gaussian - variance[:, None, None] / 2)
    return signal + float(NOISE) * noise
