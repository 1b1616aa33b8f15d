name: small
seed: 1
simulator: {name: lensing}
parameters:
  Omega_c: {uniform: [0.2, 0.35], label: '\Omega_c'}
  sigma8: {uniform: [0.7, 0.9], label: '\sigma_8'}
derived:
  S8: {expression: sigma8 * sqrt((Omega_c + 0.0486) / 0.3), label: S_8}
simulations: {count: 2000, shard_size: 1000}
observations:
  fiducial: {truth: {Omega_c: 0.2589, sigma8: 0.8159}}
methods: [npe, npe-is, exact]
draws: 2000
npe: {max_epochs: 30}
npe-is: {effective_samples: 2000}
diagnostics: {folds: 1, held_out: 50, replicas: 200}
