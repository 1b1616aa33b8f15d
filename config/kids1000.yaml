# KiDS-1000 cosmic shear: 120 band powers, 12 parameters (Asgari et al. 2021, arXiv:2007.15633).
# The model and the priors are the paper's: see docs/surveys.md.
name: kids1000
seed: 42

simulator:
  name: lensing
  power: {camb: hmcode2016}   # with neutrinos of 0.06 eV
  # n(z) and the covariance, which includes the uncertainty of the shear calibration.
  survey: {download: kids1000/bp_KIDS1000_with_m_bias.fits}
  # The file stores no windows. These two lines define them.
  edges: {min: 100, max: 1500, count: 8}
  apodisation: {min: 0.5, max: 300, width: 0.5}
  resolution: {redshifts: 0.55}  # enough where dark matter outweighs baryons, as in this prior

parameters:
  S8: {uniform: [0.1, 1.3], label: S_8}
  omega_c: {uniform: [0.051, 0.255], label: '\omega_c'}
  omega_b: {uniform: [0.019, 0.026], label: '\omega_b'}
  h: {uniform: [0.64, 0.82]}
  n_s: {uniform: [0.84, 1.1]}
  A_bary: {uniform: [2, 3.13]}
  A_IA: {uniform: [-6, 6], label: 'A_\mathrm{IA}'}
  dz_1: {normal: [0.000, 0.0106], label: '\delta z_1'}
  dz_2: {normal: [-0.002, 0.0113], label: '\delta z_2'}
  dz_3: {normal: [-0.013, 0.0118], label: '\delta z_3'}
  dz_4: {normal: [-0.011, 0.0087], label: '\delta z_4'}
  dz_5: {normal: [0.006, 0.0097], label: '\delta z_5'}

correlations:
  - parameters: [dz_1, dz_2, dz_3, dz_4, dz_5]
    covariance: {download: kids1000/SOM_cov_multiplied.asc}

derived:
  Omega_m: {expression: (omega_c + omega_b + 0.06 / 93.14) / h**2, label: '\Omega_m'}
  sigma8: {expression: S8 * sqrt(0.3 / Omega_m), label: '\sigma_8'}

simulations: {count: 250000}

observations:
  kids1000: {file: {download: kids1000/bp_KIDS1000_with_m_bias.fits}}

methods: [exact, nle]
plots: {parameters: [S8, Omega_m, sigma8, A_IA]}
