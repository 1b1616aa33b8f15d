# DES Year 1 shear, galaxy-galaxy lensing and clustering: 457 values, 26 parameters (DES
# Collaboration 2018, arXiv:1708.01530). The model and the priors: see docs/surveys.md.
name: des-y1-3x2pt
seed: 42

simulator:
  name: lensing
  power: {camb: halofit, neutrinos: degenerate}
  # The collaboration's scale cuts are already applied.
  survey: {download: des-y1/des_y1_3x2pt_sacc.fits}
  tracers: [shear, counts]
  parameters: {m_nu: 93.14 * omega_nu}

parameters:
  Omega_m: {uniform: [0.1, 0.9], label: '\Omega_m'}
  A_s: {uniform: [0.5e-9, 5.0e-9]}
  Omega_b: {uniform: [0.03, 0.07], label: '\Omega_b'}
  h: {uniform: [0.55, 0.91]}
  n_s: {uniform: [0.87, 1.07]}
  omega_nu: {uniform: [0.0005, 0.01], label: '\omega_\nu'}
  b: {uniform: [0.8, 3], size: 5}
  A_IA: {uniform: [-5, 5], label: 'A_\mathrm{IA}'}
  eta_IA: {uniform: [-5, 5], label: '\eta_\mathrm{IA}'}
  dz_1: {normal: [-0.001, 0.016]}
  dz_2: {normal: [-0.019, 0.013]}
  dz_3: {normal: [0.009, 0.011]}
  dz_4: {normal: [-0.018, 0.022]}
  m: {normal: [0.012, 0.023], size: 4}
  dz_lens_1: {normal: [0.008, 0.007]}
  dz_lens_2: {normal: [-0.005, 0.007]}
  dz_lens_3: {normal: [0.006, 0.006]}
  dz_lens_4: {normal: [0, 0.01]}
  dz_lens_5: {normal: [0, 0.01]}

derived:   # CAMB tells these from A_s
  sigma8: {expression: sigma8, label: '\sigma_8'}
  S8: {expression: S8, label: S_8}

simulations: {count: 500000}
# The signal spans a factor of thousands over this prior. Even so trained, NLE is off by 0.6 sigma,
# and its verdict says so: quote `exact`.
nle: {architecture: gaussian, width: 128, learning_rate: 0.004, max_epochs: 30, batch_size: 512}

observations:
  des-y1: {file: {download: des-y1/des_y1_3x2pt_sacc.fits}}

methods: [exact, nle]
plots: {parameters: [S8, Omega_m, sigma8, A_IA]}
