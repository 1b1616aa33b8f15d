# Few costly simulations, helped by many cheap ones. The costly survey moves its particles by COLA.
# The cheap one stops at second-order perturbation theory, and so lacks power on small scales.
name: pretraining-survey
seed: 42
simulator: &survey
  name: galaxy_survey
  box: 192
  mesh: 32
  steps: 5
  support_size: 40
  bins: {first: 0.06, last: 0.45, count: 12, fewest_modes: 30}
  selection: {apparent_limit: 15.0}

parameters:
  Omega_m: {uniform: [0.2, 0.45]}
  sigma8: {uniform: [0.6, 1.0]}

simulations: {count: 150}
pretraining:
  simulator: {<<: *survey, steps: 0}
  count: 4000

observations:
  mock: {truth: {Omega_m: 0.31, sigma8: 0.82}}

variants:
  costly-only: {method: npe, pretraining: false}
methods: [npe, costly-only]
diagnostics: {replicas: 100}
