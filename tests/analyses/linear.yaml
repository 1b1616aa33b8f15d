name: linear
seed: 3
simulator: {function: linear.py:simulate, log_likelihood: linear.py:log_likelihood, resources: {threads: 1}}
parameters:
  a: {normal: [1, 0.8], label: '\alpha'}
  b: {normal: [-0.5, 0.5], label: '<b>&\nosuchcommand'}
  offset: {fixed: 0.25}
correlations: [{parameters: [a, b], matrix: [[1, 0.4], [0.4, 1]]}]
derived:
  total: {expression: a + 2 * b + offset}
simulations: {count: 3000, shard_size: 2000}
observations:
  mock: {truth: {a: 1.3, b: -0.2}}
  given: {values: [1.0, 1.2, 1.5, -0.4]}
methods: [npe, nle, nre, npe-is, exact]
draws: 2000
npe: {architecture: gaussian, max_epochs: 25, members: 2}
nle: {architecture: gaussian, max_epochs: 25, compression: moped}
nre: {architecture: gaussian, max_epochs: 25}
npe-is: {effective_samples: 1000, rounds: 2, shards: 2}
diagnostics: {folds: 1, held_out: 40, draws: 100, replicas: 200}
plots: {observations: 1}
