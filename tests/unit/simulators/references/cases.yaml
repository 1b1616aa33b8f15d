# What test_numerics.py simulates: a config's `simulator`, and two values of each parameter.
# Files are under COSMILI_DATA. `tolerance` is for models in single precision.

lensing-tutorial:
  simulator: {name: lensing}
  theta: {Omega_c: [0.2589, 0.05], sigma8: [0.8159, 1.3]}
lensing-tomographic-cl:
  simulator:
    name: lensing
    bins: [{smail: [2, 1.5, 0.3], density: 8}, {smail: [2, 1.5, 0.6], density: 5, sigma_e: 0.3}]
    edges: {min: 50, max: 3000, count: 4}
    cuts: [{pairs: [[1, 2]], max: 800}]
  theta: {Omega_m: [0.3, 0.4], w0: [-0.8, -1.2], wa: [0.3, -0.5], m_2: [0.02, -0.05]}
lensing-bandpower:
  simulator:
    name: lensing
    edges: {min: 100, max: 1500, count: 8}
    apodisation: {min: 0.5, max: 300, width: 0.5}
    omega_nu: 0.00064
    resolution: {redshifts: 0.55}
    cuts: [{pairs: [[1, 1], [1, 2], [1, 3], [1, 4], [2, 2], [2, 3], [2, 4], [3, 4]], drop: true}]
  files: {survey: kids1000/bp_KIDS1000_with_m_bias.fits}
  theta:
    S8: [0.76, 0.9]
    omega_c: [0.12, 0.2]
    omega_b: [0.022, 0.025]
    h: [0.7, 0.8]
    n_s: [0.9, 1.05]
    A_IA: [1, -2]
    dz_3: [-0.02, 0.01]
lensing-xi:
  simulator: {name: lensing, cuts: [{statistic: xi+, max: 15}, {statistic: xi-, max: 130}]}
  files: {survey: des-y1/des_y1_3x2pt_sacc.fits}
  theta: {Omega_m: [0.27, 0.5], sigma8: [0.85, 0.6], A_IA: [1, -0.5], eta_IA: [2, -1]}
lensing_maps:
  simulator:
    name: lensing_maps
    bins: [{smail: [2, 0.68, 0.11], split: 2, photo_z: 0.05, density: 27}]
    degrees: 2
    pixels: 8
  theta: {Omega_c: [0.27, 0.1], sigma8: [0.83, 1.1], A_IA: [1, -2], dz_1: [0.02, 0], m_2: [0, 0.05]}
  tolerance: 1.0e-4

supernovae-light-curves:
  simulator: {name: supernovae}
  files: {light_curves: jla/jla_lcparams.txt}
  theta: {Omega_m: [0.24, 0.5], w: [-0.86, -1.4], alpha: [0.14, 0.1]}
supernovae-moduli:
  simulator: {name: supernovae}
  files: {moduli: jla/jla_mub.txt, covariance: jla/jla_mub_covmatrix.dat}
  theta: {Omega_m: [0.24, 0.5]}

gaussian_field:
  simulator: {name: gaussian_field, box: 180, mesh: 32}
  theta: {h: [0.68, 0.75], Omega_b: [0.05, 0.04], n_s: [0.96, 1.0], sigma8: [0.8, 0.7]}
galaxy_survey-2lpt:
  simulator: {name: galaxy_survey, box: 90, mesh: 16, steps: 0, redshift_space: false}
  theta: {spectrum: [1.0, 0.8], bias: [1.0, 1.5]}
  tolerance: 1.0e-5
galaxy_survey-cola:
  simulator: {name: galaxy_survey, box: 90, mesh: 16, steps: 3, selection: {apparent_limit: 13}}
  theta: {Omega_m: [0.31, 0.25], sigma8: [0.8, 0.7]}
  tolerance: 1.0e-5

bernoulli_glm:
  simulator: {name: bernoulli_glm}
  theta: &filter
    {a: [0.4, -1], b: [-0.3, 0.2], c: [0.9, 0.5], d: [-0.7, 1], e: [0.6, 0.1],
     f: [0.1, -0.4], g: [-0.2, 0.7], h: [0.5, -0.6], i: [0.3, 0.8], j: [-0.1, 0.3]}
bernoulli_glm_raw: {simulator: {name: bernoulli_glm_raw}, theta: *filter}
gaussian_linear: {simulator: {name: gaussian_linear}, theta: &plane {a: [0.4, -0.8], b: [-0.3, 0.1]}}
gaussian_linear_uniform: {simulator: {name: gaussian_linear_uniform}, theta: *plane}
gaussian_mixture: {simulator: {name: gaussian_mixture}, theta: *plane}
two_moons: {simulator: {name: two_moons}, theta: *plane}
unit_gaussian: {simulator: {name: unit_gaussian}, theta: *plane}
lampe: {simulator: {name: lampe}, theta: {a: [0.4, -0.8], b: [-0.3, 0.1], c: [0.9, 0.5]}}
lotka_volterra:
  simulator: {name: lotka_volterra}
  theta: {alpha: [0.7, 1.2], beta: [0.06, 0.04], gamma: [1.1, 0.8], delta: [0.04, 0.07]}
sir: {simulator: {name: sir}, theta: {beta: [0.6, 0.35], gamma: [0.15, 0.11]}}
slcp:
  simulator: {name: slcp}
  theta: &slcp {a: [0.4, -2], b: [-0.3, 1], c: [0.9, -1.5], d: [-0.7, 2], e: [0.6, -1]}
slcp_distractors: {simulator: {name: slcp_distractors}, theta: *slcp}
bao:
  simulator: {name: bao}
  files:
    measurements: desi/dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt
    covariance: desi/dr2/desi_gaussian_bao_ALL_GCcomb_cov.txt
  theta: {Omega_m: [0.3, 0.4], w0: [-1, -0.6], wa: [0, -1.5], hrd: [101, 95]}
joint:
  simulator:
    name: joint
    probes:
      toy: {name: two_moons, parameters: {a: S8, b: -0.5}}
      counts:
        name: lensing
        tracers: [counts]
        lenses: [{smail: [6, 3, 0.4], density: 1}]
        scales: [100, 500]
  theta: {S8: [0.8, 0.7], counts_b_1: [1.5, 2]}
