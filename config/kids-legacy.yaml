# KiDS-Legacy cosmic shear: 126 COSEBIs, 20 parameters (Wright et al. 2025, arXiv:2503.19441).
# The model and the priors are the paper's: see docs/surveys.md.
name: kids-legacy
seed: 42

simulator:
  name: lensing
  power: {camb: hmcode2020}   # with neutrinos of 0.06 eV
  survey: {download: kids-legacy/KiDS_Legacy_cosebis.fits}
  statistic: cosebis
  angles: {min: 2, max: 300}
  resolution: {redshifts: 0.55}
  # Only the red galaxies of each bin are aligned, and the more so in heavier haloes.
  parameters:
    A_IA_1: 0.158 * A * 10**(beta * (log_M_1 - 13.5))
    A_IA_2: 0.198 * A * 10**(beta * (log_M_2 - 13.5))
    A_IA_3: 0.206 * A * 10**(beta * (log_M_3 - 13.5))
    A_IA_4: 0.258 * A * 10**(beta * (log_M_4 - 13.5))
    A_IA_5: 0.207 * A * 10**(beta * (log_M_5 - 13.5))
    A_IA_6: 0.026 * A * 10**(beta * (log_M_6 - 13.5))

parameters:
  S8: {uniform: [0.5, 1.0], label: S_8}
  omega_c: {uniform: [0.051, 0.255], label: '\omega_c'}
  omega_b: {uniform: [0.019, 0.026], label: '\omega_b'}
  h: {uniform: [0.64, 0.82]}
  n_s: {uniform: [0.84, 1.1]}
  log_T_AGN: {uniform: [7.3, 8.3], label: '\log_{10} T_\mathrm{AGN}'}
  A: {normal: [5.7400, 0.2903]}
  beta: {normal: [0.4400, 0.0338]}
  log_M_1: {normal: [11.6922, 0.2639]}
  log_M_2: {normal: [12.4577, 0.3413]}
  log_M_3: {normal: [12.7628, 0.3560]}
  log_M_4: {normal: [12.9344, 0.3784]}
  log_M_5: {normal: [13.0845, 0.4208]}
  log_M_6: {normal: [13.2168, 0.5221]}
  dz_1: {normal: [0.0258, 0.0102]}
  dz_2: {normal: [-0.0135, 0.0101]}
  dz_3: {normal: [0.0015, 0.0101]}
  dz_4: {normal: [-0.0082, 0.0101]}
  dz_5: {normal: [0.0114, 0.0102]}
  dz_6: {normal: [0.0543, 0.0109]}

correlations:
  - parameters: [A, beta, log_M_1, log_M_2, log_M_3, log_M_4, log_M_5, log_M_6]
    covariance: {download: kids-legacy/massdep_cov.txt}
  - parameters: [dz_1, dz_2, dz_3, dz_4, dz_5, dz_6]
    covariance: {download: kids-legacy/Nz_covariance.txt}

derived:
  Omega_m: {expression: (omega_c + omega_b + 0.06 / 93.14) / h**2, label: '\Omega_m'}
  sigma8: {expression: S8 * sqrt(0.3 / Omega_m), label: '\sigma_8'}

simulations: {count: 100000}

observations:
  kids-legacy: {file: {download: kids-legacy/KiDS_Legacy_cosebis.fits}}

methods: [exact, nle]
plots: {parameters: [S8, Omega_m, sigma8, log_T_AGN]}
