# DES Y3 and KiDS-1000 cosmic shear together: 348 values, 24 parameters (DES and KiDS
# Collaborations 2023, arXiv:2305.17173). The paper's hybrid model and priors: see docs/surveys.md.
name: des-y3-kids1000
seed: 42

simulator:
  name: joint
  probes:
    des:
      name: lensing
      power: &power {camb: hmcode2020}
      survey: &survey {download: des-y3-kids1000/DES-Y3_xipm_and_KiDS-1000_COSEBIs_2.0_300.0.fits}
      extensions: {nz: nz_source_des}
      resolution: {redshifts: 0.55}
      cuts:   # those optimised for ΛCDM, in arcminutes, for the pairs 1-1, 1-2, ..., 4-4
        - {statistic: xi+, min: [2.475, 2.475, 3.116, 2.475, 3.923, 4.938, 4.938, 3.923, 4.938, 3.923]}
        - {statistic: xi-, min: [24.75, 19.66, 24.75, 19.66, 31.158, 39.226, 39.226, 49.383, 49.383, 39.226]}
    kids:
      name: lensing
      power: *power
      survey: *survey
      statistic: cosebis
      angles: {min: 2, max: 300}
      resolution: {redshifts: 0.55}

parameters:
  S8: {uniform: [0.1, 1.3], label: S_8}
  omega_c: {uniform: [0.051, 0.255], label: '\omega_c'}
  omega_b: {uniform: [0.019, 0.026], label: '\omega_b'}
  h: {uniform: [0.64, 0.82]}
  n_s: {uniform: [0.84, 1.1]}
  m_nu: {uniform: [0.055, 0.6], label: '\Sigma m_\nu'}
  log_T_AGN: {uniform: [7.3, 8.0], label: '\log_{10} T_\mathrm{AGN}'}
  # A name that starts with a probe's is that probe's own parameter.
  des_A_IA: {uniform: [-5, 5], label: 'A_\mathrm{IA}^\mathrm{DES}'}
  des_eta_IA: {uniform: [-5, 5], label: '\eta_\mathrm{IA}^\mathrm{DES}'}
  des_dz_1: {normal: [0, 0.018]}
  des_dz_2: {normal: [0, 0.015]}
  des_dz_3: {normal: [0, 0.011]}
  des_dz_4: {normal: [0, 0.017]}
  des_m_1: {normal: [-0.0063, 0.0091]}
  des_m_2: {normal: [-0.0198, 0.0078]}
  des_m_3: {normal: [-0.0241, 0.0076]}
  des_m_4: {normal: [-0.0369, 0.0076]}
  kids_A_IA: {uniform: [-5, 5], label: 'A_\mathrm{IA}^\mathrm{KiDS}'}
  kids_eta_IA: {uniform: [-5, 5], label: '\eta_\mathrm{IA}^\mathrm{KiDS}'}
  kids_dz_1: {normal: [0.000, 0.0106]}
  kids_dz_2: {normal: [-0.002, 0.0113]}
  kids_dz_3: {normal: [-0.013, 0.0118]}
  kids_dz_4: {normal: [-0.011, 0.0087]}
  kids_dz_5: {normal: [0.006, 0.0097]}

correlations:
  - parameters: [kids_dz_1, kids_dz_2, kids_dz_3, kids_dz_4, kids_dz_5]
    covariance: {download: kids1000/SOM_cov_multiplied.asc}

derived:
  Omega_m: {expression: (omega_c + omega_b + m_nu / 93.14) / h**2, label: '\Omega_m'}
  sigma8: {expression: S8 * sqrt(0.3 / Omega_m), label: '\sigma_8'}

simulations: {count: 400000}
nle: {width: 128}   # the signal spans a factor of thousands over this prior

observations:
  des-kids: {file: *survey}

methods: [exact, nle]
plots: {parameters: [S8, Omega_m, sigma8, des_A_IA, kids_A_IA]}
